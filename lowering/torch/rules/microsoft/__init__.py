"""The rules for com.microsoft, a file for each family."""
