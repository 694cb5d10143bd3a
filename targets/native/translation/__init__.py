"""From loops on buffers to the text of LLVM IR."""
