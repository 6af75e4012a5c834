"""Building records from data, with pydantic's errors reworded and located in the user's file."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gate.errors import Problem, closest, did_you_mean
from gate.records.base import Record
from gate.records.case import Case
from gate.records.checks import CHECKS, BaseCheck
from gate.suite.problems import Problems
from gate.syntax.located import Document, Steps

R = TypeVar("R", bound=Record)

_WANTED = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "list": "a list",
    "tuple": "a list",
    "dict": "a mapping",
    "model": "a mapping",
}
_LOADER_KEYS = {"Case": ("world", "draft")}  # The loader takes these out first.
_NOUNS = {
    "Config": "config",
    "AgentConfig": "agent",
    "ModelConfig": "model",
    "HttpSettings": "service",
}


class _ErrorTarget(NamedTuple):
    """What an error is about: a path in the data, and the last record on the way there."""

    path: Steps
    record: Any


class _FieldError(NamedTuple):
    """A validation error in our own words, with its path in the data."""

    path: Steps
    problem: Problem
    intended_path: Steps | None = None
    """For a misspelt key, the path of the key that was probably meant."""


def build(model: type[R], data: Any, document: Document, problems: Problems) -> R | None:
    """Return the record that `data` describes, or None after adding the reasons to `problems`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems.place(((one.path, one.problem) for one in _explain(model, error)), document)
        return None


def salvage(
    model: type[R], data: dict[str, Any], document: Document, problems: Problems, spare: Any
) -> tuple[R | None, set[str]]:
    """Build the record without its invalid keys, so that the rest can still be checked.

    Return it with those keys, and any that a misspelt key was probably meant to be. `spare` has a
    placeholder for each required key.
    """
    try:
        return model.model_validate(data), set()
    except ValidationError as error:
        found = list(_explain(model, error))
    problems.place(((one.path, one.problem) for one in found), document)
    faulty = {str(one.path[0]) for one in found if one.path}
    meant = {str(one.intended_path[0]) for one in found if one.intended_path and len(one.path) == 1}
    try:
        valid = spare | {key: value for key, value in data.items() if key not in faulty}
        return model.model_validate(valid), faulty | meant
    except ValidationError:
        return None, faulty


def wrong_kind(name: str, wanted: str, value: Any) -> Problem:
    """Return the problem with a value that is not of the `wanted` kind, such as "a list"."""
    return _wrong_kind(name, [wanted], value)


def _wrong_kind(name: str, accepted: Sequence[str], value: Any) -> Problem:
    wanted = " or ".join(accepted)
    kinds = {str: "text", bool: "true or false", list: "a list", dict: "a mapping"}
    found = "empty" if value is None else kinds.get(type(value), "a number")
    if value is None:
        advice = "give it a value, or remove it"
    elif accepted[0] == _WANTED["string"]:
        advice = "put the text in quotes"
    elif wanted == _WANTED["list"]:
        advice = 'start each item with "- ", or write [one, two]'
    elif wanted == _WANTED["dict"]:
        advice = 'write "key: value" lines, indented under it'
    else:
        advice = f"write {wanted}"
    return Problem("bad-value", f"{name} must be {wanted}, and is {found}", advice)


def _explain(model: type[Record], error: ValidationError) -> Iterator[_FieldError]:
    wanted: dict[Steps, tuple[list[str], Any]] = {}
    found: list[_FieldError] = []
    for detail in error.errors(include_url=False):
        target = _follow(model, detail["loc"])
        kind, _, fault = detail["type"].partition("_")
        if kind in _WANTED and fault in ("type", "parsing", "from_float"):
            wanted.setdefault(target.path, ([], detail["input"]))[0].append(_WANTED[kind])
        elif detail["type"] == "extra_forbidden":
            found.append(_unknown_key(target))
        else:
            found.append(_FieldError(target.path, _reword(detail, target)))
    # A union gives an error for each member type. The user meant the one with the deepest error.
    reached = {path[:end] for path in wanted for end in range(len(path))}
    reached |= {one.path[:end] for one in found for end in range(len(one.path) + 1)}
    for path, (kinds, value) in wanted.items():
        if path not in reached:
            yield _FieldError(path, _wrong_kind(_name(path), list(dict.fromkeys(kinds)), value))
    # A misspelt required key is reported as unknown, and not again as missing.
    meant = {one.intended_path for one in found}
    yield from (e for e in found if not (e.problem.code == "missing-key" and e.path in meant))


