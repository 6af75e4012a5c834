"""The names that an expression may use, and their values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Values = Mapping[str, Any]
"""The value of each name in a scope."""


@dataclass(frozen=True, slots=True)
class Scope:
    """What expressions may read, and enough about it to tell whose fault a failure is."""

    names: tuple[tuple[str, frozenset[str]], ...]
    """Each name, with the roots that its value comes from, such as `state` or `args.order_id`."""
    arguments: frozenset[str] | None = None
    """The arguments that exist, if that is known."""
    optional: frozenset[str] = frozenset()
    typed: frozenset[str] = frozenset()
    """Arguments that a schema has held to one type."""

    @classmethod
    def of(cls, *names: str) -> "Scope":
        return cls(tuple((name, frozenset([name])) for name in names))
