"""Convert one test with one prompt to a case. The case is a draft if anything was left out."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gate.importers.chats import Chat
from gate.importers.promptfoo.assertions import (
    JSON_CHECKS,
    SCRIPTS,
    AssertionContext,
    CheckData,
    require_check,
    translate,
)
from gate.importers.promptfoo.mapped import VariableMap, check_for, fill_variables
from gate.importers.promptfoo.prompts import Prompt, render_prompt, variables_of
from gate.importers.promptfoo.script_rules import ScriptRule, rule_for, script_of, short_name
from gate.importers.promptfoo.sources import Untranslatable, is_reference
from gate.importers.promptfoo.tests import Test
from gate.spans.values import as_dict, as_list, as_text

_UNSUPPORTED_KEYS = {
    "threshold": "a test's threshold is not kept: every check must hold",
    "provider": "a test's own provider is not kept",
    "providers": "a test's choice of providers is not kept",
    "providerOutput": "providerOutput is not kept: the agent is asked",
    "rubricPrompt": "rubricPrompt is not kept: the judge has its own",
    "storeOutputAs": "storeOutputAs is not kept: cases do not depend on each other",
}


@dataclass(slots=True)
class Translation:
    """A test's messages and checks, and what was lost or changed in translating it."""

    chat: Chat
    checks: list[CheckData] = field(default_factory=list)
    lost: list[tuple[str, str]] = field(default_factory=list)
    """For each thing that was not carried over, the reason and its original text."""
    changed: list[str] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)
    """The scripts that have no equivalent, whether or not a rule has settled them."""


def translate_test(
    test: Test, prompt: Prompt, tools: list[str], maps: list[VariableMap], rules: list[ScriptRule]
) -> Translation:
    result, variables = Translation(Chat([("user", "")])), test.data["vars"]
    options = test.data["options"]
    try:
        variables = variables_of(test)
        result.chat = render_prompt(prompt, test, variables)
    except Untranslatable as why:
        result.lost.append((f"no input: {why}", f"vars: {as_text(test.data['vars'])}"))
    transform = options.get("transform") or options.get("postprocess")
    transform = None if _is_dropped(transform, rules, result) else transform
    context = AssertionContext(variables, tools, test.source, transform)
    used = [each for each in maps if variables.get(each.variable) not in (None, "", [], "[]")]
    for each in used:
        try:
            result.checks.append(check_for(each, context))
        except Untranslatable as why:
            result.lost.append((f"--map {each.variable}: {why}", as_text(variables[each.variable])))
    # Neither the prompt nor a --map uses these variables, so they may hold expected values.
    unused = [
        name
        for name in variables
        if not _mentions(as_text(prompt.template), name)
        and not any(_covers(each, name) for each in maps)
    ]
    for assertion in _members(test.data["assert"]):
        _add_assertion(assertion, context, used, unused, rules, result)
    scoring = test.data.get("assertScoringFunction")
    if scoring and not _is_dropped(scoring, rules, result):
        result.lost.append(("assertScoringFunction is code, which is never run", ""))
    if not (result.checks or result.lost):
        result.lost.append(("no assertions", ""))
    printed = re.findall(r"{{\s*([^\W\d]\w*)\s*}}", as_text(prompt.template))
    if "{%" not in as_text(prompt.template):
        unset = [name for name in printed if name not in variables]
        result.changed += [f"the prompt's {name} is not set, and is left empty" for name in unset]
    # Under `options`, `provider` names the judge and not the agent.
    keys = test.data.keys() | (options.keys() - {"provider"})
    result.changed += [text for key, text in _UNSUPPORTED_KEYS.items() if key in keys]
    return result


def _members(assertions: list[Any]) -> list[Any]:
    """Return the assertions, with each set that needs all of its members replaced by them."""
    flat = []
    for each in assertions:
        fields = as_dict(each)
        is_set = fields.get("type") == "assert-set" and fields.get("threshold", 1) == 1
        members = as_list(fields.get("assert")) if is_set and fields.get("weight") != 0 else []
        flat += _members(members) or [each]
    return flat


def _is_dropped(script: Any, rules: list[ScriptRule], result: Translation) -> bool:
    """Return whether `--drop-script` names a transform or a scoring function, and record it."""
    rule = rule_for(script, rules)
    if rule is None or rule.check is not None:
        return False
    result.scripts.append(as_text(script))
    result.changed.append(f"dropped by --drop-script: {short_name(as_text(script))}")
    return True


def drop_json_checks_of_calls(result: Translation, test: Test) -> None:
    """Remove `is-json` and `contains-json` without a schema from a test that expects a call.

    promptfoo's output is then the call, whose arguments must be JSON for it to execute. A
    `trajectory:` assertion shows that the output is a reply, which follows the calls.
    """
    if any("trajectory:" in str(as_dict(one).get("type")) for one in _members(test.data["assert"])):
        return
    bare = [{"python": f"{JSON_CHECKS}:{name}"} for name in ("is_json", "contains_json")]
    kept = [check for check in result.checks if check not in bare]
    if kept != result.checks and any(map(_requires_call, _flatten(kept))):
        result.checks = kept
        result.changed.append("JSON is required of the expected call, and not of the reply")


