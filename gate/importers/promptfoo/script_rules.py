"""The `--map-script` and `--drop-script` options, which settle a script for a whole suite."""

from dataclasses import dataclass
from typing import Any

from gate.errors import InputError, Problem
from gate.importers.promptfoo.assertions import SCRIPTS, require_check
from gate.importers.promptfoo.sources import Untranslatable
from gate.spans.values import as_dict, as_text
from gate.syntax.documents import parse


@dataclass(frozen=True, slots=True)
class ScriptRule:
    """What to do with each script whose code or file name contains `text`."""

    text: str
    check: dict[str, Any] | None
    """A gate check, which may have variables in it. None drops the script."""


def read_script_rule(text: str, check: str | None = None) -> ScriptRule:
    """Parse one `--map-script`, or one `--drop-script` if there is no check."""
    if not text.strip():
        advice = "give a part of its code or of its file's name"
        raise InputError(Problem("bad-map", "a script is named by empty text", advice))
    if check is None:
        return ScriptRule(text, None)
    data = parse(check, "--map-script").data
    try:
        # A check with variables can be validated only once they are filled in.
        return ScriptRule(text, data if as_dict(data) and "{{" in check else require_check(data))
    except Untranslatable:
        advice = "write a check of the gate's, as in '{reply: {$contains: Sources}}'"
        raise InputError(Problem("bad-map", f'"{check}" is not a check', advice)) from None


def script_of(assertion: Any) -> str:
    """Return the code or the file reference of a script assertion, or "" for any other."""
    fields = as_dict(assertion)
    is_script = str(fields.get("type")).removeprefix("not-") in SCRIPTS
    return as_text(fields.get("value") or "") if is_script else ""


def rule_for(script: Any, rules: list[ScriptRule]) -> ScriptRule | None:
    """Return the rule that names a script. If several do, the one with the longest text wins."""
    named = [rule for rule in rules if rule.text in as_text(script or "")]
    return max(named, key=lambda rule: len(rule.text), default=None)


def short_name(script: str) -> str:
    """Return a script's file name or the start of its code, as either option accepts it."""
    return script.strip().removeprefix("file://").partition("\n")[0][:60]
