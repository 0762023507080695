"""Laying a user's tracks on their video, and choosing the spans and crops that make clips."""
