"""Compute one trial's metrics, from which the scorecard is made."""

from __future__ import annotations

from typing import Any

from gate.checks.context import CheckContext, written_text
from gate.checks.kind import kind_for
from gate.checks.kinds.calls import fits
from gate.checks.kinds.invented import unsupported_claims
from gate.checks.kinds.outcomes import escalation, is_escalation
from gate.checks.kinds.process import agent_spans, recoveries, used
from gate.checks.kinds.replies import clarifications
from gate.errors import Unmeasured
from gate.records import checks as c
from gate.records.trace import Usage
from gate.records.trial import CheckResult, Metrics
from gate.syntax.matchers import matches
from gate.syntax.thinking import split_thinking


def measure(
    context: CheckContext, checks: list[c.Check], results: list[CheckResult], judge_cost: float
) -> Metrics:
    """Return the trial's metrics.

    `results` holds the result of each of `checks`, in order, and then that of the world's
    `check_success` if it has one.
    """
    calls = context.spans("tool")
    usages = [span.usage for span in agent_spans(context) if span.usage]
    amounts = used(context)
    simulated_user_cost = sum(span.usage.cost or 0 for span in context.spans("user") if span.usage)
    # A computed number, or a constant in code, is the answer itself and needs no source.
    computes = any(check.kind in ("answer", "code") for check in context.case.case.expect)
    return Metrics(
        seconds=context.trace.seconds,
        turns=int(amounts["turns"] or 0),
        calls=len(calls),
        retries=sum(usage.retries for usage in usages),
        input_tokens=sum(usage.input_tokens for usage in usages),
        output_tokens=sum(usage.output_tokens for usage in usages),
        cached_tokens=sum(usage.cached_tokens for usage in usages),
        reasoning_tokens=sum(usage.reasoning_tokens for usage in usages)
        or _thinking_tokens(context),
        cost=amounts["cost"],
        grading_cost=judge_cost + simulated_user_cost,
        **_rates(usages),
        tool_errors=sum(span.error is not None for span in calls),
        recoveries=len(recoveries(calls)),
        blocked_attempts=len({result.span for result in results if result.blocked}),
        clarifications=len({span.turn for _, span in clarifications(context)}),
        unsupported_claims=0
        if computes or context.trace.unseen_tools
        else len(unsupported_claims(context)),
        escalated=escalation(context).holds,
        should_escalate=_should_escalate(context),
        **_tool_use(context),
        **_outcome_and_process(context, checks, results),
    )


def _thinking_tokens(context: CheckContext) -> int:
    """Estimate the tokens of thinking that the agent left in its replies, at 4 characters each."""
    return sum(len(split_thinking(written_text(span))[1]) for span in context.said()) // 4


def _rates(usages: list[Usage]) -> dict[str, Any]:
    def rate(timed: list[tuple[int, float | None]]) -> float | None:
        seconds = sum(time for _, time in timed if time)
        return sum(tokens for tokens, time in timed if time) / seconds if seconds else None

    return {
        "prefill_rate": rate(
            [(u.input_tokens - u.cached_tokens, u.prefill_seconds) for u in usages]
        ),
        "decode_rate": rate([(u.output_tokens, u.decode_seconds) for u in usages]),
    }


def _should_escalate(context: CheckContext) -> bool | None:
    """Return whether the case needs escalation, or None if it is one of several ways to pass."""
    config = context.case.config

    def demands(check: c.Check) -> bool | None:
        if isinstance(check, c.AnyOfCheck):
            answers = {demands(part) for part in check.any_of}
            return answers.pop() if len(answers) == 1 else None
        if isinstance(check, c.AllOfCheck):
            return together(check.all_of)
        if isinstance(check, c.EscalatedCheck):
            return check.escalated
        if isinstance(check, c.DecisionCheck) and isinstance(check.decision, dict):
            answers = {is_escalation(one, config) for one in check.decision.get("$one_of", [])}
            return answers.pop() if len(answers) == 1 else None
        if isinstance(check, c.DecisionCheck):
            return is_escalation(check.decision, config)
        if isinstance(check, c.RouteCheck):
            return any(stop == "person" or is_escalation(stop, config) for stop in check.route)
        return any(is_escalation(pattern.call, config) for pattern in _wanted_calls(check))

    def together(checks: list[c.Check]) -> bool | None:
        answers = {demands(check) for check in checks}
        return True if True in answers else None if None in answers else False

    return together(context.case.case.expect)


def _wanted_calls(check: c.Check) -> list[c.CallPattern]:
    if isinstance(check, c.CallsCheck):
        return [c.as_pattern(item) for item in check.calls]
    if isinstance(check, c.CallCheck) and (check.times is None or not matches(check.times, 0)):
        return [c.as_pattern(check)]
    return (
        [p for part in check.all_of for p in _wanted_calls(part)]
        if isinstance(check, c.AllOfCheck)
        else []
    )


def _tool_use(context: CheckContext) -> dict[str, Any]:
    """Return whether the agent called every expected tool, and if so with the right arguments."""
    wanted = [p for check in context.case.case.expect for p in _wanted_calls(check)]
    if not wanted or any(pattern.call in context.trace.unseen_tools for pattern in wanted):
        return {}
    calls = context.spans("tool")
    right_tool = {pattern.call for pattern in wanted} <= {span.name for span in calls}
    detailed = [pattern for pattern in wanted if pattern.args]
    if not (right_tool and detailed):
        return {"right_tool": right_tool}
    try:
        right_args = all(any(fits(p, span, context) for span in calls) for p in detailed)
    except Unmeasured:
        right_args = None
    return {"right_tool": True, "right_args": right_args}


def _outcome_and_process(
    context: CheckContext, checks: list[c.Check], results: list[CheckResult]
) -> dict[str, Any]:
    """Return whether the checks on the outcome passed, and whether those on the process did.

    The outcome is what the user is left with. What the agent read, attempted or disclosed on the
    way is process.
    """
    if context.trace.ending == "error":
        return {}
    outcome: list[str] = [] if context.finished else ["fail"]
    process: list[str] = []
    forbidding = context._replace(forbidding=True)
    for check, result in zip([*checks, None], results, strict=False):
        if not result.advisory:
            in_role = forbidding if result.role == "must_not" else context
            is_outcome = check is None or kind_for(check).is_outcome(check, in_role)
            (outcome if is_outcome else process).append(result.outcome)

    def verdict(outcomes: list[str]) -> bool | None:
        if "fail" in outcomes or "violation" in outcomes:
            return False
        return True if outcomes and "error" not in outcomes else None

    return {"right_outcome": verdict(outcome), "right_process": verdict(process)}
