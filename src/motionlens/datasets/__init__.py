"""Readers of users' and public files."""
