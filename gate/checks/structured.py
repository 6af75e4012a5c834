"""Extract the JSON in a reply."""

import contextlib
import itertools
import json
import re
from typing import Any

from gate.checks.context import text_of
from gate.records.trace import Span

_OBJECT_START = re.compile(r'\{\s*"')
_MAX_PARSE_ATTEMPTS = 1000
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\[^u])++")


def structures(span: Span) -> list[Any]:
    """Return a reply's structured parts: its fields, then its JSON objects from last to first."""
    fields = span.details.get("fields")
    found = [value for value, _, _ in _objects(text_of(span))]
    return [*([fields] if fields else []), *reversed(found)]


def unescaped(text: str) -> str:
    """Return `text` with the escapes inside its JSON objects decoded."""
    if "\\" not in text:
        return text
    pieces, done = [], 0
    for _, start, end in _objects(text):
        pieces += [text[done:start], _ESCAPES.sub(_decoded, text[start:end])]
        done = end
    return "".join([*pieces, text[done:]])


def _decoded(escapes: re.Match[str]) -> str:
    # JSON can encode half of a surrogate pair, which could not be written to a UTF-8 report.
    return str(json.loads(f'"{escapes[0]}"')).encode(errors="replace").decode()


def _objects(text: str) -> list[tuple[Any, int, int]]:
    """Return each outermost JSON object, with where it starts and ends."""
    found, end = [], 0
    for opening in itertools.islice(_OBJECT_START.finditer(text), _MAX_PARSE_ATTEMPTS):
        if opening.start() >= end:
            with contextlib.suppress(ValueError, RecursionError):
                value, end = json.JSONDecoder().raw_decode(text, opening.start())
                found.append((value, opening.start(), end))
    return found
