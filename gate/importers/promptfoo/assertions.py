"""Translate promptfoo assertions to checks. One with no equivalent raises `Untranslatable`."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gate.errors import InputError
from gate.importers.promptfoo.nunjucks import render
from gate.importers.promptfoo.scripts import any_of, as_assertions, transform_check
from gate.importers.promptfoo.sources import Source, Untranslatable
from gate.records import checks
from gate.spans.values import as_dict, as_list, as_text, unpack_json
from gate.syntax.documents import parse
from gate.syntax.patterns import pattern_problem

JSON_CHECKS = "json_checks.py"
SCRIPTS = ("javascript", "python", "ruby")
CheckData = dict[str, Any]
Assertion = dict[str, Any]

_CHECK: TypeAdapter[Any] = TypeAdapter(checks.Check)


@dataclass(frozen=True, slots=True)
class AssertionContext:
    """The variables, tools, file and transform of the test that an assertion belongs to."""

    variables: dict[str, Any]
    tools: list[str]
    source: Source
    transform: Any = None


def translate(assertion: Any, context: AssertionContext) -> CheckData:
    """Return the check that holds exactly when the assertion passes."""
    if not isinstance(assertion, dict):
        raise Untranslatable("it is not a mapping")
    kind = str(assertion.get("type"))
    base_kind = kind.removeprefix("not-")
    if base_kind == "assert-set":
        if assertion.get("threshold", 1) != 1:
            raise Untranslatable("a threshold over a set has no equivalent")
        check = _all_of([translate(each, context) for each in as_list(assertion.get("assert"))])
    elif base_kind not in (*SCRIPTS, *_MATCHERS, *_TRANSLATORS):
        raise Untranslatable("no check is equivalent")
    else:
        value = context.source.loaded(assertion.get("value"))
        value = render(value, context.variables, strict=True)
        check = _check(assertion | {"value": value}, context)
    return require_check(check if base_kind == kind else {"not": check})


def require_check(check: Any) -> CheckData:
    try:
        _CHECK.validate_python(check)
    except ValidationError:
        raise Untranslatable("its value is not of the right kind") from None
    return dict(check)


def _check(assertion: Assertion, context: AssertionContext) -> CheckData:
    kind, value = assertion["type"].removeprefix("not-"), assertion.get("value")
    transforms = [str(each) for each in (context.transform, assertion.get("transform")) if each]
    is_about_output = kind not in ("cost", "latency") and not kind.startswith("trajectory:")
    if is_about_output and len(transforms) > (kind in _MATCHERS):
        raise Untranslatable("its transform is code, which is never run")
    if kind in SCRIPTS:
        parts = [
            (each, _check(each, context)) for each in as_assertions(str(value), context.variables)
        ]
        return _all_of([{"not": c} if a["type"].startswith("not-") else c for a, c in parts])
    if kind in _TRANSLATORS:
        return _TRANSLATORS[kind](assertion, context)
    if value in (None, "", []):
        raise Untranslatable("its value is empty")
    if transforms:
        exact = {"$exact": value} if isinstance(value, dict | list) else value
        matcher = exact if kind == "equals" else _MATCHERS[kind](value)
        return transform_check(transforms[0], matcher, context.tools)
    if kind == "equals" and isinstance(value, dict | list):
        return {"python": f"{JSON_CHECKS}:is_json", "args": {"schema": {"const": value}}}
    return _output_check(kind, value, context.tools)


def _output_check(kind: str, value: Any, tools: list[str]) -> CheckData:
    """Return a check of promptfoo's output.

    When a model calls tools, that output is the calls. So an assertion that it contains a tool's
    name becomes a `call` check.
    """
    if re.match("i?contains", kind):
        texts = _items(value) if "-" in kind else [as_text(value)]
        if any(text in tools for text in texts):
            one = _MATCHERS[kind.partition("-")[0]]
            parts = [{"call": text} if text in tools else {"reply": one(text)} for text in texts]
            return any_of(parts) if kind.endswith("any") else _all_of(parts)
    return {"reply": _MATCHERS[kind](value)}


def _all_of(parts: list[CheckData]) -> CheckData:
    return parts[0] if len(parts) == 1 else {"all_of": parts}


def _items(value: Any) -> list[str]:
    if isinstance(value, str):
        value = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True), [])
        value = [each.strip() for each in value]
    if not (items := [as_text(each) for each in as_list(value) if each != ""]):
        raise Untranslatable("its value is empty")
    return items


def _case_sensitive(value: Any, before: str = "") -> CheckData:
    """Return a case-sensitive matcher, like promptfoo's `contains`. `$contains` ignores case."""
    return {"$regex": before + re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", as_text(value))}


def _ignoring_case(value: Any) -> CheckData:
    if not as_text(value).strip():
        raise Untranslatable("its value is empty")
    return {"$contains": as_text(value)}


def _pattern(value: Any) -> CheckData:
    if problem := pattern_problem(as_text(value)):
        raise Untranslatable(problem.message)
    return {"$regex": as_text(value)}


def _word_count(value: Any) -> CheckData:
    bounds = value if isinstance(value, dict) else {"min": value, "max": value}
    low, high = str(bounds.get("min", 0)), str(bounds.get("max", ""))
    if not re.fullmatch(r"\d+,\d*", f"{low},{high}") or (low, high) == ("0", ""):
        raise Untranslatable("its value is not a count")
    return {"$regex": rf"^\s*(?:\S++\s*){{{low},{high}}}$"}


_MATCHERS: dict[str, Callable[[Any], Any]] = {
    "equals": as_text,
    "contains": _case_sensitive,
    "icontains": _ignoring_case,
    "contains-all": lambda value: {"$all": [*map(_case_sensitive, _items(value))]},
    "contains-any": lambda value: {"$one_of": [*map(_case_sensitive, _items(value))]},
    "icontains-all": lambda value: {"$all": [*map(_ignoring_case, _items(value))]},
    "icontains-any": lambda value: {"$one_of": [*map(_ignoring_case, _items(value))]},
    "starts-with": lambda value: _case_sensitive(value, "^"),
    "regex": _pattern,
    "word-count": _word_count,
    "length": lambda value: {"$len": value},
}


def _json(assertion: Assertion, context: AssertionContext) -> CheckData:
    name = assertion["type"].removeprefix("not-").replace("-", "_")
    check: CheckData = {"python": f"{JSON_CHECKS}:{name}"}
    if schema := assertion["value"]:
        try:
            schema = parse(schema, "schema.yaml").data if isinstance(schema, str) else schema
        except InputError:
            schema = None
        if not isinstance(schema, dict):
            raise Untranslatable("its value is not a JSON Schema")
        return check | {"args": {"schema": schema}}
    return check


def _valid_call(_: Assertion, context: AssertionContext) -> CheckData:
    """Return a check that any tool was called. A call executes only if it fits the schema."""
    if not context.tools:
        raise Untranslatable("the suite defines no tools")
    return any_of([{"call": name} for name in context.tools])


def _tool_set(assertion: Assertion, _: AssertionContext) -> CheckData:
    if assertion.get("threshold", 1) != 1:
        raise Untranslatable("a threshold under 1 has no equivalent")
    names = list(dict.fromkeys(_items(assertion["value"])))
    return {"calls": names, "others": names}


def _tool(step: Any) -> str:
    name = step.get("name") if isinstance(step, dict) else step
    if not isinstance(name, str) or not name or "pattern" in as_dict(step):
        raise Untranslatable("a tool must be named, and not by a pattern")
    return name


def _tool_used(assertion: Assertion, _: AssertionContext) -> CheckData:
    value = assertion["value"]
    if isinstance(value, dict) and value.keys() & {"min", "max"}:
        most = {"$lte": value["max"]} if "max" in value else {}
        return {"call": _tool(value), "times": {"$gte": value.get("min", 1)} | most}
    calls = [{"call": _tool(each)} for each in as_list(value)]
    return any_of(calls) if assertion["type"].startswith("not-") else _all_of(calls)


def _tool_sequence(assertion: Assertion, _: AssertionContext) -> CheckData:
    value = assertion["value"]
    steps = as_list(value.get("steps") if isinstance(value, dict) else value)
    if not steps:
        raise Untranslatable("its value is empty")
    check = {"calls": [*map(_tool, steps)], "ordered": True}
    return check | {"others": "none"} if as_dict(value).get("mode") == "exact" else check


def _tool_args(assertion: Assertion, _: AssertionContext) -> CheckData:
    value = as_dict(assertion["value"])
    args = unpack_json(value.get("args", value.get("arguments")))
    if value.keys() & {"defaults", "ignore"}:
        raise Untranslatable("defaults and ignore have no equivalent")
    return {
        "call": _tool(value),
        "args": {"$exact": args} if value.get("mode") == "exact" else args,
    }


def _at_most(measure: str, unit: int) -> Callable[[Assertion, AssertionContext], CheckData]:
    def check(assertion: Assertion, _: AssertionContext) -> CheckData:
        if type(assertion.get("threshold")) not in (int, float) or assertion["threshold"] > 1e15:
            raise Untranslatable("it has no threshold")
        return {"usage": {measure: {"$lte": assertion["threshold"] / unit}}}

    return check


def _finish_reason(assertion: Assertion, context: AssertionContext) -> CheckData:
    reason = str(assertion["value"]).lower()
    if reason == "tool_calls":
        return {"usage": {"calls": {"$gte": 1}}}
    if reason not in ("stop", "length"):
        raise Untranslatable("no ending is equivalent")
    stopped = {"all_of": [{"ending": "finished"}, {"usage": {"calls": 0}}]}
    return stopped if reason == "stop" else {"ending": "truncated"}


def _rubric(wording: str) -> Callable[[Assertion, AssertionContext], CheckData]:
    def check(assertion: Assertion, context: AssertionContext) -> CheckData:
        value = assertion["value"]
        value = value.get("goal", value) if isinstance(value, dict) else value
        criteria = [wording.format(as_text(each).strip()) for each in as_list(value) if each]
        sees_calls = context.tools or "trajectory" in assertion["type"]
        # The rubric decided tests in promptfoo. Uncalibrated, it would only advise here, which
        # would amount to dropping the check.
        return {
            "rubric": criteria[0] if len(criteria) == 1 else criteria,
            **({"over": "trajectory"} if sees_calls else {}),
            "trust_uncalibrated": True,
        }

    return check


_TRANSLATORS: dict[str, Callable[[Assertion, AssertionContext], CheckData]] = {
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
    "finish-reason": _finish_reason,
    **dict.fromkeys(("llm-rubric", "g-eval", "model-graded-closedqa"), _rubric("{}")),
    **dict.fromkeys(
        ("factuality", "model-graded-factuality"), _rubric("The reply agrees with this: {}")
    ),
}
KINDS = [*(kind for kind in _MATCHERS if kind != "length"), *_TRANSLATORS]
