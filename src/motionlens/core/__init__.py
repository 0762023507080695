"""What every package shares: errors, files, Example, Record, provenance, and the Stage class."""