def _requires_call(check: CheckData) -> bool:
    if "any_of" in check:
        return all(map(_requires_call, check["any_of"]))
    is_named = bool(check.get("call") or check.get("calls")) and "times" not in check
    return is_named or check == {"usage": {"calls": {"$gte": 1}}}


def _apply_rule(
    rule: ScriptRule, assertion: dict[str, Any], context: AssertionContext, result: Translation
) -> None:
    name = short_name(script_of(assertion))
    if rule.check is None:
        result.changed.append(f"dropped by --drop-script: {name}")
        return
    try:
        check = require_check(fill_variables(rule.check, context.variables))
    except Untranslatable as why:
        result.lost.append((f"--map-script {rule.text}: {why}", as_text(assertion)))
    else:
        result.checks.append({"not": check} if assertion["type"].startswith("not-") else check)
        result.changed.append(f"replaced by --map-script: {name}")


def _add_assertion(
    assertion: Any,
    context: AssertionContext,
    maps: list[VariableMap],
    unused: list[str],
    rules: list[ScriptRule],
    result: Translation,
) -> None:
    """Add an assertion's check to `result`, or record why it was not carried over."""
    kind = str(as_dict(assertion).get("type"))
    if as_dict(assertion).get("weight") == 0:
        result.changed.append(f"{kind} of weight 0 is left out: it never failed a test")
        return
    try:
        result.checks.append(translate(assertion, context))
    except Untranslatable as why:
        script = script_of(assertion)
        if rule := rule_for(script, rules):
            result.scripts.append(script)
            _apply_rule(rule, assertion, context, result)
            return
        code = (
            _code(assertion["value"], context) if kind in SCRIPTS and "value" in assertion else ""
        )
        read = [name for name in context.variables if _mentions(code, name)]
        covered = [name for name in read if any(_covers(each, name) for each in maps)]
        missing = [name for name in read if name in unused]
        if covered and not missing:
            result.changed.append(f"{kind} that reads {', '.join(covered)} is replaced by --map")
        else:
            result.scripts += filter(None, [script or as_text(context.transform or "")])
            advice = f"; it reads {', '.join(missing)}, so try --map" if missing else ""
            result.lost.append((f"{kind} is not carried over: {why}{advice}", as_text(assertion)))


def _covers(mapped: VariableMap, name: str) -> bool:
    return mapped.variable == name or (
        isinstance(mapped.check, dict) and _mentions(as_text(mapped.check), name)
    )


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _code(value: Any, context: AssertionContext) -> str:
    if is_reference(value):
        with suppress(Untranslatable):
            return "\n".join(file.text() for file in context.source.find(value))
    return as_text(value)


def as_case(result: Translation, test: Test, system: str) -> dict[str, Any]:
    """Return the case without its id. `system` is the system prompt that all cases share."""
    said = list(result.chat.said)
    if (own := "\n\n".join(result.chat.system)) and own != system:
        said[0] = (said[0][0], f"{own}\n\n{said[0][1]}")
        result.changed.append("a system message that differs between tests now opens the input")
    labels = [one for value in test.data["metadata"].values() for one in as_list(value)]
    notes = [str(test.data.get("description") or "")]
    notes += [f"{why}\n  {written}".strip() for why, written in result.lost]
    case: dict[str, Any] = {
        "draft": bool(result.lost),
        "tags": list(
            dict.fromkeys(one for one in labels if isinstance(one, str) and 0 < len(one) < 60)
        ),
        "origin": f"promptfoo, {test.source.name}",
        "notes": "\n".join(filter(None, notes)),
        "history": [{"role": role, "content": text} for role, text in said[:-1]],
        "input": said[-1][1],
        "expect": [],
        "must_not": [],
    }
    for whole in _flatten(result.checks):
        role, check = ("must_not", whole["not"]) if whole.keys() == {"not"} else ("expect", whole)
        # Two `call` checks require two calls, but two assertions may describe the same call.
        if role == "expect" and check.keys() <= {"call", "args"}:
            check = (
                check | {"times": {"$gte": 1}}
                if _expects_same_tool(case["expect"], check)
                else check
            )
        case[role] += [] if check in case[role] else [check]
    return {key: value for key, value in case.items() if value or key == "input"}


def _expects_same_tool(checks: list[CheckData], check: CheckData) -> bool:
    return check not in checks and any(each.get("call") == check["call"] for each in checks)


def _flatten(checks: list[CheckData]) -> list[CheckData]:
    """Split `all_of` checks into their parts, and drop any `call` implied by one with arguments."""
    flat = [
        one
        for each in checks
        for one in (_flatten(each["all_of"]) if each.keys() == {"all_of"} else [each])
    ]
    detailed = {each["call"] for each in flat if each.keys() == {"call", "args"}}
    return [each for each in flat if not (each.keys() == {"call"} and each["call"] in detailed)]
