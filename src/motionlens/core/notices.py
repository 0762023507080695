"""Dropping a library's warning that tells our users nothing, and that has no switch."""

import logging


def drop_warning(logger: str, words: str) -> None:
    """Keep the warning that has these words from being shown. All else that is logged passes."""

    def passes(record: logging.LogRecord) -> bool:
        return record.levelno != logging.WARNING or words not in str(record.msg)

    logging.getLogger(logger).addFilter(passes)
