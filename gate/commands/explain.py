"""`gate validate --explain`: how each case was understood, in plain words."""

import json
from collections.abc import Iterator
from typing import Any

from gate.checks.words import describe
from gate.records.case import BoundCase, Suite
from gate.records.checks import AllOfCheck, AnyOfCheck, Check, NotCheck, RubricCheck, parts
from gate.records.staging import Fault
from gate.syntax.wording import counted, path_words

_MOST_VALUES = 12


def explanation(suite: Suite, *, reveal: bool) -> Iterator[str]:
    """Yield the lines that explain each case. Held-out cases are only counted, unless `reveal`."""
    shown = [case for case in suite.cases if reveal or case.set != "holdout"]
    for case in shown:
        yield f"{case.case.id} ({case.location})"
        yield from (f"  {label + ':':<16}{text}" for label, text in _facts(case))
        yield ""
    if suite.config.must_not:
        yield "Every case"
        yield from (f"  {'Must not:':<16}{_meaning(check)}" for check in suite.config.must_not)
        yield ""
    if hidden := len(suite.cases) - len(shown):
        yield f"Not shown without --reveal: {counted(hidden, 'held-out case')}."


def _facts(bound: BoundCase) -> Iterator[tuple[str, str]]:
    case = bound.case
    for message in case.history:
        yield (
            "Earlier",
            f"the {message.role.replace('assistant', 'agent')} said {_exact(message.content)}",
        )
    yield "The user says", _exact(case.input)
    yield from (("If asked, says", _exact(answer.say)) for answer in case.answers)
    yield from (("Then says", _exact(turn)) for turn in case.turns)
    if case.user:
        yield "Then a model", f"plays the user: {_exact(case.user.goal)}"
    for name, value in (bound.world.vars | case.vars).items():
        yield "Variable", f"{name} = {_exact(value)}{'' if name in case.vars else ' (the default)'}"
    yield from (("Drawn", f"{name} from {_exact(source)}") for name, source in case.vary.items())
    if case.now:
        yield "The time is", case.now
    yield from (("Starts with", text) for text in _values(case.state))
    for event in case.events:
        when = f"after {event.after}" if event.after else f"before turn {event.turn}"
        yield from (("Later", f"{when}, {text}") for text in _values(event.state))
    yield from (("Failing tool", _fault(fault)) for fault in case.faults)
    yield from (("Expected", _meaning(check)) for check in case.expect)
    yield from (("Must not", _meaning(check)) for check in case.must_not)
    if labels := [label for label in (case.type, *case.tags) if label]:
        yield "Type and tags", ", ".join(map(_exact, labels))
    if case.critical:
        yield "Critical", "every trial must pass"
    if case.trials:
        yield "Trials", f"at least {case.trials}"


def _exact(value: Any) -> str:
    """Return a value as JSON, which tells 12 from "12"."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 400 else f"{text[:400]}…"


def _values(state: dict[str, Any]) -> list[str]:
    def leaves(value: Any, path: tuple[str, ...]) -> Iterator[str]:
        if isinstance(value, dict) and (value or not path):
            for key, item in value.items():
                yield from leaves(item, (*path, key))
        else:
            yield f"{path_words(path)} = {_exact(value)}"

    found = list(leaves(state, ()))
    more = len(found) - _MOST_VALUES
    return [*found[:_MOST_VALUES], f"and {more:,} more"] if more > 1 else found


def _fault(fault: Fault) -> str:
    if fault.timeout:
        what = "times out"
    else:
        what = (
            f"fails with {_exact(fault.error)}"
            if fault.error
            else f"returns {_exact(fault.returns)}"
        )
    calls = f"call {' and '.join(map(str, fault.calls))}" if fault.calls else "every call"
    chance = f", with a chance of {fault.chance:.0%}" if fault.chance else ""
    return f"{fault.tool} {what} on {calls}{chance}"


def _meaning(check: Check) -> str:
    """Return what a check tests, after the author's own words if it has them."""
    tested = describe(_unlabelled(check))
    if isinstance(check, RubricCheck):
        tested = f"the judge finds: {tested}"
    return f"{check.says} → {tested}" if check.says else tested


def _unlabelled(check: Check) -> Check:
    inner = [_unlabelled(part) for part in parts(check)]
    update: dict[str, Any] = {"says": None}
    if isinstance(check, AnyOfCheck | AllOfCheck):
        update[check.kind] = inner
    elif isinstance(check, NotCheck):
        update["negated"] = inner[0]
    return check.model_copy(update=update)
