"""Ops that have no instruction, as ops that have."""
