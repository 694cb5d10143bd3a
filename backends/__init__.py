"""Run lowered text with a compiler of another project."""
