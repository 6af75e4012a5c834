"""Patterns for the paths of files."""

import functools
import re

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?)")


def has_wildcard(pattern: str) -> bool:
    return bool(_WILDCARD.search(pattern))


def matches_path(pattern: str, path: str) -> bool:
    """Return whether a pattern names this file, or a folder that holds it.

    `*` and `?` stay within one name, and `**` crosses folders.
    """
    return bool(_compiled(pattern).fullmatch(path))


@functools.lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    pieces = _WILDCARD.split(pattern.rstrip("/"))
    body = "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces)
    return re.compile(f"{body}(?:/.*)?", re.DOTALL)
