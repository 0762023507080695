"""What the studies' tables and figures share."""
