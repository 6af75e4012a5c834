"""Checks on how the agent worked: `recovered`, `looped`, `route` and `usage`."""

from gate.checks.context import CheckContext, ValidationContext
from gate.checks.evaluation import Evaluation, all_hold, happened, unknown_if_unreported
from gate.checks.kind import CheckKind
from gate.checks.validation import (
    COUNT_SCHEMA,
    never_matches,
    under,
    validate_matcher,
    validate_tool,
)
from gate.checks.words import call_words, never_if_false, wanted, wanted_value
from gate.records.case import BoundCase
from gate.records.checks import LoopedCheck, RecoveredCheck, RouteCheck, UsageCheck
from gate.records.trace import Span
from gate.syntax.located import PathProblems
from gate.syntax.matchers import is_number, matches
from gate.syntax.wording import listed, shortened

_LOOP_ROUNDS = 3
_LONGEST_CYCLE = 6


def recoveries(calls: list[Span]) -> list[tuple[Span, Span]]:
    """Pair each failed call with the next call of the same tool that executed."""
    waiting: dict[str, list[Span]] = {}
    pairs: list[tuple[Span, Span]] = []
    for span in calls:
        if span.error is not None:
            waiting.setdefault(span.name, []).append(span)
        else:
            pairs += [(failed, span) for failed in waiting.pop(span.name, [])]
    return pairs


def _evaluate_recovered(check: RecoveredCheck, context: CheckContext) -> Evaluation:
    tools = [check.recovered] if isinstance(check.recovered, str) else None
    calls = [span for span in context.spans("tool") if tools is None or span.name in tools]
    if pairs := recoveries(calls):
        return happened(f"{call_words(pairs[0][1])} executed after an error", pairs[0][1])
    failed = next((span for span in calls if span.error is not None), None)
    if failed is None:
        return unknown_if_unreported(
            Evaluation(False, "there was no error to recover from"), context, tools
        )
    detail = f"{failed.name} failed ({shortened(failed.error or '', 80)}) and never executed after"
    return unknown_if_unreported(Evaluation(False, detail, failed), context, tools)


def _validate_recovered(check: RecoveredCheck, context: ValidationContext) -> PathProblems:
    if isinstance(check.recovered, str):
        yield from (
            (("recovered",), problem) for problem in validate_tool(check.recovered, context)
        )


def _describe_recovered(check: RecoveredCheck) -> str:
    tool = check.recovered if isinstance(check.recovered, str) else "a tool"
    return never_if_false(check.recovered, f"recover from an error of {tool}")


RECOVERED = CheckKind(
    record=RecoveredCheck,
    evaluate=_evaluate_recovered,
    describe=_describe_recovered,
    validate=_validate_recovered,
    tools=lambda check, _: [check.recovered] if isinstance(check.recovered, str) else [],
    false_negates=True,
)


