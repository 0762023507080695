"""Supervised tuning and DeltaDirect."""
