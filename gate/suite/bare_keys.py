"""Text that a comma has cut in two inside YAML's braces, as in `{charge: 1,200}`."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from gate.errors import Problem
from gate.syntax.located import Document, Steps

_SIGN = re.compile(r""",\s*+[^\s:,"'\[\]{}][^:,\n\[\]{}]*+\s*+[,}]""")


def bare_key_problems(document: Document, text: str) -> Iterator[Problem]:
    """Yield a problem for each key with no colon, which YAML reads as a key with no value."""
    if "{" not in text or not _SIGN.search(text):
        return
    lines: list[str] = []
    for path in _empty_keys(document.data, (), set()):
        lines = lines or re.split("[\n\x85\u2028\u2029]", text)
        key, where = str(path[-1]), document.locate(*path)
        rest = "".join(lines[(where.line or 1) - 1 :][:1])[(where.column or 1) - 1 :]
        if rest.startswith(key) and not rest[len(key) :].lstrip().startswith(":"):
            message = f'the comma before "{key[:40]}" ends the value, which is cut short'
            advice = "put text in quotes, and write a number with no comma"
            # A cut description does little harm, and a cut number is another number.
            severity: Literal["error", "warning"] = "error" if key[:1].isdigit() else "warning"
            yield Problem("cut-value", message, advice, where, severity)


def _empty_keys(data: Any, path: Steps, seen: set[int]) -> Iterator[Steps]:
    """Yield the path of each key that has no value and is not the first of its mapping."""
    if not isinstance(data, dict | list) or id(data) in seen:
        return
    seen.add(id(data))
    for number, (step, item) in enumerate(
        data.items() if isinstance(data, dict) else enumerate(data)
    ):
        if item is None and number and isinstance(step, str):
            yield (*path, step)
        elif isinstance(item, dict | list):
            yield from _empty_keys(item, (*path, step), seen)
