"""Where a model loses the direction: sections 3 and 4 of arXiv 2605.22823."""
