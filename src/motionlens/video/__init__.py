"""Clips and their encoding."""
