"""The result of evaluating a check, and three-valued logic over such results.

An unknown result never turns into a pass or a failure by being negated or combined.
"""

from collections.abc import Iterable
from typing import NamedTuple

from gate.checks.context import CheckContext
from gate.records.trace import ANY_TOOL, Span
from gate.syntax.wording import listed


class Evaluation(NamedTuple):
    """Whether a check holds (None if it could not be evaluated), and why."""

    holds: bool | None
    detail: str = ""
    """What happened, as reports show it."""
    span: Span | None = None
    """The step of the trace that reports point to."""
    conclusive: bool = False
    """The result would be the same if the trial had gone on, or had reported more calls."""
    attempted: bool = False
    """The check fails to hold only because the world rejected a call."""
    cost: float = 0
    """US dollars spent on evaluating it."""


def happened(detail: str, span: Span | None = None) -> Evaluation:
    """Return the evaluation of an event that took place, which nothing later can undo."""
    return Evaluation(True, detail, span, conclusive=True)


NO_REPLY = Evaluation(False, "the agent said nothing")


def unknown_if_unreported(
    evaluation: Evaluation, context: CheckContext, tools: Iterable[str] | None = None
) -> Evaluation:
    """Return `evaluation`, or unknown if unreported calls of `tools` (None: any) affect it."""
    unseen = context.trace.unseen_tools
    if ANY_TOOL in unseen and not evaluation.conclusive:
        return Evaluation(None, "the proxy could not read all of the agent's model traffic")
    unreported = unseen if tools is None else [tool for tool in tools if tool in unseen]
    if evaluation.conclusive or not unreported:
        return evaluation
    return Evaluation(
        None, f"the agent did not report its calls of {listed(dict.fromkeys(unreported))}"
    )


def negated(evaluation: Evaluation) -> Evaluation:
    if evaluation.holds is None:
        return evaluation
    return evaluation._replace(holds=not evaluation.holds, attempted=False)


def all_hold(evaluations: list[Evaluation]) -> Evaluation:
    result = _combined(evaluations, decisive=False)
    attempted = all(evaluation.holds or evaluation.attempted for evaluation in evaluations)
    return result._replace(attempted=attempted and result.holds is False)


def any_holds(evaluations: list[Evaluation]) -> Evaluation:
    result = _combined(evaluations, decisive=True)
    attempt = next((evaluation for evaluation in evaluations if evaluation.attempted), None)
    if attempt is None or result.holds:
        return result
    return result._replace(detail=attempt.detail, span=attempt.span, attempted=True)


def _combined(evaluations: list[Evaluation], decisive: bool) -> Evaluation:
    """Combine evaluations. One that equals `decisive` decides; else any unknown one does."""
    deciding = [evaluation for evaluation in evaluations if evaluation.holds is decisive]
    unknown = [evaluation for evaluation in evaluations if evaluation.holds is None]
    relevant = deciding or unknown or evaluations
    conclusive = [evaluation.conclusive for evaluation in relevant]
    return Evaluation(
        relevant[0].holds,
        listed(dict.fromkeys(evaluation.detail for evaluation in relevant), 3, "; "),
        next((evaluation.span for evaluation in relevant if evaluation.span), None),
        conclusive=any(conclusive) if deciding else all(conclusive),
        cost=sum(evaluation.cost for evaluation in evaluations),
    )
