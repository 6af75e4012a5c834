"""Patterns for the paths of files."""

import functools
import posixpath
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


def matches_anywhere(pattern: str, path: str) -> bool:
    """Like `matches_path`, but as in .gitignore, a pattern of one name matches at any depth."""
    is_one_name = "/" not in pattern.rstrip("/") and pattern not in (".", "./")
    pattern = posixpath.normpath(pattern)
    return pattern == "." or matches_path(f"**/{pattern}" if is_one_name else pattern, path)


@functools.lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    pieces = _WILDCARD.split(pattern.rstrip("/"))
    body = "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces)
    return re.compile(f"{body}(?:/.*)?", re.DOTALL)
