"""promptfoo's assertions as checks. One with no faithful equivalent raises `Untranslatable`."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gate.errors import InputError
from gate.importers.promptfoo.nunjucks import rendered
from gate.importers.promptfoo.scripts import about, any_of, as_assertions
from gate.importers.promptfoo.sources import Source, Untranslatable
from gate.records import checks
from gate.spans.values import as_text, mapping, several, unpacked
from gate.syntax.documents import parse
from gate.syntax.patterns import pattern_problem

JSON_CHECKS = "json_checks.py"
SCRIPTS = ("javascript", "python", "ruby")
Check = dict[str, Any]
Assertion = dict[str, Any]

_CHECK: TypeAdapter[Any] = TypeAdapter(checks.Check)


@dataclass(frozen=True, slots=True)
class Setting:
    """What a test's assertions are read against."""

    variables: dict[str, Any]
    tools: list[str]
    source: Source
    transform: Any = None


def translate(assertion: Any, setting: Setting) -> Check:
    """The check that holds when the assertion passes."""
    if not isinstance(assertion, dict):
        raise Untranslatable("it is not a mapping")
    kind = str(assertion.get("type"))
    plain = kind.removeprefix("not-")
    if plain == "assert-set":
        if assertion.get("threshold", 1) != 1:
            raise Untranslatable("a threshold over a set has no equivalent")
        check = _all_of([translate(each, setting) for each in several(assertion.get("assert"))])
    elif plain not in (*SCRIPTS, *_MATCHERS, *_OTHERS):
        raise Untranslatable("no check is equivalent")
    else:
        value = setting.source.loaded(assertion.get("value"))
        value = rendered(value, setting.variables, strict=True)
        check = _check(assertion | {"value": value}, setting)
    return require_check(check if plain == kind else {"not": check})


def require_check(check: Any) -> Check:
    try:
        _CHECK.validate_python(check)
    except ValidationError:
        raise Untranslatable("its value is not of the right kind") from None
    return dict(check)


def _check(assertion: Assertion, setting: Setting) -> Check:
    kind, value = assertion["type"].removeprefix("not-"), assertion.get("value")
    transforms = [str(each) for each in (setting.transform, assertion.get("transform")) if each]
    is_about_output = kind not in ("cost", "latency") and not kind.startswith("trajectory:")
    if is_about_output and len(transforms) > (kind in _MATCHERS):
        raise Untranslatable("its transform is code, which is never run")
    if kind in SCRIPTS:
        parts = [
            (each, _check(each, setting)) for each in as_assertions(str(value), setting.variables)
        ]
        return _all_of([{"not": c} if a["type"].startswith("not-") else c for a, c in parts])
    if kind in _OTHERS:
        return _OTHERS[kind](assertion, setting)
    if value in (None, "", []):
        raise Untranslatable("its value is empty")
    if transforms:
        exact = {"$exact": value} if isinstance(value, dict | list) else value
        matcher = exact if kind == "equals" else _MATCHERS[kind](value)
        return about(transforms[0], matcher, setting.tools)
    if kind == "equals" and isinstance(value, dict | list):
        return {"python": f"{JSON_CHECKS}:is_json", "args": {"schema": {"const": value}}}
    return _about_output(kind, value, setting.tools)


def _about_output(kind: str, value: Any, tools: list[str]) -> Check:
    """promptfoo's output is the calls, if there are any, so a tool's name in it is a call."""
    if re.match("i?contains", kind):
        texts = _items(value) if "-" in kind else [as_text(value)]
        if any(text in tools for text in texts):
            one = _MATCHERS[kind.partition("-")[0]]
            parts = [{"call": text} if text in tools else {"reply": one(text)} for text in texts]
            return any_of(parts) if kind.endswith("any") else _all_of(parts)
    return {"reply": _MATCHERS[kind](value)}


def _all_of(parts: list[Check]) -> Check:
    return parts[0] if len(parts) == 1 else {"all_of": parts}


def _items(value: Any) -> list[str]:
    if isinstance(value, str):
        value = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True), [])
        value = [each.strip() for each in value]
    if not (items := [as_text(each) for each in several(value) if each != ""]):
        raise Untranslatable("its value is empty")
    return items


