"""The tables and figures of the diagnosis, from stored Measures and Records."""
