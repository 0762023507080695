"""Motion-o (arXiv 2603.18856): motion tags, learned by SFT and then GSPO."""
