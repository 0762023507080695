"""Write the pages of docs/reference from the code: ./run python tools/write_reference.py"""

import sys

from motionlens.core.files import write_text
from reference.pages import FOLDER, render_pages
from reference.source import UndescribedError


def main() -> None:
    try:
        pages = render_pages()
    except UndescribedError as error:
        sys.exit(f"write_reference: {error}")
    for name, text in pages.items():
        write_text(FOLDER / name, text)


if __name__ == "__main__":
    main()
