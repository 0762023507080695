"""The user's clips, which a CSV file lists."""
