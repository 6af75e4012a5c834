"""Evaluate checks against a trial, each through its kind."""

from collections.abc import Iterator
from dataclasses import replace

from gate.checks.context import CheckContext
from gate.checks.evaluation import Evaluation, all_hold, negated
from gate.checks.kind import kind_for
from gate.checks.kinds.calls import evaluate_paired, is_plain
from gate.errors import Unmeasured
from gate.records.checks import AllOfCheck, CallCheck, Check


def evaluate(check: Check, context: CheckContext) -> Evaluation:
    """Return whether one check holds, and why."""
    kind, context = kind_for(check), _in_turn_of(check, context)
    if kind.expensive and not (context.finished or context.forbidding):
        return Evaluation(None, "the trial did not finish")
    try:
        evaluation = kind.evaluate(check, context)
    except Unmeasured as error:
        return Evaluation(None, str(error))
    is_negated = kind.false_negates and getattr(check, check.kind) is False
    return negated(evaluation) if is_negated else evaluation


def evaluate_together(checks: list[Check], context: CheckContext) -> list[Evaluation]:
    """Evaluate checks that must all hold. No executed call satisfies two plain `call` checks."""
    wanted = list(_plain_calls(checks, context))
    try:
        paired = evaluate_paired(wanted) if wanted else []
    except Unmeasured as error:
        paired = [Evaluation(None, str(error))] * len(wanted)
    queue = iter(paired)
    return [_evaluate_with(check, context, queue) for check in checks]


def _in_turn_of(check: Check, context: CheckContext) -> CheckContext:
    return context if check.turn is None else replace(context, turn=check.turn)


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
