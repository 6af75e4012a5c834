"""JSON values that hold `{{ expressions }}`.

A text that is one expression and nothing else keeps the type of its result. Only what the author
wrote is ever compiled: the values that expressions read are data, whatever they hold.
"""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

SIZE_LIMIT = 10_000_000
"""Characters and items in one computed value, and touched by one expression."""

Values = Mapping[str, Any]
Render = Callable[[Values], Any]


class TemplateFault(Exception):
    """A template cannot be compiled or evaluated, and its author must mend it."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice


class NotThere(TemplateFault):
    """A lookup found nothing, and its result was used."""


class BadArgument(Exception):
    """An expression cannot be evaluated because of what the agent passed."""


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


def compile_value(value: Any, scope: Scope) -> Render:
    """A function that gives `value` with every expression in it, keys included, evaluated."""
    render = _compiled(value, scope)
    if render is None:
        return lambda _: value
    return lambda values: settled(render(values))


def _compiled(value: Any, scope: Scope) -> Render | None:
    """None where there is nothing to evaluate, so that plain data is shared and never rebuilt."""
    if isinstance(value, str) and "{{" in value:
        from gate.syntax.expressions import compile_text

        return compile_text(value, scope).evaluate
    if isinstance(value, dict):
        pairs = _compiled([list(pair) for pair in value.items()], scope)
        return pairs and (lambda values: {as_text(key): item for key, item in pairs(values)})
    if isinstance(value, list):
        parts = [(item, _compiled(item, scope)) for item in value]
        if any(render for _, render in parts):
            return lambda values: [render(values) if render else item for item, render in parts]
    return None


def settled(value: Any, limit: int = SIZE_LIMIT) -> Any:
    """`value` as plain JSON within the size limit. Anything undefined in it raises."""
    left = limit

    def visit(item: Any) -> Any:
        nonlocal left
        # An item weighs more than a character, so that a refusal comes quickly.
        left -= 25 + (len(item) if isinstance(item, str) else 0)
        if left < 0:
            raise TemplateFault(f"the value is over the limit of {limit:,} characters")
        if isinstance(item, dict):
            return {as_text(key): visit(each) for key, each in item.items()}
        if isinstance(item, (list, tuple)):
            return [visit(each) for each in item]
        if isinstance(item, float) and not math.isfinite(item):
            raise TemplateFault(f"{item} is not a number that JSON can hold")
        return item.as_json() if is_undefined(item) else item

    try:
        return visit(value)
    except RecursionError:
        raise TemplateFault("the value is nested too deeply") from None


def is_undefined(value: Any) -> bool:
    """Whether `value` stands for something that a lookup did not find. Needs no Jinja."""
    return hasattr(type(value), "as_json")


def as_text(value: Any) -> str:
    """How a value reads inside a text: null as nothing, and anything else but text as JSON."""
    if isinstance(value, str):
        return value
    plain = settled(value)
    return "" if plain is None else json.dumps(plain, ensure_ascii=False)
