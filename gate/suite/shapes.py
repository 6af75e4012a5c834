"""Data to records, with pydantic's complaints reworded and placed where the user wrote them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gate.errors import Problem, did_you_mean
from gate.records.base import Record
from gate.records.checks import CHECKS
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
_NOUNS = {"Config": "config", "AgentConfig": "agent", "ModelConfig": "model"}


class _Target(NamedTuple):
    """What an error is about: a path in the data, and the last record on the way there."""

    path: Steps
    record: Any


def build(model: type[R], data: Any, document: Document, problems: Problems) -> R | None:
    """The record that `data` describes, or None after adding why not."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems.place(_explain(model, error), document)
        return None


def salvage(
    model: type[R], data: dict[str, Any], document: Document, problems: Problems, spare: Any
) -> tuple[R | None, set[str]]:
    """The record without its faulty keys, so that the rest can be checked, and which those are.

    `spare` has a stand-in for each required key.
    """
    try:
        return model.model_validate(data), set()
    except ValidationError as error:
        found = list(_explain(model, error))
    problems.place(found, document)
    faulty = {str(path[0]) for path, _ in found if path}
    meant = {_suggested(problem) for path, problem in found if len(path) == 1}
    try:
        sound = spare | {key: value for key, value in data.items() if key not in faulty}
        return model.model_validate(sound), faulty | meant
    except ValidationError:
        return None, faulty


def wrong_kind(name: str, wanted: str, value: Any) -> Problem:
    """The fault of a value that is not of the kind that its place takes."""
    kinds = {str: "text", bool: "true or false", list: "a list", dict: "a mapping"}
    found = "empty" if value is None else kinds.get(type(value), "a number")
    if value is None:
        advice = "give it a value, or remove it"
    elif wanted.startswith("text"):
        advice = "put the text in quotes"
    elif wanted == "a list":
        advice = 'start each item with "- ", or write [one, two]'
    elif wanted == "a mapping":
        advice = 'write "key: value" lines, indented under it'
    else:
        advice = f"write {wanted}"
    return Problem("bad-value", f"{name} must be {wanted}, and is {found}", advice)


def _explain(model: type[Record], error: ValidationError) -> Iterator[tuple[Steps, Problem]]:
    wanted: dict[Steps, tuple[list[str], Any]] = {}
    found: list[tuple[Steps, Problem]] = []
    for detail in error.errors(include_url=False):
        target = _follow(model, detail["loc"])
        kind, _, fault = detail["type"].partition("_")
        if kind in _WANTED and fault in ("type", "parsing", "from_float"):
            wanted.setdefault(target.path, ([], detail["input"]))[0].append(_WANTED[kind])
        else:
            found.append((target.path, _reword(detail, target)))
    # A union complains once for each of its forms; the one that got furthest is what was meant.
    reached = {path[:end] for path in wanted for end in range(len(path))}
    reached |= {path[:end] for path, _ in found for end in range(len(path) + 1)}
    for path, (kinds, value) in wanted.items():
        if path not in reached:
            yield path, wrong_kind(_name(path), " or ".join(dict.fromkeys(kinds)), value)
    meant = {(*path[:-1], _suggested(one)) for path, one in found if one.code == "unknown-key"}
    yield from ((p, one) for p, one in found if not (one.code == "missing-key" and p in meant))


def _suggested(problem: Problem) -> str:
    found = re.match(r'did you mean "(.*)"\?', problem.help)
    return found[1] if found else ""


def _name(path: Steps) -> str:
    keys = [step for step in path if isinstance(step, str)]
    if not keys:
        return "this"
    return f'"{keys[-1]}"' if isinstance(path[-1], str) else f'an item of "{keys[-1]}"'


def _reword(detail: ErrorDetails, target: _Target) -> Problem:
    name, value, noun = _name(target.path), detail["input"], _noun(target.record)
    match detail["type"]:
        case "extra_forbidden":
            keys = [field.alias or key for key, field in target.record.model_fields.items()]
            keys += _LOADER_KEYS.get(target.record.__name__, ())
            advice = did_you_mean(str(target.path[-1]), keys)
            if target.path[-1] in CHECKS and noun.endswith((" check", " case")):
                advice = 'each check is its own "- " item under "expect" or "must_not"'
            return Problem("unknown-key", f"{name} is not {noun} field", advice)
        case "missing":
            return Problem("missing-key", f"{noun} needs {name}", f"add {name}")
        case "union_tag_not_found" | "union_tag_invalid":
            if not (isinstance(value, dict) and value):
                return wrong_kind("a check", "a phrase or a mapping", value)
            key = min(value, key=lambda key: key in ("says", "turn", "args"))
            message = f'"{key}" is not a kind of check'
            return Problem("unknown-check", message, did_you_mean(key, CHECKS))
        case "literal_error":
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


def _follow(model: type[Record], loc: Steps) -> _Target:
    """Walk pydantic's schema along `loc`, which also holds the names of the unions' forms."""
    node: Any = model.__pydantic_core_schema__
    named = {one["ref"]: one for one in node.get("definitions", ())}
    path: list[str | int] = []
    record: Any = model
    for step in loc:
        while "schema" in node or "schema_ref" in node:
            record = node["cls"] if node["type"] == "model" else record
            node = node["schema"] if "schema" in node else named[node["schema_ref"]]
        if node.get("type") == "tagged-union":
            node = node["choices"].get(step, {})
        elif node.get("type") == "union":
            forms = [one[0] if isinstance(one, tuple) else one for one in node["choices"]]
            node = next((form for form in forms if _is_form(form, str(step), named)), {})
        elif step != "[key]":
            path.append(step)
            fields = node.get("fields", {})
            keys = {field.get("validation_alias", key): field for key, field in fields.items()}
            node = keys.get(step) or node.get("items_schema") or node.get("values_schema") or {}
    return _Target(tuple(path), record)


def _is_form(node: Any, label: str, named: dict[str, Any]) -> bool:
    while node["type"] != "model" and ("schema" in node or "schema_ref" in node):
        node = node["schema"] if "schema" in node else named[node["schema_ref"]]
    if node["type"] == "model":
        return node["cls"].__name__ in label and not label.startswith(("list[", "dict["))
    return f"{node['type']}[" in label
