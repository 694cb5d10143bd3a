"""What runs beside a compiled model: LLVM IR, and a caller that needs no LLVM or xDSL."""
