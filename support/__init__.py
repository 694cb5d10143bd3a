"""What knows nothing of IR: limits, progress, mapped files and extension loading."""
