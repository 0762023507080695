"""Losses beside the answers': DeltaDirect's, and what its paper compares it with."""
