class InputError(Exception):
    """Something that the user can mend. The message is one line that names the file and cause."""
