"""Supervised tuning with its auxiliary losses, and GSPO with its rewards."""
