"""`--verbose`: logging to standard error what was planned, run, reused and decided."""

import logging
import sys

import click


class _Formatter(logging.Formatter):
    """Writes each message on one line, which can hold no terminal or workflow command."""

    def format(self, record: logging.LogRecord) -> str:
        from gate.syntax.inert import for_terminal

        message = for_terminal(" ".join(record.getMessage().split()))
        return f"debug: {record.relativeCreated / 1000:6.2f} s  {message}"


def enable_logging() -> None:
    """Show the gate's own log. Libraries' logs stay off, since they can hold URLs and prompts."""
    logger = logging.getLogger("gate")
    if not logger.handlers:
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(_Formatter())
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)


def verbose_option() -> click.Option:
    return click.Option(
        ["-v", "--verbose"],
        is_flag=True,
        expose_value=False,
        callback=lambda _context, _option, on: enable_logging() if on else None,
        help="Log what is planned, run, reused and decided.",
    )
