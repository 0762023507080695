"""One adapter for each family of models. Nothing else knows a family."""
