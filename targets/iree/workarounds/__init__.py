"""What the default text does for the sake of IREE. docs/design/iree.md lists the faults."""
