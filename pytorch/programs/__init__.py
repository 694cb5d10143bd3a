"""From a `torch.export` program to the torch dialect."""
