"""STGR, the data of Motion-o (arXiv 2603.18856): from its files to tagged Examples."""
