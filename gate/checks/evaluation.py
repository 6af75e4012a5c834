"""And, or and not over evaluations. What could not be evaluated never turns into a verdict."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from gate.checks.context import CheckContext
from gate.records.trace import Span
from gate.syntax.wording import listed


@dataclass(frozen=True, slots=True)
class Evaluation:
    """Whether a check holds (None: it could not be evaluated), and what happened."""

    holds: bool | None
    detail: str = ""
    span: Span | None = None
    conclusive: bool = False
    """Nothing that the trace lacks, had the trial gone on or reported more, could change it."""
    attempted: bool = False
    """It does not hold only because the world rejected a call."""
    cost: float = 0
    """US dollars spent on finding out."""


def happened(detail: str, span: Span | None = None) -> Evaluation:
    """The evaluation of an event that took place, which nothing later can undo."""
    return Evaluation(True, detail, span, conclusive=True)


NO_REPLY = Evaluation(False, "the agent said nothing")


def unknown_if_unreported(
    evaluation: Evaluation, context: CheckContext, tools: Iterable[str] | None = None
) -> Evaluation:
    """Return `evaluation`, or unknown if unreported calls of `tools` (None: any) affect it."""
    unseen = context.trace.unseen_tools
    hidden = unseen if tools is None else [tool for tool in tools if tool in unseen]
    if evaluation.conclusive or not hidden:
        return evaluation
    return Evaluation(
        None, f"the agent did not report its calls of {listed(dict.fromkeys(hidden))}"
    )


def negated(evaluation: Evaluation) -> Evaluation:
    if evaluation.holds is None:
        return evaluation
    return replace(evaluation, holds=not evaluation.holds, attempted=False)


def all_hold(evaluations: list[Evaluation]) -> Evaluation:
    result = _combined(evaluations, decisive=False)
    attempted = all(evaluation.holds or evaluation.attempted for evaluation in evaluations)
    return replace(result, attempted=attempted and result.holds is False)


def any_holds(evaluations: list[Evaluation]) -> Evaluation:
    result = _combined(evaluations, decisive=True)
    attempt = next((evaluation for evaluation in evaluations if evaluation.attempted), None)
    if attempt is None or result.holds:
        return result
    return replace(result, detail=attempt.detail, span=attempt.span, attempted=True)


def _combined(evaluations: list[Evaluation], decisive: bool) -> Evaluation:
    """One evaluation of `decisive` decides; failing that, one unknown leaves the whole unknown."""
    deciding = [evaluation for evaluation in evaluations if evaluation.holds is decisive]
    unknown = [evaluation for evaluation in evaluations if evaluation.holds is None]
    grounds = deciding or unknown or evaluations
    conclusive = [evaluation.conclusive for evaluation in grounds]
    return Evaluation(
        grounds[0].holds,
        listed(dict.fromkeys(evaluation.detail for evaluation in grounds), 3, "; "),
        next((evaluation.span for evaluation in grounds if evaluation.span), None),
        conclusive=any(conclusive) if deciding else all(conclusive),
        cost=sum(evaluation.cost for evaluation in evaluations),
    )
