"""Run two sides, pair their values, and tell a fault from rounding."""
