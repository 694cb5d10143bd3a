"""Work-arounds for branches and loops of the torch dialect."""
