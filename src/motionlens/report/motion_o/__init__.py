"""The tables and figures of Motion-o."""
