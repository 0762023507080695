"""The user's own clips."""
