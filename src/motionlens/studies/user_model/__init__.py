"""What the commands measure and report of a user's model."""
