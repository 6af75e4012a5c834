"""Data that knows where each of its parts was written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from gate.errors import Location, Problem
from gate.syntax.trees import Step

Steps = tuple[Step, ...]


class Spot(NamedTuple):
    """Where a value is, and the spelling of a number or a boolean if the reader kept it."""

    location: Location
    spelling: str | None = None


@dataclass(slots=True)
class Document:
    """JSON data from a file, or one part of it."""

    data: Any
    find: Callable[[Steps], Spot]
    """Answers with the nearest enclosing spot for a path that leads nowhere."""
    problems: Sequence[Problem] = ()
    """Faults that did not stop the reading, and warnings."""
    prefix: Steps = ()

    def locate(self, *path: Step) -> Location:
        """The place of the key or list item at `path`."""
        return self.find((*self.prefix, *path)).location

    def spelling(self, *path: Step) -> str | None:
        """How the number or boolean at `path` was written, such as `1.10`."""
        return self.find((*self.prefix, *path)).spelling

    def part(self, step: Step) -> "Document":
        """The value under a key or an index."""
        return Document(self.data[step], self.find, (), (*self.prefix, step))

    def placed(self, problem: Problem, *path: Step) -> Problem:
        """`problem`, located at `path`."""
        return replace(problem, location=self.locate(*path))


def duplicate_key(key: str, first_line: int | None, location: Location) -> Problem:
    """The fault of a key that its mapping already has."""
    message = f'"{key}" is given twice; the first is on line {first_line}'
    return Problem("duplicate-key", message, "merge the two, or remove one", location)
