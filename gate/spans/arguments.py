"""Read a tool call's arguments from the forms in which tracers record them."""

import ast
import contextlib
import json
import warnings
from typing import Any

from gate.spans.values import decode_json


def read_arguments(written: Any) -> dict[str, Any] | None:
    """Return the arguments by name, without a tracer's wrapper, or None if they have no names."""
    args = _decoded(written)
    if not isinstance(args, dict):
        return None
    if {"input_str", "kwargs"} <= args.keys():  # OpenLLMetry's LangChain handler
        return read_arguments(args.get("inputs") or args["input_str"])
    if {"args", "kwargs"} <= args.keys() <= {"args", "kwargs", "tool_name", "name"}:
        return None if args["args"] else read_arguments(args["kwargs"])
    if args.get("type") == "tool_call" and {"name", "args"} <= args.keys():  # LangChain's ToolCall
        return read_arguments(args["args"])
    return args


def records(written: Any, requested: dict[str, Any]) -> bool:
    """Return whether what a tracer wrote is an incomplete or wrapped record of `requested`.

    That is no arguments at all, the only argument without its name, or all of them under one key.
    """
    args = _decoded(written)
    if isinstance(args, dict):
        return bool(requested) and (not args or requested in map(decode_json, args.values()))
    if len(requested) != 1:
        return False
    [value] = requested.values()
    return bool(value == args or written in (str(value), json.dumps(value)))


def _decoded(written: Any) -> Any:
    """Parse JSON, or a dict as Python prints it. Any other value is returned unchanged."""
    value = decode_json(written)
    if isinstance(value, str) and value.startswith("{'"):
        errors = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
        with contextlib.suppress(*errors), warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(value), allow_nan=False))
    return value
