"""A reader for each public benchmark. Each takes a DatasetFolder and yields Examples."""
