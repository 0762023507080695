"""A profile of motion: a model's accuracy on each kind of it. This is ours, and in no paper."""
