"""Recognise common one-line JavaScript and Python assertions and transforms. None is run."""

import re
from typing import Any

from gate.importers.promptfoo.sources import Untranslatable
from gate.spans.values import unpack_json

_CALL = r"output(?:\.tool_calls)?\[0\](?:\.function)?"
_NAME = re.compile(rf"{_CALL}\.name")
_ARG = re.compile(rf"(?:JSON\.parse\({_CALL}\.arguments\)|{_CALL}\.input)((?:\.\w+)*)")
_FIELD = re.compile(r"JSON\.parse\(output\)((?:\.\w+)+)")
_TEXT = r"""'[^'\\]*'|"[^"\\]*"|(?:context\.)?vars\.\w+"""
_EQUALS = re.compile(rf"(\S+) ?===? ?({_TEXT}|-?\d{{1,15}}(?:\.\d+)?|true|false)")
_INCLUDES = re.compile(rf"(!?)output(\.toLowerCase\(\))?\.includes\(({_TEXT})\)")
_IN = re.compile(rf"({_TEXT}) (not )?in output(\.lower\(\))?")
_LENGTH = re.compile(r"(?:output\.length|len\(output\)) ?([<>]=?) ?(\d{1,15})")
_ORDER = {"<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte"}


def _expression(code: str) -> str:
    return (
        code.strip()
        .removeprefix("return ")
        .removesuffix(";")
        .replace("?.[", "[")
        .replace("?.", ".")
    )


def transform_check(transform: str, matcher: Any, tools: list[str]) -> dict[str, Any]:
    """Return a check that applies `matcher` to the part of the output that a transform selects."""
    transform = _expression(transform)
    if transform in ("output", "output.trim()"):
        return {"reply": matcher}
    if _NAME.fullmatch(transform) and isinstance(matcher, str):
        # `output[0]` is the first call, so no other tool may run before it.
        others = [{"not": {"call": name, "before": matcher}} for name in tools if name != matcher]
        return {"all_of": [{"call": matcher}, *others]} if others else {"call": matcher}
    found = _ARG.fullmatch(transform) or _FIELD.fullmatch(transform)
    if found and ".length" not in found[1]:
        for key in reversed(found[1].split(".")[1:]):
            matcher = {key: matcher}
        if found.re is _FIELD:
            return {"reply": matcher}
        if found[1] and tools:
            return any_of([{"call": name, "args": matcher} for name in tools])
    raise Untranslatable("its transform is code, which is never run")


def any_of(checks: list[dict[str, Any]]) -> dict[str, Any]:
    return checks[0] if len(checks) == 1 else {"any_of": checks}


def as_assertions(code: str, variables: dict[str, Any]) -> list[dict[str, Any]]:
    """Return plain assertions that together are equivalent to `code`. Raises `Untranslatable`."""
    return [_assertion(part.strip(), variables) for part in _expression(code).split("&&")]


def _assertion(code: str, variables: dict[str, Any]) -> dict[str, Any]:
    if found := _INCLUDES.fullmatch(code):
        negated, ignores_case, text = found.groups()
    elif found := _IN.fullmatch(code):
        text, negated, ignores_case = found.groups()
    elif found := _LENGTH.fullmatch(code):
        return {"type": "length", "value": {_ORDER[found[1]]: int(found[2])}}
    elif found := _EQUALS.fullmatch(code):
        return {"type": "equals", "transform": found[1], "value": _literal(found[2], variables)}
    else:
        raise Untranslatable("it is code, which is never run")
    kind = f"{'not-' if negated else ''}{'i' if ignores_case else ''}contains"
    return {"type": kind, "value": _literal(text, variables)}


def _literal(code: str, variables: dict[str, Any]) -> Any:
    if code[0] in "'\"":
        return code[1:-1]
    if "vars." in code:
        return variables.get(code.rpartition(".")[2])
    return (
        unpack_json(f"[{code}]")[0]
        if re.fullmatch(r"[a-z]+|-?(0|[1-9]\d*)(\.\d+)?", code)
        else None
    )
