"""What runs a module: one protocol, and the targets that follow it."""
