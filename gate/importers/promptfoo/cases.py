"""One test under one prompt, as a case. Whatever it loses makes it a draft."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gate.importers.chats import Chat
from gate.importers.promptfoo.assertions import SCRIPTS, Check, Setting, translate
from gate.importers.promptfoo.mapped import Mapped, check_for
from gate.importers.promptfoo.prompts import Prompt, filled, variables_of
from gate.importers.promptfoo.sources import Untranslatable, is_reference
from gate.importers.promptfoo.tests import Test
from gate.spans.values import as_text, mapping, several

_CHANGED = {
    "threshold": "a test's threshold is not kept: every check must hold",
    "provider": "a test's own provider is not kept",
    "providers": "a test's choice of providers is not kept",
    "providerOutput": "providerOutput is not kept: the agent is asked",
    "rubricPrompt": "rubricPrompt is not kept: the judge has its own",
    "storeOutputAs": "storeOutputAs is not kept: cases do not depend on each other",
}


@dataclass(slots=True)
class Translation:
    chat: Chat
    checks: list[Check] = field(default_factory=list)
    lost: list[tuple[str, str]] = field(default_factory=list)
    """What was not carried over, in general and as it was written."""
    changed: list[str] = field(default_factory=list)


def translate_test(test: Test, prompt: Prompt, tools: list[str], maps: list[Mapped]) -> Translation:
    result, variables = Translation(Chat([("user", "")])), test.data["vars"]
    options = test.data["options"]
    try:
        variables = variables_of(test)
        result.chat = filled(prompt, test, variables)
    except Untranslatable as why:
        result.lost.append((f"no input: {why}", f"vars: {as_text(test.data['vars'])}"))
    setting = Setting(
        variables, tools, test.source, options.get("transform") or options.get("postprocess")
    )
    used = [each for each in maps if variables.get(each.variable) not in (None, "", [], "[]")]
    for each in used:
        try:
            result.checks.append(check_for(each, setting))
        except Untranslatable as why:
            result.lost.append((f"--map {each.variable}: {why}", as_text(variables[each.variable])))
    # These are in no prompt and no --map, so they may hold what a script expects.
    spare = [
        name
        for name in variables
        if not _names(as_text(prompt.template), name)
        and not any(_covers(each, name) for each in maps)
    ]
    for assertion in test.data["assert"]:
        _carry(assertion, setting, used, spare, result)
    if test.data.get("assertScoringFunction"):
        result.lost.append(("assertScoringFunction is code, which is never run", ""))
    if not (result.checks or result.lost):
        result.lost.append(("no assertions", ""))
    printed = re.findall(r"{{\s*([^\W\d]\w*)\s*}}", as_text(prompt.template))
    if "{%" not in as_text(prompt.template):
        unset = [name for name in printed if name not in variables]
        result.changed += [f"the prompt's {name} is not set, and is left empty" for name in unset]
    # Among the options, a provider is the judge.
    keys = test.data.keys() | (options.keys() - {"provider"})
    result.changed += [text for key, text in _CHANGED.items() if key in keys]
    return result


def _carry(
    assertion: Any, setting: Setting, maps: list[Mapped], spare: list[str], result: Translation
) -> None:
    kind = str(mapping(assertion).get("type"))
    if mapping(assertion).get("weight") == 0:
        result.changed.append(f"{kind} of weight 0 is left out: it never failed a test")
        return
    try:
        result.checks.append(translate(assertion, setting))
    except Untranslatable as why:
        code = (
            _code(assertion["value"], setting) if kind in SCRIPTS and "value" in assertion else ""
        )
        read = [name for name in setting.variables if _names(code, name)]
        covered = [name for name in read if any(_covers(each, name) for each in maps)]
        missing = [name for name in read if name in spare]
        if covered and not missing:
            result.changed.append(f"{kind} that reads {', '.join(covered)} is replaced by --map")
        else:
            advice = f"; it reads {', '.join(missing)}, so try --map" if missing else ""
            result.lost.append((f"{kind} is not carried over: {why}{advice}", as_text(assertion)))


def _covers(mapped: Mapped, name: str) -> bool:
    return mapped.variable == name or (
        isinstance(mapped.check, dict) and _names(as_text(mapped.check), name)
    )


def _names(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _code(value: Any, setting: Setting) -> str:
    if is_reference(value):
        with suppress(Untranslatable):
            return "\n".join(file.text() for file in setting.source.find(value))
    return as_text(value)


def as_case(result: Translation, test: Test, system: str) -> dict[str, Any]:
    """The case, less its id. `system` is the prompt that the agent has for every case."""
    said = list(result.chat.said)
    if (own := "\n\n".join(result.chat.system)) and own != system:
        said[0] = (said[0][0], f"{own}\n\n{said[0][1]}")
        result.changed.append("a system message that differs between tests now opens the input")
    labels = [one for value in test.data["metadata"].values() for one in several(value)]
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
    for whole in _flat(result.checks):
        role, check = ("must_not", whole["not"]) if whole.keys() == {"not"} else ("expect", whole)
        # Two expected calls ask for two calls, where two assertions may describe the same one.
        if role == "expect" and check.keys() <= {"call", "args"}:
            check = check | {"times": {"$gte": 1}} if _is_called(case["expect"], check) else check
        case[role] += [] if check in case[role] else [check]
    return {key: value for key, value in case.items() if value or key == "input"}


def _is_called(checks: list[Check], check: Check) -> bool:
    return check not in checks and any(each.get("call") == check["call"] for each in checks)


def _flat(checks: list[Check]) -> list[Check]:
    """Each part on its own, less a bare call that one with arguments implies."""
    flat = [
        one
        for each in checks
        for one in (_flat(each["all_of"]) if each.keys() == {"all_of"} else [each])
    ]
    detailed = {each["call"] for each in flat if each.keys() == {"call", "args"}}
    return [each for each in flat if not (each.keys() == {"call"} and each["call"] in detailed)]
