"""What the commands say of the user's own model."""
