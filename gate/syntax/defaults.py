"""Filling in the defaults of a JSON Schema."""

from collections.abc import Iterator
from typing import Any

_MOST_PARTS = 50
_MOST_DEPTH = 50


def with_defaults(value: Any, schema: Any) -> Any:
    """Return `value` with the default of each property that it leaves out, at every depth."""
    return _filled(value, [schema], schema, 0)


def _filled(value: Any, schemas: list[Any], root: Any, depth: int) -> Any:
    if not (schemas and isinstance(value, dict | list)) or depth > _MOST_DEPTH:
        return value
    parts = list(_parts(schemas, root))
    if isinstance(value, list):
        items = [part["items"] for part in parts if "items" in part]
        return [_filled(item, items, root, depth + 1) for item in value]
    properties: dict[str, list[Any]] = {}
    for part in parts:
        for name, each in part.get("properties", {}).items():
            properties.setdefault(name, []).append(each)
    defaults = {
        name: part["default"]
        for name in properties
        if name not in value
        for part in reversed(list(_parts(properties[name], root)))
        if "default" in part
    }
    return defaults | {
        name: _filled(item, properties.get(name, []), root, depth + 1)
        for name, item in value.items()
    }


def _parts(schemas: list[Any], root: Any) -> Iterator[dict[str, Any]]:
    """Yield these schemas, and those that they refer to or are certain to include."""
    pending = list(schemas)
    for _, schema in zip(range(_MOST_PARTS), pending, strict=False):
        if not isinstance(schema, dict):
            continue
        yield schema
        pending += schema.get("allOf", [])
        for key in ("anyOf", "oneOf"):
            # An optional object is written as a choice between that object and null.
            options = [each for each in schema.get(key, []) if each != {"type": "null"}]
            pending += options if len(options) == 1 else []
        if str(schema.get("$ref")).startswith("#"):
            target = root
            for step in schema["$ref"].split("/")[1:]:
                target = target.get(step) if isinstance(target, dict) else None
            pending.append(target)
