"""Check each node by itself."""
