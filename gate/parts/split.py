"""A part of a change, and a file or a value that can be written with some of its parts reverted."""

from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
Render = Callable[[Set["DiffPart"]], T]
"""Returns the change's version with these parts as the base has them."""


@dataclass(frozen=True, slots=True, eq=False)
class DiffPart:
    """One edit. Two parts are different even if they read the same."""

    file: str
    lines: tuple[int, int]
    """The first and the last in the change's version, from 1. For a deletion, the line after it."""
    added: str = ""
    removed: str = ""
    what: str = ""
    """The key that it edits, or what happens to the whole file."""


Locate = Callable[[int, int], tuple[int, int]]
"""Returns the file's first and last line for a range of characters in a text of the change's."""


def lines_in(text: str, first_line: int = 1) -> Locate:
    """Return the `Locate` for a text that is in a file as it is, from `first_line` on."""

    def locate(start: int, end: int) -> tuple[int, int]:
        first, last = (text.count("\n", 0, at) for at in (start, max(start, end - 1)))
        return first_line + first, first_line + last

    return locate


@dataclass(frozen=True, slots=True)
class PartList:
    """Collects the parts of one file, in order."""

    file: str
    parts: list[DiffPart]

    def add(self, lines: tuple[int, int], added: str, removed: str, what: str = "") -> DiffPart:
        self.parts.append(DiffPart(self.file, lines, added, removed, what))
        return self.parts[-1]


def either(part: DiffPart, new: T, old: T) -> Render[T]:
    return lambda reverted: old if part in reverted else new


def fixed(value: T) -> Render[T]:
    return lambda _: value
