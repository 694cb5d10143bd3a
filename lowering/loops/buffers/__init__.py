"""From tensors to buffers, and from the kernels that fill them to loops."""
