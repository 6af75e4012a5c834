"""The `--map` option, which turns a variable that holds an expected value into a check."""

import re
from dataclasses import dataclass
from typing import Any

from gate.errors import InputError, Problem, did_you_mean
from gate.importers.promptfoo.assertions import (
    KINDS,
    AssertionContext,
    CheckData,
    require_check,
    translate,
)
from gate.importers.promptfoo.nunjucks import render
from gate.spans.values import as_list, unpack_json
from gate.syntax.documents import parse

_GATE_KINDS = ("call", "decision")


@dataclass(frozen=True, slots=True)
class VariableMap:
    """One `--map` option: a variable and the check to make from it."""

    variable: str
    check: str | dict[str, Any]
    """A promptfoo assertion type, or a gate check with variables in it."""


def read_mapped(text: str) -> VariableMap:
    """Parse `VARIABLE=KIND` or `VARIABLE={CHECK}`."""
    variable, _, check = (part.strip() for part in text.partition("="))
    if check.startswith("{"):
        return VariableMap(variable, parse(check, "--map").data)
    if not variable or check.removeprefix("not-") not in (*_GATE_KINDS, *KINDS):
        advice = (
            did_you_mean(check, (*_GATE_KINDS, *KINDS))
            if check
            else "write it as expected_tool=call"
        )
        raise InputError(Problem("bad-map", f'--map "{text}" names no kind of check', advice))
    return VariableMap(variable, check)


def check_for(option: VariableMap, context: AssertionContext) -> CheckData:
    """Return the check that a `--map` gives for one test. Raises `Untranslatable`."""
    if isinstance(option.check, dict):
        return require_check(fill_variables(option.check, context.variables))
    value = context.variables[option.variable]
    if option.check.removeprefix("not-") == "decision":
        return {"decision": value} if option.check == "decision" else {"not": {"decision": value}}
    kind = re.sub(r"^(not-)?call$", r"\1trajectory:tool-used", option.check)
    if isinstance(listed := unpack_json(value), list):
        value = listed
        if re.fullmatch("(not-)?i?contains", kind):
            kind += "-any" if kind.startswith("not-") else "-all"
    elif kind != option.check and isinstance(value, str):
        value = [each.strip() for each in value.split(",")]
    plain = AssertionContext({"value": value}, context.tools, context.source)
    # Pass the value through a variable, so that braces in it are not read as a template.
    template: Any = [f"{{{{ value[{at}] }}}}" for at, _ in enumerate(as_list(value))]
    is_text = isinstance(value, str)
    written = "{{ value }}" if is_text else template if isinstance(value, list) else value
    return translate({"type": kind, "value": written}, plain)


def fill_variables(check: Any, variables: dict[str, Any]) -> Any:
    """Fill in a check's variables. A string that is just one variable keeps its type."""
    if isinstance(check, dict):
        return {key: fill_variables(value, variables) for key, value in check.items()}
    if isinstance(check, list):
        return [fill_variables(each, variables) for each in check]
    found = re.fullmatch(r"{{\s*(\w+)\s*}}", check) if isinstance(check, str) else None
    if found and found[1] in variables:
        return unpack_json(variables[found[1]])
    return render(check, variables, strict=True)
