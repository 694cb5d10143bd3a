"""Compute in float16 where the numbers fit."""
