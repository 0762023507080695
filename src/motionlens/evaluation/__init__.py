"""Asking a model, reading its replies, and statistics."""
