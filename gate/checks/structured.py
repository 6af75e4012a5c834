"""Extract the JSON in a reply."""

import contextlib
import itertools
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from gate.checks.context import text_of
from gate.errors import Unmeasured
from gate.records.trace import Span
from gate.syntax.lazy_patterns import lazy_pattern

_OBJECT_START = lazy_pattern(r'\{\s*"')
_LOOSE_START = lazy_pattern(r"""\{\s*+(?:["'“”‘]|\\"|/[/*]|\w++\s*+:)""")
_STRING_OR_BRACE = lazy_pattern(r'"(?:[^"\\]|\\.)*+"?|[{}]', re.DOTALL)
_MAX_PARSE_ATTEMPTS = 1000
# At worst, json-repair scans the rest of an object again at each quote, colon and brace.
_MAX_REPAIR_WORK = 20_000_000
_ESCAPES = lazy_pattern(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])++')


def structures(span: Span) -> list[Any]:
    """Return a reply's structured parts: its fields, then its JSON objects from last to first."""
    fields = span.details.get("fields")
    found = [value for value, _, _ in _objects(text_of(span))]
    return [*([fields] if fields else []), *reversed(found)]


def repaired_structures(span: Span, names: Collection[str]) -> list[Any]:
    """Return what a reply's nearly valid JSON objects were meant to be, from last to first.

    A program could not have read them, so they count against the agent and never for it. Only
    those that mention one of `names` are repaired. Raises `Unmeasured` if they are too large.
    """
    text, found, work = text_of(span), list[Any](), 0
    for start, end in _broken_objects(text):
        source = text[start:end]
        if not any(name in source for name in names):
            continue
        work += len(source) * len(re.findall(r"""["'“:{]""", source))
        if work > _MAX_REPAIR_WORK:
            raise Unmeasured("the reply's JSON is not valid, and is too large to repair")
        import json_repair

        with contextlib.suppress(ValueError, RecursionError):
            value = json_repair.loads(source, skip_json_loads=True)
            found += value if isinstance(value, list) else [value]
    return [value for value in reversed(found) if isinstance(value, dict)]


def unescaped(text: str) -> str:
    """Return `text` with the escapes inside its JSON objects decoded, valid or not."""
    if "\\" not in text:
        return text
    places = [(start, end) for _, start, end in _objects(text)]
    places += [place for place in _broken_objects(text) if _OBJECT_START.match(text, place[0])]
    pieces, done = [], 0
    for start, end in sorted(places):
        if start >= done:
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


def _broken_objects(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each outermost object that is not valid JSON."""
    valid = {start: end for _, start, end in _objects(text)}
    end = repairs = 0
    while repairs < _MAX_PARSE_ATTEMPTS and (opening := _LOOSE_START.search(text, end)):
        start = opening.start()
        end = valid.get(start) or _closing_brace(text, start)
        if start not in valid:
            repairs += 1
            yield start, end


def _closing_brace(text: str, start: int) -> int:
    """Return the place after the brace that closes the one at `start`, or else the text's end."""
    depth = 0
    for token in _STRING_OR_BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return len(text)
