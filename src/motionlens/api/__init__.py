"""What the commands do: run stages here, and evaluate, diagnose, repair or ask a user's model."""
