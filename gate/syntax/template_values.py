"""Converting the result of an expression to plain JSON or to text."""

import json
import math
from typing import Any

from gate.syntax.template_errors import TemplateFault

SIZE_LIMIT = 10_000_000
"""Characters and items in one computed value, and touched by one expression."""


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
