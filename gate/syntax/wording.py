"""Formatting values, lists and calls for messages, briefly enough for a table's cell."""

import json
from collections.abc import Iterable
from typing import Any

from gate.syntax.trees import ABSENT, Step

_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)


def shortened(text: str, limit: int = 160) -> str:
    """Return `text` on one line of at most `limit` characters."""
    # JSON can carry half of a surrogate pair, which UTF-8 cannot.
    line = " ".join(text[: limit * 8].encode(errors="replace").decode().split())
    return line if len(line) <= limit and len(text) <= limit * 8 else line[: limit - 1] + "…"


def shown(value: Any, limit: int = 120) -> str:
    """Return a value as JSON, cut to `limit`. Only the start of a large value is encoded."""
    if value is ABSENT:
        return "absent"
    if isinstance(value, str):
        return f'"{shortened(value, limit)}"'
    text = ""
    for piece in _ENCODER.iterencode(value):
        text += piece
        if len(text) > limit:
            break
    return shortened(text, limit)


def around(text: str, start: int, end: int, margin: int = 50) -> str:
    """Quote `text[start:end]` with up to `margin` characters on each side."""
    first, last = max(start - margin, 0), end + margin
    return shown(("…" if first else "") + text[first:last] + ("…" if last < len(text) else ""), 200)


def listed(items: Iterable[str], most: int = 6, between: str = ", ") -> str:
    texts = list(items)
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return between.join(texts[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def path_words(path: Iterable[Step]) -> str:
    return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in path).removeprefix(".")


def call_text(name: str, args: Any) -> str:
    """Format a tool call, as in `refund(amount=150)`."""
    if not isinstance(args, dict):
        return f"{name}({'' if args is None else shown(args)})"
    pairs = ", ".join(f"{key}={shown(value, 60)}" for key, value in args.items())
    return f"{name}({shortened(pairs)})"
