"""JSON values that hold `{{ expressions }}`.

A text that is one expression and nothing else keeps the type of its result. Only what the author
wrote is ever compiled: the values that expressions read are data, whatever they hold.
"""

from collections.abc import Callable
from typing import Any

from gate.syntax.scope import Scope, Values
from gate.syntax.template_values import as_text, to_plain_json

Render = Callable[[Values], Any]


def compile_value(value: Any, scope: Scope) -> Render:
    """Return a function that evaluates every expression in `value`, including those in keys."""
    render = _compiled(value, scope)
    if render is None:
        return lambda _: value
    return lambda values: to_plain_json(render(values))


def _compiled(value: Any, scope: Scope) -> Render | None:
    """Return None if `value` has no expression, so that plain data is shared and not rebuilt."""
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
