"""The names that an expression may use, and their values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Values = Mapping[str, Any]
"""The value of each name in a scope."""


@dataclass(frozen=True, slots=True)
class Scope:
    """The names that expressions may use, with what is needed to tell who caused a failure."""

    names: tuple[tuple[str, frozenset[str]], ...]
    """Each name, with the roots that its value comes from, such as `state` or `args.order_id`."""
    arguments: frozenset[str] | None = None
    """The tool's arguments, or None if its schema does not list them all."""
    optional: frozenset[str] = frozenset()
    typed: frozenset[str] = frozenset()
    """The arguments that the tool's schema restricts to one type."""

    @classmethod
    def of(cls, *names: str) -> "Scope":
        return cls(tuple((name, frozenset([name])) for name in names))
