"""From the torch dialect to linalg on tensors."""