def _unknown_key(target: _ErrorTarget) -> _FieldError:
    path, record = target
    key, message = str(path[-1]), f"{_name(path)} is not {_noun(record)} field"
    if key in CHECKS and issubclass(record, BaseCheck | Case):
        advice = 'each check is its own "- " item under "expect" or "must_not"'
        return _FieldError(path, Problem("unknown-key", message, advice))
    keys = [field.alias or name for name, field in record.model_fields.items()]
    keys += _LOADER_KEYS.get(record.__name__, ())
    problem, intended = Problem("unknown-key", message, did_you_mean(key, keys)), closest(key, keys)
    return _FieldError(path, problem, (*path[:-1], intended) if intended else None)


def _name(path: Steps) -> str:
    keys = [step for step in path if isinstance(step, str)]
    if not keys:
        return "this"
    return f'"{keys[-1]}"' if isinstance(path[-1], str) else f'an item of "{keys[-1]}"'


def _reword(detail: ErrorDetails, target: _ErrorTarget) -> Problem:
    name, value, noun = _name(target.path), detail["input"], _noun(target.record)
    match detail["type"]:
        case "missing":
            return Problem("missing-key", f"{noun} needs {name}", f"add {name}")
        case "unknown_check":
            if isinstance(value, list):
                advice = "write {all_of: [...]} if all must hold, or {any_of: [...]} if one must"
                return Problem("bad-value", "a check cannot be a list", advice)
            if not (isinstance(value, dict) and value):
                return wrong_kind("a check", "a phrase or a mapping", value)
            key = min(value, key=lambda key: key in ("says", "turn", "args"))
            message = f'"{key}" is not a kind of check'
            return Problem("unknown-check", message, did_you_mean(key, CHECKS))
        case "literal_error":
            # pydantic gives the allowed values only as text: "'one', 'two' or 'three'".
            choices = re.findall(r"'(.*?)'", detail["ctx"]["expected"])
            shown = value if isinstance(value, str | int | float) else "that"
            message = f'{name} cannot be "{shown}"'
            return Problem("bad-value", message, did_you_mean(str(shown), choices))
        case "too_short" | "string_too_short" if not value:
            return Problem("bad-value", f"{name} is empty", "give it a value")
        case "value_error" | "assertion_error":
            return Problem("bad-value", str(detail["ctx"]["error"]))
    rule = re.sub(r"^\w+ should", "must", detail["msg"])
    return Problem("bad-value", f"{name} {rule}" if rule != detail["msg"] else f"{name}: {rule}")


def _noun(record: type[Record]) -> str:
    words = re.sub(r"(?<=.)(?=[A-Z])", " ", record.__name__).lower().removesuffix(" settings")
    noun = _NOUNS.get(record.__name__, words)
    return f"{'an' if noun[0] in 'aeio' else 'a'} {noun}"


def _follow(model: type[Record], loc: Steps) -> _ErrorTarget:
    """Return the target of an error, by walking pydantic's schema along `loc`.

    Besides keys and indexes, `loc` holds the names of union members, which are not part of the
    path.
    """
    node: Any = model.__pydantic_core_schema__
    named = {one["ref"]: one for one in node.get("definitions", ())}
    path: list[str | int] = []
    record: Any = model
    for step in loc:
        while "schema" in node or "schema_ref" in node:
            record = node["cls"] if node["type"] == "model" else record
            node = node["schema"] if "schema" in node else named[node["schema_ref"]]
        if node.get("type") == "union":
            members = [one[0] if isinstance(one, tuple) else one for one in node["choices"]]
            node = next((member for member in members if _is_member(member, str(step), named)), {})
        elif step != "[key]":
            path.append(step)
            fields = node.get("fields", {})
            keys = {field.get("validation_alias", key): field for key, field in fields.items()}
            node = keys.get(step) or node.get("items_schema") or node.get("values_schema") or {}
    return _ErrorTarget(tuple(path), record)


def _is_member(node: Any, label: str, named: dict[str, Any]) -> bool:
    while node["type"] != "model" and ("schema" in node or "schema_ref" in node):
        node = node["schema"] if "schema" in node else named[node["schema_ref"]]
    if node["type"] == "model":
        return node["cls"].__name__ in label and not label.startswith(("list[", "dict["))
    return f"{node['type']}[" in label
