"""The settings that every study shares, and the catalogue of public datasets."""
