"""A world's tools as plain functions, whose signatures and docstrings frameworks can read."""

from __future__ import annotations

import inspect
import keyword
import re
import typing
from collections.abc import Callable
from typing import Any

CallTool = Callable[[str, dict[str, Any]], Any]

_SCALARS = {"string": str, "integer": int, "number": float, "boolean": bool, "null": type(None)}
# Annotations are built at run time from schemas. This alias hides them from the type checker.
_typing: Any = typing


class Tools(dict[str, Callable[..., Any]]):
    """The tools' functions, by name. Each is also an attribute."""

    def __init__(self, specs: list[dict[str, Any]], call: CallTool) -> None:
        super().__init__((spec["name"], _function(spec, call)) for spec in specs)
        self.__dict__.update(dict.items(self))
        self._call = call

    def __missing__(self, name: str) -> Callable[..., Any]:
        """Send a call to an unknown tool to the gate too, which rejects and records it."""
        return lambda **args: self._call(name, args)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        raise AttributeError(f"there is no tool {name!r}; the tools are: {', '.join(self)}")


def _function(spec: dict[str, Any], call: CallTool) -> Callable[..., Any]:
    schema = spec["parameters"]
    required = schema.get("required", [])
    properties = _properties(schema)
    ordered = sorted(properties, key=lambda name: name not in required)
    names: dict[str, str] = {}
    for name in ordered:
        names[_identifier(name, names)] = name

    def tool(*values: Any, **named: Any) -> Any:
        if len(values) > len(ordered):
            raise TypeError(f"{spec['name']}() takes {len(ordered)} positional arguments at most")
        args = {ordered[index]: value for index, value in enumerate(values)}
        args.update((names.get(name, name), value) for name, value in named.items())
        # Frameworks pass None for an optional argument that the model left out.
        unset = {name for name in ordered if name not in required and args.get(name) is None}
        unset -= {name for name in unset if "null" in _types(properties[name])}
        return call(spec["name"], {k: v for k, v in args.items() if k not in unset})

    parameters = [_parameter(a, properties[name], name in required) for a, name in names.items()]
    notes = [
        f"    {alias}: {properties[name]['description']}"
        for alias, name in names.items()
        if properties[name].get("description")
    ]
    tool.__name__ = tool.__qualname__ = spec["name"]
    tool.__doc__ = "\n".join(
        [spec["description"] or spec["name"], *(notes and ["\nArgs:", *notes])]
    )
    tool.__annotations__ = {each.name: each.annotation for each in parameters}
    tool.__dict__.update(__signature__=inspect.Signature(parameters), spec=spec)
    return tool


def _properties(schema: dict[str, Any]) -> dict[str, dict[str, Any]]:
    listed = dict(schema.get("properties", {}))
    listed.update((name, {}) for name in schema.get("required", []) if name not in listed)
    return {name: each if isinstance(each, dict) else {} for name, each in listed.items()}


def _identifier(name: str, taken: dict[str, str]) -> str:
    alias = name if name.isidentifier() else re.sub(r"\W", "_", name, flags=re.ASCII)
    if not alias.isidentifier() or alias.startswith("_"):
        alias = f"arg_{alias}"
    while keyword.iskeyword(alias) or alias in taken:
        alias += "_"
    return alias


def _parameter(name: str, schema: dict[str, Any], required: bool) -> inspect.Parameter:
    annotation, default = _annotation(schema), schema.get("default")
    if not required and default is None:
        annotation = _typing.Optional[annotation]
    return inspect.Parameter(
        name,
        inspect.Parameter.POSITIONAL_OR_KEYWORD,
        annotation=annotation,
        default=inspect.Parameter.empty if required else default,
    )


def _types(schema: dict[str, Any]) -> list[str]:
    options = [each for each in schema.get("anyOf", []) if isinstance(each, dict)]
    kinds = schema.get("type") or [kind for each in options for kind in _types(each)]
    return [kinds] if isinstance(kinds, str) else kinds


def _annotation(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return Any
    values = schema.get("enum") or ([schema["const"]] if "const" in schema else [])
    if values and not any(isinstance(value, (dict, list)) for value in values):
        return _typing.Literal[tuple(values)]
    options = [_annotation(each) for each in schema.get("anyOf") or schema.get("oneOf") or []]
    options = options or [_of_type(kind, schema) for kind in _types(schema)]
    return _typing.Union[tuple(options)] if options else Any


def _of_type(kind: str, schema: dict[str, Any]) -> Any:
    if kind == "array":
        return _typing.List[_annotation(schema.get("items"))]
    if kind != "object":
        return _SCALARS.get(kind, Any)
    if not schema.get("properties"):
        return dict[str, Any]
    try:
        # Before Python 3.12, pydantic accepts only this package's TypedDict, and installs it.
        extensions: Any = __import__("typing_extensions")
    except ImportError:
        return dict[str, Any]
    fields = {
        name: _annotation(each)
        if name in schema.get("required", [])
        else extensions.NotRequired[_annotation(each)]
        for name, each in _properties(schema).items()
    }
    return extensions.TypedDict(schema.get("title", "Fields"), fields)
