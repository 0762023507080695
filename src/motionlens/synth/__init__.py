"""MoDirect: scenes, their motions and the questions about them."""
