"""What the default text does for the sake of IREE. docs/iree.md lists each with its fault."""
