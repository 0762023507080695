"""Directions and tracks, in plain numpy."""
