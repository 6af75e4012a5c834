"""Lenient readers for JSON data that other programs wrote, whose shape cannot be relied on."""

import contextlib
import json
from typing import Any

from gate.errors import InputError
from gate.syntax.documents import parse


def first(fields: dict[str, Any], *keys: str) -> Any:
    """Return the value of the first of `keys` that is present and not None, or else None."""
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def as_dict(value: Any) -> dict[str, Any]:
    """Return `value` if it is a dict, or else an empty dict."""
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    """Return a list unchanged, None as an empty list, and any other value as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def dicts_in(value: Any) -> list[dict[str, Any]]:
    """Return the dicts in `value`, which may be a list or a single item."""
    return [each for each in as_list(value) if isinstance(each, dict)]


def as_text(value: Any) -> str:
    """Return a string unchanged, and any other value as compact JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def decode_json(value: Any) -> Any:
    """Parse a string that holds a JSON object or array. Any other value is returned unchanged."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def unpack_json(value: Any) -> Any:
    """Parse JSON text, however many times it was encoded. Any other value is returned unchanged.

    Unlike `decode_json`, this uses the strict parser that reads case files, so the result can be
    written to one.
    """
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            value = parse(value, "value.json").data
        except InputError:
            break
    return value
