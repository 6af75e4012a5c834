"""Users' regular expressions, which run on agents' text and so get a time limit."""

import functools
import re
from typing import TYPE_CHECKING

from gate.errors import Problem, Unmeasured
from gate.syntax.normalising import composed, plain, versions

if TYPE_CHECKING:
    import regex

SECONDS = 2

_ESCAPE_OR_SET = r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]"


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


def search_text(pattern: str, text: str, *, loose: bool = False) -> bool:
    """Return whether the pattern is found in `text`, as it is written or as it is normalised.

    An anchored pattern describes the form of a text, which normalising could repair: `^[^*]*$`
    must see the stars. So it overlooks less, and overlooks markup only if `loose`.
    """
    pattern = composed(pattern)
    pieces = re.findall(rf"(?s){_ESCAPE_OR_SET}|\(\?<?!|.", pattern)
    texts = versions(text)
    if {"^", "$", r"\A", r"\Z", r"\z"}.intersection(pieces):
        negates = any(piece.startswith(("[^", "(?")) for piece in pieces)
        limits_characters = any(piece.startswith(("[", r"\p", r"\d", r"\w")) for piece in pieces)
        if negates or (limits_characters and not loose):
            texts = iter([composed(text)])
        elif not loose:
            texts = iter({composed(text), plain(text)})
    patterns = {pattern, _with_plain_words(pattern)}
    return any(search(each, version) for version in texts for each in patterns)


def _with_plain_words(pattern: str) -> str:
    """Return the pattern with plain apostrophes inside its words, and hyphens in its ranges."""
    if pattern.isascii():
        return pattern
    return re.sub(
        rf"{_ESCAPE_OR_SET}|((?<=\w\w)[’‑]|(?<!\\\w)(?<=\w)[’‑](?=\w)|(?<=\d)[–−](?=\d))",
        lambda found: plain(found[0]) if found[1] else found[0],
        pattern,
    )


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
