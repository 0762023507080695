"""Settings, stages, Example, Records and provenance."""
