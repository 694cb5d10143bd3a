"""Machine code through LLVM: the compiler, the runtime, and the libraries that it ships."""
