"""What a check found, as text, JSON, a picture or a reproducer."""
