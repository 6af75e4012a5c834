"""The cells of a sheet that say what a reply must, or must not, contain."""

import re
from collections.abc import Iterator
from typing import Any

from gate.errors import Problem
from gate.suite.cells import is_blank
from gate.syntax.lists import OR, is_choice, is_marked, split_lines, split_list

_QUOTED = r"""(?:"(?:[^"]|"")++"|“[^“”]++”|'[^']++')"""
_ANY_QUOTED = re.compile(rf"{_QUOTED}(?:(?:,\s*{_QUOTED})*+,?\s*(?:{OR}|/)\s*{_QUOTED})++", re.I)
_ALL_QUOTED = re.compile(rf"{_QUOTED}(?:[,;\s]++(?:and\s+)?{_QUOTED})*+", re.I)
_DESCRIPTION = re.compile(
    r"^any(?:thing)? |^(?:do not|don['’]t|never) (?:say|mention)|^\[.+ .+\]$|\w\*$|\be\.g\b", re.I
)


def required(cell: str) -> Iterator[dict[str, Any] | Problem]:
    """Yield the checks in a cell of `reply_contains`, and a warning for each doubtful text.

    A comma raises no doubt after a bullet, or in a part of a JSON object.
    """
    has_bullets = is_marked(cell) and "\n" in cell
    may_be_list = not has_bullets and '":' not in cell and len(split_list(cell)) > 1
    for text in split_lines(cell) if has_bullets else [cell]:
        if _ALL_QUOTED.fullmatch(text):
            yield from map(_contains, _unquoted(text))
        elif _ANY_QUOTED.fullmatch(text):
            yield {"any_of": [*map(_contains, _unquoted(text))]}
        else:
            yield _contains(text)
            if is_blank(text):
                yield _taken_as_text(text)
            elif may_be_list or is_choice(text):
                message = f'the reply must hold "{" ".join(text.split())[:60]}" word for word'
                advice = 'if so, put it in double quotes. Or write "one", "two" for both, '
                advice += 'and "one" or "two" for either'
                yield Problem("one-text", message, advice, severity="warning")


def forbidden(cell: str) -> Iterator[dict[str, Any] | Problem]:
    """Yield the checks in a cell of `reply_must_not_contain`, and each problem with it."""
    if _ANY_QUOTED.fullmatch(cell):
        yield from map(_contains, _unquoted(cell))
        return
    quoted = _unquoted(cell)
    for text in split_list(cell):
        bare = text.rstrip(".… ") or text  # A full stop ends the list, and is no part of a text.
        if text in quoted:
            yield _contains(text)
        elif _ALL_QUOTED.fullmatch(bare) or _ANY_QUOTED.fullmatch(bare):
            yield from map(_contains, _unquoted(bare))
        else:
            yield _contains(bare)
            if is_blank(text):
                yield _taken_as_text(text)
            elif is_choice(bare):
                message = f'"{text[:60]}" could be one forbidden text, or several'
                advice = "separate several by semicolons, or put one in double quotes"
                yield Problem("ambiguous-list", message, advice)
            elif _DESCRIPTION.search(bare):
                message = f'only the very words "{bare[:60]}" are forbidden'
                advice = "write the words that a reply would use, in double quotes. "
                advice += 'To forbid a subject in any words, use a column "rubric"'
                yield Problem("one-text", message, advice, severity="warning")


def _contains(text: str) -> dict[str, Any]:
    return {"reply": {"$contains": text}}


def _unquoted(text: str) -> list[str]:
    return [found[1:-1].replace('""', '"') for found in re.findall(_QUOTED, text)]


def _taken_as_text(text: str) -> Problem:
    message = f'the word "{text}" is looked for in the reply'
    advice = "if so, put it in double quotes. For no check, leave the cell empty"
    return Problem("one-text", message, advice, severity="warning")
