"""Auxiliary losses: DeltaDirect's, and those that its paper compares it with."""
