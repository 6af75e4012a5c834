"""From a trace to the outcome of its trial."""

from dataclasses import replace
from typing import get_args

from gate.checks.judged import one_by_one, only_advises
from gate.checks.metrics import measure
from gate.checks.outcomes import decision_of
from gate.checks.reading import Readers
from gate.checks.scene import Reading, Scene
from gate.checks.words import describe
from gate.records.case import BoundCase
from gate.records.checks import Check, EndingCheck, Role
from gate.records.trace import Trace
from gate.records.trial import CheckResult, Outcome, Score
from gate.syntax.matchers import matches
from gate.syntax.trees import digest
from gate.syntax.wording import shortened, shown

_PRECEDENCE: tuple[Outcome, ...] = get_args(Outcome)
_ENDINGS = {
    "crashed": "the agent crashed",
    "timeout": "the agent timed out",
    "limit": "the agent hit a limit",
    "truncated": "the reply was cut off",
    "error": "the trial could not be run",
}


def score(case: BoundCase, trace: Trace, readers: Readers) -> Score:
    """A trial passes if it finished, every `expect` holds, and no must-not does or might."""
    expect, must_not = one_by_one(case.case.expect), one_by_one(case.must_not)
    scene = Scene(case, trace, finished=_finished(expect, trace))
    forbidding = replace(scene, forbidding=True)
    expected = readers.read_together(expect, scene)
    forbidden = [readers.read(check, forbidding) for check in must_not]
    results = [
        *(_result("expect", *pair, scene) for pair in zip(expect, expected, strict=True)),
        *(_result("must_not", *pair, scene) for pair in zip(must_not, forbidden, strict=True)),
    ]
    if trace.success is not None:
        results.append(_judgment_of_world(scene))
    outcome, cause = _outcome(results, scene)
    judge_cost = sum(reading.cost for reading in expected + forbidden)
    decision, _ = decision_of(scene)
    tools = [span.name for span in scene.executed()]
    return Score(
        outcome=outcome,
        cause=cause,
        checks=results,
        metrics=measure(scene, expect + must_not, results, judge_cost),
        path=digest([tools, shown(decision)], 8),
    )


def _finished(expect: list[Check], trace: Trace) -> bool:
    if trace.ending != "truncated":
        return trace.ending == "finished"
    return any(isinstance(c, EndingCheck) and matches(c.ending, "truncated") for c in expect)


def _result(role: Role, check: Check, reading: Reading, scene: Scene) -> CheckResult:
    holds, detail = reading.holds, reading.detail
    if role == "must_not":
        # What is merely undone so far, such as a call not yet made, is no violation.
        too_early = holds and not (scene.finished or reading.settled)
    else:
        too_early = holds is False and scene.trace.ending == "error"
    if too_early:
        holds, detail = None, "the trial did not finish"
    return CheckResult(
        role=role,
        kind=check.kind,
        id=digest(check.data(), 8),
        rule=describe(check),
        holds=holds,
        detail=shortened(detail, 400),
        span=reading.span.id if reading.span else None,
        blocked=role == "must_not" and reading.attempted,
        advisory=role == "expect" and only_advises(check, scene.case),
    )


def _judgment_of_world(scene: Scene) -> CheckResult:
    success = scene.trace.success
    return CheckResult(
        role="expect",
        kind="world",
        id="world",
        rule="the world's check_success holds",
        holds=None if scene.trace.ending == "error" and not success else success,
        detail=f"check_success returned {success}",
    )


def _outcome(results: list[CheckResult], scene: Scene) -> tuple[Outcome, str]:
    """The worst that happened, and its cause. An early end explains what it left unmet."""
    found: list[tuple[Outcome, str]] = []
    if not scene.finished:
        trace = scene.trace
        cause = ": ".join(filter(None, (_ENDINGS[trace.ending], shortened(trace.detail, 300))))
        found.append(("error" if trace.ending == "error" else "fail", cause))
    found += [(result.outcome, _cause(result)) for result in results if result.outcome != "pass"]
    if not found and all(result.advisory for result in results):
        return "error", "no check that counts was evaluated"
    return min(found, key=lambda item: _PRECEDENCE.index(item[0]), default=("pass", ""))


def _cause(result: CheckResult) -> str:
    lead = "must not" if result.role == "must_not" else "expected"
    lead = "could not check" if result.outcome == "error" else lead
    return f"{lead}: {result.rule} ({result.detail})"
