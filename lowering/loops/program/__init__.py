"""The form in which passes see linalg: each op as one expression for an element of its result."""

from . import indices, values

__all__ = ["indices", "values"]  # Importing them registers their simplifications.
