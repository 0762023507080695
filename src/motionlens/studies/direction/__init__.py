"""Which Way Did It Move? (arXiv 2605.22823): accuracy on MoDirect, and the repairs."""
