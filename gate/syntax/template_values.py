"""Converting the result of an expression to plain JSON or to text."""

import json
import math
from typing import Any

from gate.syntax.template_errors import TemplateFault

SIZE_LIMIT = 10_000_000
"""The most characters and items that a computed value may hold, or an expression process."""


def to_plain_json(value: Any, limit: int = SIZE_LIMIT) -> Any:
    """Return `value` as plain JSON. Raises if it is over `limit` or holds an undefined value."""
    left = limit

    def visit(item: Any) -> Any:
        nonlocal left
        # An item counts as 25 characters, so that a huge list reaches the limit quickly.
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
    """Return whether `value` is the result of a failed lookup, without importing Jinja."""
    return hasattr(type(value), "as_json")


def as_text(value: Any) -> str:
    """Return `value` as it appears inside text: a string as is, null as "", the rest as JSON."""
    if isinstance(value, str):
        return value
    plain = to_plain_json(value)
    return "" if plain is None else json.dumps(plain, ensure_ascii=False)
