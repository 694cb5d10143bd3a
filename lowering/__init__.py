"""The steps from one dialect to the next, and what they share."""
