"""A reader for each public benchmark. Each takes a Copy and yields Examples."""
