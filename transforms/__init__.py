"""Passes that stay within a dialect, and the pipelines that join them to the lowering."""
