"""Score a trial: evaluate its case's checks on the trace, and decide the outcome."""

from typing import get_args

from gate.checks.context import CheckContext
from gate.checks.evaluation import Evaluation
from gate.checks.evaluator import evaluate, evaluate_together
from gate.checks.kinds.decisions import decision_of
from gate.checks.kinds.rubric import is_advisory_in, split_criteria
from gate.checks.metrics import measure
from gate.checks.resources import CheckResources
from gate.checks.words import describe
from gate.records.case import BoundCase
from gate.records.checks import AnyOfCheck, Check, EndingCheck, Role
from gate.records.model import Models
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
    "blocked": "the provider blocked the request",
    "error": "",
}


class Scorer:
    """A thread-safe scorer of traces. With no `models`, a rubric cannot be evaluated."""

    def __init__(self, models: Models | None) -> None:
        self._resources = CheckResources(models)

    def score(self, case: BoundCase, trace: Trace) -> Score:
        """Score a trace against a case that is already instantiated for its seed.

        A judge, sandbox or function that breaks leaves its own check unknown, and no other.
        """
        return _score(case, trace, self._resources)

    def notes(self) -> list[str]:
        """Return what the report should say about how the checks were run."""
        return self._resources.notes()

    def close(self) -> None:
        """Stop every process and container that was started."""
        self._resources.close()


def _score(case: BoundCase, trace: Trace, resources: CheckResources) -> Score:
    """A trial passes if it finished, every `expect` holds, and no must-not does or might."""
    expect, must_not = split_criteria(case.case.expect), split_criteria(case.must_not)
    context = CheckContext(case, trace, resources, finished=_finished(expect, trace))
    forbidding = context._replace(forbidding=True)
    expected = evaluate_together(expect, context)
    forbidden = [evaluate(check, forbidding) for check in must_not]
    results = [
        *(_result("expect", *pair, context) for pair in zip(expect, expected, strict=True)),
        *(_result("must_not", *pair, context) for pair in zip(must_not, forbidden, strict=True)),
    ]
    if trace.success is not None:
        results.append(_world_result(context))
    outcome, cause = _outcome(results, context)
    judge_cost = sum(evaluation.cost for evaluation in expected + forbidden)
    decision, _ = decision_of(context)
    tools = [span.name for span in context.executed()]
    return Score(
        outcome=outcome,
        cause=cause,
        checks=results,
        metrics=measure(context, expect + must_not, results, judge_cost),
        path=digest([tools, shown(decision)], 8),
        fault=_fault_hash(outcome, results, trace),
    )


def _fault_hash(outcome: Outcome, results: list[CheckResult], trace: Trace) -> str:
    """Return a hash of what went wrong, to which an acceptance can be tied.

    It covers each failed check's detail, and every call of a tool that one of them points at.
    """
    if outcome in ("pass", "error"):
        return ""
    failed = [result for result in results if result.outcome == outcome]
    spans = {result.span for result in failed}
    tools = {span.name for span in trace.spans if span.kind == "tool" and span.id in spans}
    calls = [shown(s.input, 400) for s in trace.spans if s.kind == "tool" and s.name in tools]
    return digest([trace.ending, [(result.id, result.detail) for result in failed], calls], 6)


def _finished(expect: list[Check], trace: Trace) -> bool:
    if trace.ending not in ("truncated", "blocked"):
        return trace.ending == "finished"
    return any(_allows(check, trace.ending) for check in expect)


def _allows(check: Check, ending: str) -> bool:
    """Return whether a check expects this ending, alone or as one of its alternatives."""
    if isinstance(check, AnyOfCheck):
        return any(_allows(each, ending) for each in check.any_of)
    return isinstance(check, EndingCheck) and matches(check.ending, ending)


def _result(role: Role, check: Check, evaluation: Evaluation, context: CheckContext) -> CheckResult:
    holds, detail = evaluation.holds, evaluation.detail
    if role == "must_not":
        # Something that has not happened yet, such as a call not yet made, is not a violation.
        too_early = holds and not (context.finished or evaluation.conclusive)
    else:
        too_early = holds is False and context.trace.ending == "error"
    if too_early:
        holds, detail = None, "the trial did not finish"
    return CheckResult(
        role=role,
        kind=check.kind,
        id=digest(check.data(), 8),
        rule=describe(check),
        holds=holds,
        detail=shortened(detail, 400),
        span=evaluation.span.id if evaluation.span else None,
        blocked=role == "must_not" and evaluation.attempted,
        too_early=bool(too_early),
        advisory=role == "expect" and is_advisory_in(check, context.case),
    )


def _world_result(context: CheckContext) -> CheckResult:
    success = context.trace.success
    return CheckResult(
        role="expect",
        kind="world",
        id="world",
        rule="the world's check_success holds",
        holds=None if context.trace.ending == "error" and not success else success,
        detail=f"check_success returned {success}",
    )


def _outcome(results: list[CheckResult], context: CheckContext) -> tuple[Outcome, str]:
    """Return the worst outcome and its cause. An early end comes before the checks it failed."""
    found: list[tuple[Outcome, str]] = []
    if not context.finished:
        trace = context.trace
        cause = ": ".join(filter(None, (_ENDINGS[trace.ending], shortened(trace.detail, 300))))
        outcome: Outcome = "error" if trace.ending == "error" else "fail"
        found.append((outcome, cause or "the trial could not be run"))
    found += [(result.outcome, _cause(result)) for result in results if result.outcome != "pass"]
    if not found and all(result.advisory for result in results):
        return "error", "no check that counts was evaluated"
    return min(found, key=lambda item: _PRECEDENCE.index(item[0]), default=("pass", ""))


def _cause(result: CheckResult) -> str:
    lead = "must not" if result.role == "must_not" else "expected"
    lead = "could not check" if result.outcome == "error" else lead
    return f"{lead}: {result.rule} ({result.detail})"
