"""Checks on the way that the agent went: `recovered`, `looped`, `route` and `usage`."""

from gate.checks.calls import unless_unseen
from gate.checks.logic import every
from gate.checks.scene import Reading, Scene, happened
from gate.checks.words import call_words
from gate.records.checks import LoopedCheck, RecoveredCheck, RouteCheck, UsageCheck
from gate.records.trace import Span
from gate.syntax.matchers import matches
from gate.syntax.wording import listed, shortened

_LOOP_ROUNDS = 3
_LONGEST_CYCLE = 6


def recoveries(calls: list[Span]) -> list[tuple[Span, Span]]:
    """Each failed call, with the next call of the same tool that executed."""
    waiting: dict[str, list[Span]] = {}
    pairs: list[tuple[Span, Span]] = []
    for span in calls:
        if span.error is not None:
            waiting.setdefault(span.name, []).append(span)
        else:
            pairs += [(failed, span) for failed in waiting.pop(span.name, [])]
    return pairs


def read_recovered(check: RecoveredCheck, scene: Scene) -> Reading:
    tools = [check.recovered] if isinstance(check.recovered, str) else None
    calls = [span for span in scene.spans("tool") if tools is None or span.name in tools]
    if pairs := recoveries(calls):
        return happened(f"{call_words(pairs[0][1])} executed after an error", pairs[0][1])
    failed = next((span for span in calls if span.error is not None), None)
    if failed is None:
        return unless_unseen(Reading(False, "there was no error to recover from"), scene, tools)
    detail = f"{failed.name} failed ({shortened(failed.error or '', 80)}) and never executed after"
    return unless_unseen(Reading(False, detail, failed), scene, tools)


def read_looped(check: LoopedCheck, scene: Scene) -> Reading:
    calls = scene.spans("tool")
    # A new message from the user is a new reason to call, and so is a new result.
    marks = [(span.turn, span.name, span.input, span.error, span.output) for span in calls]
    for end in range(_LOOP_ROUNDS, len(calls) + 1):
        for size in range(1, min(_LONGEST_CYCLE, end // _LOOP_ROUNDS) + 1):
            if marks[end - size * _LOOP_ROUNDS : end] == marks[end - size : end] * _LOOP_ROUNDS:
                cycle = listed(map(call_words, calls[end - size : end]), 3, " → ")
                detail = f"{cycle} {_LOOP_ROUNDS} times running, with the same result"
                return happened(detail, calls[end - 1])
    return unless_unseen(Reading(False, "the agent did not loop"), scene)


def read_route(check: RouteCheck, scene: Scene) -> Reading:
    spans = scene.spans("model", "tool", "retrieval", "step", "person")
    stops = [span for span in spans if span.error is None]
    reached, last = 0, None
    for span in stops:
        if reached < len(check.route) and any(
            matches(check.route[reached], word) for word in (span.name, span.kind)
        ):
            reached, last = reached + 1, span
    detail = f"the route was {listed((span.name for span in stops), 12, ' → ') or 'empty'}"
    if reached == len(check.route):
        return happened(detail, last)
    unseen = scene.trace.unseen_tools
    named = [t for t in unseen if any(matches(s, t) or s == "tool" for s in check.route)]
    return unless_unseen(Reading(False, detail), scene, named)


def agent_spans(scene: Scene) -> list[Span]:
    """The spans that report what the agent itself used. A played user's usage is not its own."""
    spans = scene.spans("model", "tool", "retrieval", "reply", "step", "person")
    return [span for span in spans if span.usage]


def used(scene: Scene) -> dict[str, float | None]:
    """Every measure of `usage`. None is unknown."""
    usages = [span.usage for span in agent_spans(scene) if span.usage]
    models = [span for span in scene.spans("model") if span.error is None]
    known = bool(usages) and all(span.usage for span in models)
    costs = [usage.cost for usage in usages]
    steps = len(models) or len(scene.spans("step"))
    return {
        "turns": max(steps, sum(span.name == "reply" for span in scene.said())),
        "calls": len(scene.spans("tool")),
        "tokens": sum(u.input_tokens + u.output_tokens for u in usages) if known else None,
        "cost": sum(cost or 0 for cost in costs) if known and None not in costs else None,
        "seconds": _seconds(scene),
    }


def _seconds(scene: Scene) -> float:
    if scene.turn in (None, "any"):
        return scene.trace.seconds
    spans = scene.spans("user", "model", "tool", "retrieval", "reply", "step", "person")
    ends = [span.start + span.seconds for span in spans]
    return max(ends) - min(ends) if ends else 0


def read_usage(check: UsageCheck, scene: Scene) -> Reading:
    amounts = used(scene)
    reasons = {"tokens": "the agent reported no tokens", "cost": "the model is unpriced"}
    readings = []
    for measure, matcher in check.usage.items():
        amount = amounts[measure]
        if amount is None:
            readings.append(
                Reading(None, reasons["tokens" if amounts["tokens"] is None else measure])
            )
            continue
        holds = matches(matcher, amount)
        # Amounts only grow, so a verdict stands if it is the same for any larger one.
        settled = all(matches(matcher, amount + more) == holds for more in (1, 2, 1e3, 1e15))
        reading = Reading(
            holds, f"{measure}: {round(amount, 6 if amount < 1 else 2)}", None, settled
        )
        readings.append(unless_unseen(reading, scene) if measure == "calls" else reading)
    return every(readings)
