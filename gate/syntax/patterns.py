"""Users' regular expressions, which run on agents' text and so get a time limit."""

import functools
from typing import TYPE_CHECKING

from gate.errors import Problem, Unmeasured

if TYPE_CHECKING:
    import regex

SECONDS = 2


@functools.lru_cache(maxsize=4096)
def _compiled(pattern: str, ignore_case: bool) -> "regex.Pattern[str]":
    import regex

    return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)


def search(
    pattern: str, text: str, *, ignore_case: bool = False, whole: bool = False
) -> "regex.Match[str] | None":
    """Return the first match, or with `whole` a match of all of `text`.

    Raises `Unmeasured` if matching takes longer than the time limit.
    """
    compiled = _compiled(pattern, ignore_case)
    try:
        return (compiled.fullmatch if whole else compiled.search)(text, timeout=SECONDS)
    except TimeoutError:
        raise Unmeasured(f"the pattern /{pattern}/ ran for over {SECONDS} s") from None


def pattern_problem(pattern: str) -> Problem | None:
    """Return what is wrong with a pattern, or None."""
    import regex

    if "\b" in pattern:
        advice = r"inside double quotes \b is a backspace: use single quotes, or write \\b"
        return Problem("bad-pattern", "the pattern holds a backspace character", advice)
    try:
        _compiled(pattern, False)
    except (regex.error, RecursionError, OverflowError) as error:
        advice = "put a backslash before any of ()[]{}*+?.^$| that is meant literally"
        return Problem("bad-pattern", f"/{pattern}/ is no regular expression: {error}", advice)
    return None
