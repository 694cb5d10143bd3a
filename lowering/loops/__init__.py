"""From linalg on tensors to loops on buffers: fusion, layout, bufferization and loop nests."""
