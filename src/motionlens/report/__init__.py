"""Tables and figures, from stored Records and Examples."""
