"""Show that two programs compute the same values, or find the op where they do not."""
