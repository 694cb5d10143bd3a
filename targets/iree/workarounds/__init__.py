"""What the default text does for the sake of IREE. docs/guides/iree.md lists the faults."""
