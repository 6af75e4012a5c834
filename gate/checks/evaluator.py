"""Evaluate checks against a trial, each through its kind."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

from gate.checks.context import CheckContext
from gate.checks.evaluation import Evaluation, all_hold, negated
from gate.checks.kind import kind_for
from gate.checks.kinds.calls import evaluate_paired, is_plain
from gate.errors import Unmeasured
from gate.records.checks import AllOfCheck, CallCheck, Check
from gate.syntax.matchers import UnreadableValue

_Assumed = Mapping[Hashable, Any]
_MOST_ASSUMPTIONS = 6


def evaluate(check: Check, context: CheckContext) -> Evaluation:
    """Return whether one check holds, and why."""
    kind, context = kind_for(check), _in_turn_of(check, context)
    if kind.expensive and not (context.finished or context.forbidding):
        return Evaluation(None, "the trial did not finish")
    is_negated = kind.false_negates and getattr(check, check.kind) is False
    context = context.reversed() if is_negated else context
    (evaluation,) = _however_read(
        lambda assumed: [kind.evaluate(check, context._replace(assumed=assumed))], 1, {}
    )
    return negated(evaluation) if is_negated else evaluation


def evaluate_together(checks: list[Check], context: CheckContext) -> list[Evaluation]:
    """Evaluate checks that must all hold. No executed call satisfies two plain `call` checks."""
    wanted = list(_plain_calls(checks, context))

    def pair(assumed: _Assumed) -> list[Evaluation]:
        return evaluate_paired([(c, inner._replace(assumed=assumed)) for c, inner in wanted])

    queue = iter(_however_read(pair, len(wanted), {}) if wanted else [])
    return [_evaluate_with(check, context, queue) for check in checks]


def _however_read(
    attempt: Callable[[_Assumed], list[Evaluation]], count: int, assumed: _Assumed
) -> list[Evaluation]:
    """Return the `count` evaluations of `attempt`, with each way of reading an unreadable value.

    An evaluation is unknown only if those ways disagree on it.
    """
    try:
        return attempt(assumed)
    except Unmeasured as error:
        unknown = Evaluation(None, str(error))
        if not isinstance(error, UnreadableValue) or len(assumed) >= _MOST_ASSUMPTIONS:
            return [unknown] * count
        ways = [_however_read(attempt, count, {**assumed, error.key: o}) for o in error.options]
    return [
        results[0]._replace(conclusive=all(result.conclusive for result in results))
        if len({(result.holds, result.attempted) for result in results}) == 1
        else unknown
        for results in zip(*ways, strict=True)
    ]


def _in_turn_of(check: Check, context: CheckContext) -> CheckContext:
    return context if check.turn is None else context._replace(turn=check.turn)


def _plain_calls(
    checks: list[Check], context: CheckContext
) -> Iterator[tuple[CallCheck, CheckContext]]:
    """Yield, in order, the plain `call` checks that must all hold."""
    for check in checks:
        if isinstance(check, AllOfCheck):
            yield from _plain_calls(check.all_of, _in_turn_of(check, context))
        elif isinstance(check, CallCheck) and is_plain(check):
            yield check, _in_turn_of(check, context)


def _evaluate_with(check: Check, context: CheckContext, paired: Iterator[Evaluation]) -> Evaluation:
    """Evaluate a check, taking the evaluation of each plain `call` in it from `paired`."""
    if isinstance(check, AllOfCheck):
        inner = _in_turn_of(check, context)
        return all_hold([_evaluate_with(part, inner, paired) for part in check.all_of])
    if isinstance(check, CallCheck) and is_plain(check):
        return next(paired)
    return evaluate(check, context)
