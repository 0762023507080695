"""Clips: reading and writing them."""