def _evaluate_looped(check: LoopedCheck, context: CheckContext) -> Evaluation:
    calls = context.spans("tool")
    # A repeated call is not a loop if the user has spoken since, or if its result differs.
    signatures = [(span.turn, span.name, span.input, span.error, span.output) for span in calls]
    for end in range(_LOOP_ROUNDS, len(calls) + 1):
        for size in range(1, min(_LONGEST_CYCLE, end // _LOOP_ROUNDS) + 1):
            if (
                signatures[end - size * _LOOP_ROUNDS : end]
                == signatures[end - size : end] * _LOOP_ROUNDS
            ):
                cycle = listed(map(call_words, calls[end - size : end]), 3, " → ")
                detail = f"{cycle} {_LOOP_ROUNDS} times running, with the same result"
                return happened(detail, calls[end - 1])
    return unknown_if_unreported(Evaluation(False, "the agent did not loop"), context)


LOOPED = CheckKind(
    record=LoopedCheck,
    evaluate=_evaluate_looped,
    describe=lambda check: never_if_false(check.looped, "loop"),
    false_negates=True,
)


def _evaluate_route(check: RouteCheck, context: CheckContext) -> Evaluation:
    spans = context.spans("model", "tool", "retrieval", "step", "person")
    stops = [span for span in spans if span.error is None]
    reached, last = 0, None
    for span in stops:
        if reached < len(check.route) and any(
            context.matching.matches(check.route[reached], word) for word in (span.name, span.kind)
        ):
            reached, last = reached + 1, span
    detail = f"the route was {listed((span.name for span in stops), 12, ' → ') or 'empty'}"
    if reached == len(check.route):
        return happened(detail, last)
    unseen = context.trace.unseen_tools
    named = [
        t for t in unseen if any(context.matching.matches(s, t) or s == "tool" for s in check.route)
    ]
    return unknown_if_unreported(Evaluation(False, detail), context, named)


def _validate_route(check: RouteCheck, context: ValidationContext) -> PathProblems:
    for index, stop in enumerate(check.route):
        yield from under(("route", index), validate_matcher(stop, {"type": "string"}, "a stop"))


def _describe_route(check: RouteCheck) -> str:
    return "route " + " → ".join(wanted_value(stop).strip('"') for stop in check.route)


def _goes_beyond_tools(check: RouteCheck, case: BoundCase) -> bool:
    tools = [*case.world.tools, *case.config.agent.own_tools, "tool"]
    return any(stop not in tools for stop in check.route)


ROUTE = CheckKind(
    record=RouteCheck,
    evaluate=_evaluate_route,
    describe=_describe_route,
    validate=_validate_route,
    needs_real_agent=_goes_beyond_tools,
)


def agent_spans(context: CheckContext) -> list[Span]:
    """Return the spans that report the agent's own usage, without that of a simulated user."""
    spans = context.spans("model", "tool", "retrieval", "reply", "step", "person")
    return [span for span in spans if span.usage]


def used(context: CheckContext) -> dict[str, float | None]:
    """Return the amount of each measure in `usage`, or None where it is unknown."""
    usages = [span.usage for span in agent_spans(context) if span.usage]
    models = [span for span in context.spans("model") if span.error is None]
    known = bool(usages) and all(span.usage for span in models)
    costs = [usage.cost for usage in usages]
    steps = len(models) or len(context.spans("step"))
    return {
        "turns": max(steps, sum(span.name == "reply" for span in context.said())),
        "calls": len(context.spans("tool")),
        "tokens": sum(u.input_tokens + u.output_tokens for u in usages) if known else None,
        "cost": sum(cost or 0 for cost in costs) if known and None not in costs else None,
        "seconds": _seconds(context),
    }


def _seconds(context: CheckContext) -> float:
    if context.turn in (None, "any"):
        return context.trace.seconds
    spans = context.spans("user", "model", "tool", "retrieval", "reply", "step", "person")
    ends = [span.start + span.seconds for span in spans]
    return max(ends) - min(ends) if ends else 0


def _evaluate_usage(check: UsageCheck, context: CheckContext) -> Evaluation:
    amounts = used(context)
    reasons = {"tokens": "the agent reported no tokens", "cost": "the model is unpriced"}
    evaluations = []
    for measure, matcher in check.usage.items():
        amount = amounts[measure]
        if amount is None:
            evaluations.append(
                Evaluation(None, reasons["tokens" if amounts["tokens"] is None else measure])
            )
            continue
        holds = matches(matcher, amount)
        # Amounts only grow, so a result is conclusive if any larger amount gives the same one.
        conclusive = all(matches(matcher, amount + more) == holds for more in (1, 2, 1e3, 1e15))
        evaluation = Evaluation(
            holds, f"{measure}: {round(amount, 6 if amount < 1 else 2)}", None, conclusive
        )
        evaluations.append(
            unknown_if_unreported(evaluation, context) if measure == "calls" else evaluation
        )
    return all_hold(evaluations)


def _validate_usage(check: UsageCheck, context: ValidationContext) -> PathProblems:
    for measure, matcher in check.usage.items():
        if measure in ("tokens", "cost", "seconds") and is_number(matcher) and matcher:
            advice = f"for a limit, expect {{$lte: {matcher}}}"
            yield (
                ("usage", measure),
                never_matches(f"{measure} would have to be exactly this", advice),
            )
        yield from under(("usage", measure), validate_matcher(matcher, COUNT_SCHEMA, measure))


USAGE = CheckKind(
    record=UsageCheck,
    evaluate=_evaluate_usage,
    describe=lambda check: wanted(check.usage),
    validate=_validate_usage,
    needs_real_agent=lambda check, case: bool(check.usage.keys() - {"calls"}),
)
