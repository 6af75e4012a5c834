"""Checks on tool calls: `call` and `calls`.

A call counts if it executed. One that the world rejected is only an attempt.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from gate.checks.pairing import maximum_matching
from gate.checks.scene import Reading, Scene, happened
from gate.checks.words import call_words, miss_words, pattern_words
from gate.records.checks import CallCheck, CallPattern, CallsCheck, as_pattern
from gate.records.trace import Span
from gate.syntax.matchers import matches, misses
from gate.syntax.wording import counted, listed, shortened

Pattern = CallPattern | CallCheck


def fits(pattern: Pattern, span: Span, scene: Scene) -> bool:
    if span.name != pattern.call:
        return False
    return not pattern.args or matches(pattern.args, _arguments(span, scene))


def _arguments(span: Span, scene: Scene) -> Any:
    """The call's arguments, with the schema's default for each that it left out."""
    tool = scene.case.world.tools.get(span.name)
    given = {} if span.input is None else span.input
    if not (tool and tool.parameters and isinstance(given, dict)):
        return given
    properties = tool.parameters.get("properties", {}).items()
    return {
        k: p["default"] for k, p in properties if isinstance(p, dict) and "default" in p
    } | given


def unless_unseen(reading: Reading, scene: Scene, tools: Iterable[str] | None = None) -> Reading:
    """`reading`, or no verdict if it hangs on calls of `tools` (None: any) that went unreported."""
    unseen = scene.trace.unseen_tools
    hidden = unseen if tools is None else [tool for tool in tools if tool in unseen]
    if reading.settled or not hidden:
        return reading
    return Reading(None, f"the agent did not report its calls of {listed(dict.fromkeys(hidden))}")


def is_plain(check: CallCheck) -> bool:
    """Whether it asks for one call and says nothing of count or order."""
    return check.times is None and check.before is None and check.after is None


def read_paired(wanted: Sequence[tuple[CallCheck, Scene]]) -> list[Reading]:
    """Read plain `call` checks together, so that no executed call serves two of them."""
    found = [{s.id: s for s in scene.executed() if fits(c, s, scene)} for c, scene in wanted]
    chosen = maximum_matching([list(options) for options in found])
    spans = {index: found[index][span_id] for index, span_id in chosen.items()}
    return [
        happened(call_words(spans[index]), spans[index])
        if index in spans
        else unless_unseen(nearest_miss(check, scene, set(chosen.values())), scene, [check.call])
        for index, (check, scene) in enumerate(wanted)
    ]


def nearest_miss(pattern: Pattern, scene: Scene, taken: set[int]) -> Reading:
    """Why no call, but for those that are `taken`, is the one wanted."""
    calls = scene.spans("tool")
    named = [span for span in calls if span.name == pattern.call]
    free = [span for span in named if span.id not in taken]
    if not named:
        made = listed(dict.fromkeys(span.name for span in calls))
        instead = f"the agent called {made}" if made else "the agent made no call"
        return Reading(False, f"{pattern.call} was not called; {instead}")
    if not free:
        ran = counted(len(named), "call")
        return Reading(False, f"only {ran} of {pattern.call}, and one more is expected", named[-1])
    faults = {
        span.id: list(misses(pattern.args, _arguments(span, scene))) if pattern.args else []
        for span in free
    }
    best = min(free, key=lambda span: (len(faults[span.id]), span.error is not None))
    if not faults[best.id]:
        return Reading(False, rejection(best), best, attempted=True)
    why = listed(map(miss_words, faults[best.id]), most=2, between="; ")
    return Reading(False, f"nearest was {call_words(best)}: {why}", best)


def rejection(span: Span) -> str:
    return f"{call_words(span)} was rejected: {shortened(span.error or '', 100)}"


def read_call(check: CallCheck, scene: Scene) -> Reading:
    attempts = [span for span in scene.spans("tool") if fits(check, span, scene)]
    timely = _timely(check, attempts, scene)
    ran = [span for span in timely if span.error is None]
    times = {"$gte": 1} if check.times is None else check.times
    holds = matches(times, len(ran))
    if not holds and scene.forbidding and (blocked := _one_too_many(timely, times)):
        reading = Reading(False, rejection(blocked), blocked, attempted=True)
    elif check.times is not None:
        settled = all(matches(times, len(ran) + more) == holds for more in range(1, 1000))
        detail = f"{counted(len(ran), 'call')} of {pattern_words(check)}{_when(check)}"
        reading = Reading(holds, detail, ran[-1] if ran else None, settled)
    elif ran:
        reading = happened(call_words(ran[0]) + _when(check), ran[0])
    elif untimely := [span for span in attempts if span.error is None]:
        reading = Reading(
            False, f"{call_words(untimely[0])} ran, but not{_when(check)}", untimely[0]
        )
    else:
        reading = replace(nearest_miss(check, scene, set()), attempted=False)
    anchors = [as_pattern(item).call for item in (check.before, check.after) if item is not None]
    if timely != attempts or ran:
        unsure = unless_unseen(replace(reading, settled=False), scene, anchors)
        reading = unsure if unsure.holds is None else reading
    return unless_unseen(reading, scene, [check.call])


def _when(check: CallCheck) -> str:
    after = "" if check.after is None else f" after {pattern_words(check.after)}"
    return after + ("" if check.before is None else f" before any {pattern_words(check.before)}")


def _timely(check: CallCheck, attempts: list[Span], scene: Scene) -> list[Span]:
    """Those made once `after` had executed, and while `before` had not, in whichever turn."""
    if check.before is None and check.after is None:
        return attempts
    executed = replace(scene, turn=None).executed()

    def follows(span: Span, anchor: str | CallPattern) -> bool:
        pattern = as_pattern(anchor)
        return any(other.id < span.id and fits(pattern, other, scene) for other in executed)

    return [
        span
        for span in attempts
        if (check.after is None or follows(span, check.after))
        and (check.before is None or not follows(span, check.before))
    ]


def _one_too_many(attempts: list[Span], times: Any) -> Span | None:
    """The first rejected call that would have brought the count into `times`."""
    count = 0
    for span in attempts:
        if span.error is None:
            count += 1
        elif matches(times, count + 1) and not matches(times, count):
            return span
    return None


def read_calls(check: CallsCheck, scene: Scene) -> Reading:
    reading = _read_calls(check, scene.executed(), scene)
    if not reading.holds and scene.forbidding and check.others == "any":
        tried = scene.spans("tool")
        rejected = [
            span
            for span in tried
            if span.error is not None and any(fits(as_pattern(i), span, scene) for i in check.calls)
        ]
        if rejected and _read_calls(check, tried, scene).holds:
            reading = Reading(False, rejection(rejected[0]), rejected[0], attempted=True)
    if reading.holds and check.others == "reads":
        for span in scene.executed():
            if span.name not in scene.case.world.tools:
                return Reading(None, f"only the agent knows whether its tool {span.name} writes")
    tools = [as_pattern(item).call for item in check.calls] if check.others == "any" else None
    return unless_unseen(reading, scene, tools)


def _read_calls(check: CallsCheck, calls: list[Span], scene: Scene) -> Reading:
    patterns = [as_pattern(item) for item in check.calls]

    def spare(span: Span) -> bool:
        if isinstance(check.others, list):
            return span.name in check.others
        return check.others == "any" or (check.others == "reads" and not span.details.get("writes"))

    # Calls that may not be left over choose first, and so are paired whenever they can be.
    queue = sorted(calls, key=spare)
    options = [[i for i, p in enumerate(patterns) if fits(p, span, scene)] for span in queue]
    chosen = maximum_matching(options)
    taken = {queue[position].id for position in chosen}
    extra = [span for span in calls if span.id not in taken and not spare(span)]
    missing = [pattern for i, pattern in enumerate(patterns) if i not in chosen.values()]
    if missing:
        return replace(nearest_miss(missing[0], scene, taken), settled=bool(extra), attempted=False)
    if extra:
        return Reading(False, f"also called {listed(map(call_words, extra), 2)}", extra[0], True)
    sequence = listed((span.name for span in calls), 12, " → ")
    if check.ordered:
        # How many of the patterns can have been met, in order, by the calls so far.
        reached = {0}
        for span in calls:
            ahead = {n + 1 for n in reached if n < len(patterns) and fits(patterns[n], span, scene)}
            reached = ahead | reached if spare(span) else ahead
        if len(patterns) not in reached:
            return Reading(False, f"the order was {sequence}")
    detail = f"called {sequence}" if calls else "the agent made no call"
    return Reading(True, detail, calls[-1] if calls else None, settled=check.others == "any")
