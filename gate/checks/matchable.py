"""Find matchers that can never match, given a JSON Schema or the keys of a world's state."""

import json
import re
from itertools import islice
from typing import Any

from gate.errors import Problem, closest, did_you_mean
from gate.records.case import Case
from gate.records.world import World
from gate.syntax.located import PathProblems
from gate.syntax.matchers import OPERATORS, equal, is_number
from gate.syntax.paths import child, leading_steps
from gate.syntax.trees import ABSENT, Step

_NOUNS = {"string": "text", "object": "a mapping", "array": "a list", "boolean": "true or false"}
_OPEN_ENDED = ("patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if", "dependentSchemas")
_APPLIES_TO = {
    "$contains": {"string", "array", "object"},
    "$regex": {"string", "number"},
    "$len": {"string", "array", "object"},
    "$every": {"array", "object"},
}


def _type_of(value: Any) -> str:
    names = {str: "string", dict: "object", list: "array", bool: "boolean"}
    return "number" if is_number(value) else names.get(type(value), "null")


def _is_template(value: Any) -> bool:
    return isinstance(value, str) and "{{" in value


def schema_problems(
    matcher: Any, schema: Any, subject: str, path: tuple[Step, ...] = ()
) -> PathProblems:
    """Yield each part of a valid matcher that no value which fits `schema` could satisfy."""
    if not isinstance(schema, dict) or _is_template(matcher):
        return
    declared = schema.get("type", [])
    names = [declared] if isinstance(declared, str) else declared
    types = {"number" if name == "integer" else name for name in names}
    if matcher is None and schema.get("nullable") is True:
        return
    if isinstance(matcher, dict) and matcher.keys() & OPERATORS.keys():
        for key, operand in matcher.items():
            yield from _operator_problems(key, operand, schema, types, subject, path)
    elif types and _type_of(matcher) not in types:
        quote = "string" in types and _type_of(matcher) in ("number", "boolean")
        advice = "put the value in quotes" if quote else "write a value of that type"
        yield path, _wrong_type(subject, types, json.dumps(matcher, ensure_ascii=False), advice)
    elif isinstance(matcher, dict):
        for key, inner in matcher.items():
            yield from _field_problems(key, inner, schema, subject, path)
    elif isinstance(matcher, list):
        for index, item in enumerate(matcher):
            yield from schema_problems(
                item, schema.get("items"), f"an item of {subject}", (*path, index)
            )
    elif is_number(matcher) and is_number(least := schema.get("minimum")) and matcher < least:
        yield path, Problem("never-matches", f"{subject} is never below {least}", "raise the value")
    elif "enum" in schema and not any(equal(matcher, option) for option in schema["enum"]):
        advice = did_you_mean(str(matcher), map(str, schema["enum"]))
        yield path, Problem("never-matches", f'{subject} is never "{matcher}"', advice)


def _wrong_type(subject: str, types: set[str], what: str, advice: str) -> Problem:
    nouns = " or ".join(_NOUNS.get(name, f"a {name}") for name in sorted(types))
    return Problem("never-matches", f"{subject} is {nouns}, so {what} never matches", advice)


def _operator_problems(
    key: str,
    operand: Any,
    schema: dict[str, Any],
    types: set[str],
    subject: str,
    path: tuple[Step, ...],
) -> PathProblems:
    where = (*path, key)
    if key not in OPERATORS:
        yield from schema_problems({key: operand}, schema, subject, path)
    elif key in ("$one_of", "$all"):
        for index, option in enumerate(operand):
            yield from schema_problems(option, schema, subject, (*where, index))
    elif key == "$not":
        yield from schema_problems(operand, schema, subject, where)
    elif types and key in _APPLIES_TO and not types & _APPLIES_TO[key]:
        yield where, _wrong_type(subject, types, key, "use a value, or a comparison such as $gt")
    elif key in ("$contains", "$every") and types == {"array"}:
        yield from schema_problems(operand, schema.get("items"), f"an item of {subject}", where)
    elif (
        key == "$contains" and types == {"string"} and _type_of(operand) not in ("string", "number")
    ):
        advice = "for several texts, write {$one_of: [{$contains: a}, {$contains: b}]}, or $all"
        yield where, _wrong_type(subject, types, "$contains with anything but text", advice)


def _field_problems(
    key: str, matcher: Any, schema: dict[str, Any], subject: str, path: tuple[Step, ...]
) -> PathProblems:
    known = schema.get("properties")
    if not isinstance(known, dict):
        return
    if key in known:
        yield from schema_problems(matcher, known[key], str(key), (*path, key))
    elif schema.get("additionalProperties", False) is False and not any(
        k in schema for k in _OPEN_ENDED
    ):
        advice = did_you_mean(str(key), known) or "it takes none"
        yield (
            (*path, key),
            Problem("unknown-argument", f'{subject} has no argument "{key}"', advice),
        )


def state_problems(path: str, matcher: Any, case: Case | None, world: World) -> PathProblems:
    """Yield each key in `path` and `matcher` that the state lacks and nothing would add.

    Below the top level, keys are often ids that a call generates, so a key is refused there only if
    it looks like a misspelling of a sibling key.
    """
    if world.mcp:
        advice = "check the agent's calls instead, or write the world in YAML or as a class"
        yield (), Problem("no-state", "the gate cannot read the state of an MCP server", advice)
    if world.runs_code:
        return
    layers = [world.state, *([case.state, *(event.state for event in case.events)] if case else [])]
    literal = any(isinstance(layer, dict) and path in layer for layer in layers)
    steps, plain = ((path,), True) if literal else leading_steps(path)
    wanted = matcher if plain else None
    for step in reversed(steps):
        wanted = {step: wanted}
    for where, key, siblings in _unknown_keys(wanted, layers, ()):
        advice = did_you_mean(key, siblings)
        is_typo = closest(key, siblings) and not any(map(str.isdigit, key))
        if (is_typo or (case and not where)) and not _is_added(key, case, world):
            message = f'the state has no "{key}", and no tool adds it'
            advice = advice or "add it to the world's `state`"
            yield (*where, key)[len(steps) :], Problem("unknown-state", message, advice)


def _unknown_keys(
    wanted: Any, layers: list[Any], where: tuple[Step, ...]
) -> list[tuple[tuple[Step, ...], str, list[str]]]:
    unknown = []
    for key, inner in wanted.items() if isinstance(wanted, dict) else ():
        if key in OPERATORS or _is_template(key):
            continue
        below = [found for layer in layers if (found := child(layer, key)) is not ABSENT]
        if below:
            unknown += _unknown_keys(inner, below, (*where, key))
        elif not any(map(_is_template, layers)):
            siblings = [k for layer in layers if isinstance(layer, dict) for k in islice(layer, 50)]
            unknown.append((where, str(key), siblings))
    return unknown


def _is_added(key: str, case: Case | None, world: World) -> bool:
    """Return whether a tool's effect, or an argument from the user's words, could add this key."""
    effects = [effect for tool in world.tools.values() for effect in tool.effects]
    if any(effect.target.replace(" ", "").startswith("state[") for effect in effects):
        return True
    words = [effect.data() for effect in effects], case and [case.input, case.turns, case.vars]
    text = json.dumps(words, ensure_ascii=False)
    return re.search(rf"(?<!\w){re.escape(key)}(?!\w)", text) is not None
