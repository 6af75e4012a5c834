"""`--map`: variables that hold what a test expects, as checks."""

import re
from dataclasses import dataclass
from typing import Any

from gate.errors import InputError, Problem, did_you_mean
from gate.importers.promptfoo.assertions import KINDS, Check, Setting, require_check, translate
from gate.importers.promptfoo.nunjucks import rendered
from gate.spans.values import several, unpacked
from gate.syntax.documents import parse

_OWN = ("call", "decision")


@dataclass(frozen=True, slots=True)
class Mapped:
    variable: str
    check: str | dict[str, Any]
    """A kind of assertion, or a check of ours that names variables."""


def read_mapped(text: str) -> Mapped:
    """`VARIABLE=KIND`, or `VARIABLE={CHECK}`."""
    variable, _, check = (part.strip() for part in text.partition("="))
    if check.startswith("{"):
        return Mapped(variable, parse(check, "--map").data)
    if not variable or check.removeprefix("not-") not in (*_OWN, *KINDS):
        advice = did_you_mean(check, (*_OWN, *KINDS)) if check else "write it as expected_tool=call"
        raise InputError(Problem("bad-map", f'--map "{text}" names no kind of check', advice))
    return Mapped(variable, check)


def check_for(mapped: Mapped, setting: Setting) -> Check:
    """Raises `Untranslatable`."""
    if isinstance(mapped.check, dict):
        return require_check(_filled(mapped.check, setting.variables))
    value = setting.variables[mapped.variable]
    if mapped.check.removeprefix("not-") == "decision":
        return {"decision": value} if mapped.check == "decision" else {"not": {"decision": value}}
    kind = re.sub(r"^(not-)?call$", r"\1trajectory:tool-used", mapped.check)
    if isinstance(listed := unpacked(value), list):
        value = listed
        if re.fullmatch("(not-)?i?contains", kind):
            kind += "-any" if kind.startswith("not-") else "-all"
    elif kind != mapped.check and isinstance(value, str):
        value = [each.strip() for each in value.split(",")]
    plain = Setting({"value": value}, setting.tools, setting.source)
    # A value is data, so it goes in through a variable and its own braces stay as they are.
    template: Any = [f"{{{{ value[{at}] }}}}" for at, _ in enumerate(several(value))]
    is_text = isinstance(value, str)
    written = "{{ value }}" if is_text else template if isinstance(value, list) else value
    return translate({"type": kind, "value": written}, plain)


def _filled(check: Any, variables: dict[str, Any]) -> Any:
    """A text that is one variable and nothing else keeps that variable's type."""
    if isinstance(check, dict):
        return {key: _filled(value, variables) for key, value in check.items()}
    if isinstance(check, list):
        return [_filled(each, variables) for each in check]
    found = re.fullmatch(r"{{\s*(\w+)\s*}}", check) if isinstance(check, str) else None
    if found and found[1] in variables:
        return unpacked(variables[found[1]])
    return rendered(check, variables, strict=True)
