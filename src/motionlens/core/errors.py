from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

JOB_OUT_OF_MEMORY = (
    "out of memory; run fewer jobs at once with --cores, or use a larger machine. "
    "The same command continues"
)


class InputError(Exception):
    """An error in the input, which the user can mend.

    Its message is one line that names the file or argument, and the cause. A command prints that
    line, and ends with status 2.
    """


@contextmanager
def about(file: Path) -> Iterator[None]:
    """Name `file` in any InputError of the block, whose code was given only its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
