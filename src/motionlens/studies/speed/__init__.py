"""The speed benchmark: each fast path, timed against the plain code that it replaces."""