def _exactly(value: Any, before: str = "") -> Check:
    """`$contains` ignores letter case, which promptfoo's `contains` does not."""
    return {"$regex": before + re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", as_text(value))}


def _loosely(value: Any) -> Check:
    if not as_text(value).strip():
        raise Untranslatable("its value is empty")
    return {"$contains": as_text(value)}


def _pattern(value: Any) -> Check:
    if problem := pattern_problem(as_text(value)):
        raise Untranslatable(problem.message)
    return {"$regex": as_text(value)}


def _words(value: Any) -> Check:
    bounds = value if isinstance(value, dict) else {"min": value, "max": value}
    low, high = str(bounds.get("min", 0)), str(bounds.get("max", ""))
    if not re.fullmatch(r"\d+,\d*", f"{low},{high}") or (low, high) == ("0", ""):
        raise Untranslatable("its value is no count")
    return {"$regex": rf"^\s*(?:\S++\s*){{{low},{high}}}$"}


_MATCHERS: dict[str, Callable[[Any], Any]] = {
    "equals": as_text,
    "contains": _exactly,
    "icontains": _loosely,
    "contains-all": lambda value: {"$all": [*map(_exactly, _items(value))]},
    "contains-any": lambda value: {"$one_of": [*map(_exactly, _items(value))]},
    "icontains-all": lambda value: {"$all": [*map(_loosely, _items(value))]},
    "icontains-any": lambda value: {"$one_of": [*map(_loosely, _items(value))]},
    "starts-with": lambda value: _exactly(value, "^"),
    "regex": _pattern,
    "word-count": _words,
    "length": lambda value: {"$len": value},
}


def _json(assertion: Assertion, setting: Setting) -> Check:
    name = assertion["type"].removeprefix("not-").replace("-", "_")
    check: Check = {"python": f"{JSON_CHECKS}:{name}"}
    if schema := assertion["value"]:
        try:
            schema = parse(schema, "schema.yaml").data if isinstance(schema, str) else schema
        except InputError:
            schema = None
        if not isinstance(schema, dict):
            raise Untranslatable("its value is no JSON Schema")
        return check | {"args": {"schema": schema}}
    return any_of([*({"call": tool} for tool in setting.tools), check])


def _valid_call(_: Assertion, setting: Setting) -> Check:
    """A call executes only if it fits its tool's schema."""
    if not setting.tools:
        raise Untranslatable("the suite defines no tools")
    return any_of([{"call": name} for name in setting.tools])


def _tool_set(assertion: Assertion, _: Setting) -> Check:
    if assertion.get("threshold", 1) != 1:
        raise Untranslatable("a threshold under 1 has no equivalent")
    names = list(dict.fromkeys(_items(assertion["value"])))
    return {"calls": names, "others": names}


def _tool(step: Any) -> str:
    name = step.get("name") if isinstance(step, dict) else step
    if not isinstance(name, str) or not name or "pattern" in mapping(step):
        raise Untranslatable("a tool must be named, and not by a pattern")
    return name


def _tool_used(assertion: Assertion, _: Setting) -> Check:
    value = assertion["value"]
    if isinstance(value, dict) and value.keys() & {"min", "max"}:
        most = {"$lte": value["max"]} if "max" in value else {}
        return {"call": _tool(value), "times": {"$gte": value.get("min", 1)} | most}
    calls = [{"call": _tool(each)} for each in several(value)]
    return any_of(calls) if assertion["type"].startswith("not-") else _all_of(calls)


def _tool_sequence(assertion: Assertion, _: Setting) -> Check:
    value = assertion["value"]
    steps = several(value.get("steps") if isinstance(value, dict) else value)
    if not steps:
        raise Untranslatable("its value is empty")
    check = {"calls": [*map(_tool, steps)], "ordered": True}
    return check | {"others": "none"} if mapping(value).get("mode") == "exact" else check


def _tool_args(assertion: Assertion, _: Setting) -> Check:
    value = mapping(assertion["value"])
    args = unpacked(value.get("args", value.get("arguments")))
    if value.keys() & {"defaults", "ignore"}:
        raise Untranslatable("defaults and ignore have no equivalent")
    return {
        "call": _tool(value),
        "args": {"$exact": args} if value.get("mode") == "exact" else args,
    }


def _at_most(measure: str, unit: int) -> Callable[[Assertion, Setting], Check]:
    def check(assertion: Assertion, _: Setting) -> Check:
        if type(assertion.get("threshold")) not in (int, float) or assertion["threshold"] > 1e15:
            raise Untranslatable("it has no threshold")
        return {"usage": {measure: {"$lte": assertion["threshold"] / unit}}}

    return check


def _finish(assertion: Assertion, setting: Setting) -> Check:
    reason = str(assertion["value"]).lower()
    if reason == "tool_calls":
        return {"usage": {"calls": {"$gte": 1}}}
    if reason not in ("stop", "length"):
        raise Untranslatable("no ending is equivalent")
    stopped = {"all_of": [{"ending": "finished"}, {"usage": {"calls": 0}}]}
    return stopped if reason == "stop" else {"ending": "truncated"}


def _rubric(wording: str) -> Callable[[Assertion, Setting], Check]:
    def check(assertion: Assertion, setting: Setting) -> Check:
        value = assertion["value"]
        value = value.get("goal", value) if isinstance(value, dict) else value
        criteria = [wording.format(as_text(each).strip()) for each in several(value) if each]
        sees_calls = setting.tools or "trajectory" in assertion["type"]
        # It decided tests in promptfoo. Left to advise, it would be a dropped check.
        return {
            "rubric": criteria[0] if len(criteria) == 1 else criteria,
            **({"over": "trajectory"} if sees_calls else {}),
            "trust_uncalibrated": True,
        }

    return check


_OTHERS: dict[str, Callable[[Assertion, Setting], Check]] = {
    **dict.fromkeys(("is-json", "contains-json"), _json),
    **dict.fromkeys(("is-valid-openai-tools-call", "is-valid-openai-function-call"), _valid_call),
    "is-valid-function-call": _valid_call,
    "tool-call-f1": _tool_set,
    "trajectory:tool-used": _tool_used,
    "trajectory:tool-sequence": _tool_sequence,
    "trajectory:tool-args-match": _tool_args,
    "trajectory:goal-success": _rubric("The agent achieved this goal: {}"),
    "cost": _at_most("cost", 1),
    "latency": _at_most("seconds", 1000),
    "finish-reason": _finish,
    **dict.fromkeys(("llm-rubric", "g-eval", "model-graded-closedqa"), _rubric("{}")),
    **dict.fromkeys(
        ("factuality", "model-graded-factuality"), _rubric("The reply agrees with this: {}")
    ),
}
KINDS = [*(kind for kind in _MATCHERS if kind != "length"), *_OTHERS]
