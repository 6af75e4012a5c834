"""Render promptfoo's Nunjucks templates with a sandboxed Jinja, whose syntax is very close."""

import functools
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from gate.importers.promptfoo.sources import Untranslatable
from gate.spans.values import as_text, unpack_json

_MAX_LENGTH = 1_000_000
_FILTERS = (
    *("capitalize", "d", "default", "first", "float", "int", "join", "last", "length", "list"),
    *("lower", "replace", "reverse", "round", "safe", "sort", "string", "title", "trim", "upper"),
)


class _Nunjucks(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" or not all(isinstance(one, int | float) for one in (left, right)):
            raise SecurityError(f"{operator} is not supported here")
        return super().call_binop(context, operator, left, right)

    def is_safe_callable(self, obj: Any) -> bool:
        return False

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, dict):
            return obj.get(attribute, self.undefined(name=attribute))
        if attribute == "length" and isinstance(obj, str | list):
            return len(obj)
        return super().getattr(obj, attribute)


def _printed(value: Any) -> Any:
    """Return a value as JavaScript would print it."""
    if isinstance(value, list) and not any(isinstance(each, dict) for each in value):
        return ",".join(map(_printed, value))
    if isinstance(value, jinja2.Undefined):
        return str(value)
    return "" if value is None else as_text(value)


def _dumped(value: Any, _indent: int = 0) -> str:
    return as_text([value])[1:-1]


def _items(value: Any) -> Any:
    return list(value.items()) if isinstance(value, dict) else value


@functools.lru_cache(maxsize=1024)
def _compiled(text: str, strict: bool) -> jinja2.Template:
    undefined = jinja2.StrictUndefined if strict else jinja2.Undefined
    engine = _Nunjucks(undefined=undefined, finalize=_printed, keep_trailing_newline=True)
    engine.globals = {"null": None}
    engine.filters = {name: engine.filters[name] for name in _FILTERS}
    engine.filters |= {"load": unpack_json, "dump": _dumped, "items": _items}
    template = engine.parse(text)
    # In Nunjucks, a loop with two variables goes over a mapping's keys and values.
    for loop in list(template.find_all(nodes.For)):
        if isinstance(loop.target, nodes.Tuple):
            loop.iter = nodes.Filter(loop.iter, "items", [], [], None, None, lineno=loop.lineno)
    template.set_environment(engine)
    return engine.from_string(template)


def render(value: Any, variables: dict[str, Any], *, strict: bool = False) -> Any:
    """Render every string in `value`. Unless `strict`, a missing variable is empty."""
    if isinstance(value, list):
        return [render(each, variables, strict=strict) for each in value]
    if isinstance(value, dict):
        return {key: render(each, variables, strict=strict) for key, each in value.items()}
    if not isinstance(value, str) or not any(mark in value for mark in ("{{", "{%", "{#")):
        return value
    pieces, length = [], 0
    try:
        for piece in _compiled(value, strict).generate(variables):
            pieces.append(piece)
            if (length := length + len(piece) + 1) > _MAX_LENGTH:
                raise SecurityError(f"it is past the limit of {_MAX_LENGTH:,} characters")
    except Exception as error:  # The template is the user's code.
        raise Untranslatable(f"a template cannot be filled in: {error}") from error
    return "".join(pieces)
