"""The diagnosis: where in a model the direction can be read, and whether it reaches the answer."""
