"""The speed benchmark: each fast path, in a race with the plain code that it replaces."""
