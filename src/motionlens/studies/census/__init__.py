"""How much instruction data needs a direction: appendix D.1 of arXiv 2605.22823."""
