"""Parsed data with the line and column of each of its values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from gate.errors import Location, Problem
from gate.syntax.trees import Step

Steps = tuple[Step, ...]
PathProblems = Iterator[tuple[Steps, Problem]]
"""Problems found in some data, each with the path of the value that it is about."""


class Position(NamedTuple):
    """The location of a value and, for a number or a boolean, how it was written if known."""

    location: Location
    spelling: str | None = None


@dataclass(slots=True)
class Document:
    """JSON data from a file, or one part of it."""

    data: Any
    find: Callable[[Steps], Position]
    """Returns the position of a path, or of its nearest parent if the path does not exist."""
    problems: Sequence[Problem] = ()
    """Warnings, and errors that did not stop the parser."""
    prefix: Steps = ()

    def locate(self, *path: Step) -> Location:
        """Return the location of the key or list item at `path`."""
        return self.find((*self.prefix, *path)).location

    def spelling(self, *path: Step) -> str | None:
        """Return how the number or boolean at `path` was written, such as `1.10`."""
        return self.find((*self.prefix, *path)).spelling

    def part(self, step: Step) -> "Document":
        """Return the value under a key or an index, as a document."""
        return Document(self.data[step], self.find, (), (*self.prefix, step))

    def placed(self, problem: Problem, *path: Step) -> Problem:
        """Return `problem` with the location of `path`."""
        return replace(problem, location=self.locate(*path))


def duplicate_key(key: str, first_line: int | None, location: Location) -> Problem:
    """Return the problem for a key that appears twice in one mapping."""
    message = f'"{key}" is given twice; the first is on line {first_line}'
    return Problem("duplicate-key", message, "merge the two, or remove one", location)
