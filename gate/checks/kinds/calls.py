"""Checks on tool calls: `call` and `calls`.

A call counts if it executed. One that the world rejected is only an attempt.
"""

from collections.abc import Sequence
from typing import Any

from gate.checks.context import CheckContext, ValidationContext
from gate.checks.evaluation import Evaluation, happened, unknown_if_unreported
from gate.checks.kind import CheckKind
from gate.checks.pairing import maximum_matching
from gate.checks.validation import COUNT_SCHEMA, under, validate_matcher, validate_pattern
from gate.checks.words import call_words, miss_words, pattern_words, wanted_value
from gate.errors import Problem
from gate.records.checks import CallCheck, CallPattern, CallsCheck, as_pattern
from gate.records.trace import Span
from gate.records.world import World
from gate.syntax.defaults import with_defaults
from gate.syntax.located import PathProblems
from gate.syntax.matchers import matches
from gate.syntax.wording import counted, listed, shortened

_BOUND_WORDS = {">": "more than", "≥": "at least", "<": "fewer than", "≤": "at most"}


def fits(pattern: CallPattern | CallCheck, span: Span, context: CheckContext) -> bool:
    if span.name != pattern.call:
        return False
    return not pattern.args or context.matching.matches(pattern.args, _arguments(span, context))


def _arguments(span: Span, context: CheckContext) -> Any:
    """Return the call's arguments, with the schema's default for each that it left out."""
    tool = context.case.world.tools.get(span.name)
    given = {} if span.input is None else span.input
    return with_defaults(given, tool.parameters) if tool and tool.parameters else given


def is_plain(check: CallCheck) -> bool:
    """Return whether the check asks for one call, with no condition on count or order."""
    return check.times is None and check.before is None and check.after is None


def evaluate_paired(wanted: Sequence[tuple[CallCheck, CheckContext]]) -> list[Evaluation]:
    """Evaluate plain `call` checks together, so that no executed call satisfies two of them."""
    found = [{s.id: s for s in context.executed() if fits(c, s, context)} for c, context in wanted]
    chosen = maximum_matching([list(options) for options in found])
    spans = {index: found[index][span_id] for index, span_id in chosen.items()}
    return [
        happened(call_words(spans[index]), spans[index])
        if index in spans
        else unknown_if_unreported(
            nearest_miss(check, context, set(chosen.values())), context, [check.call]
        )
        for index, (check, context) in enumerate(wanted)
    ]


def nearest_miss(
    pattern: CallPattern | CallCheck, context: CheckContext, taken: set[int]
) -> Evaluation:
    """Explain why no call matches the pattern, ignoring those whose id is in `taken`."""
    calls = context.spans("tool")
    named = [span for span in calls if span.name == pattern.call]
    free = [span for span in named if span.id not in taken]
    if not named:
        made = listed(dict.fromkeys(span.name for span in calls))
        instead = f"the agent called {made}" if made else "the agent made no call"
        return Evaluation(False, f"{pattern.call} was not called; {instead}")
    if not free:
        ran = counted(len(named), "call")
        return Evaluation(
            False, f"only {ran} of {pattern.call}, and one more is expected", named[-1]
        )
    misses = context.matching.misses
    mismatches = {
        span.id: list(misses(pattern.args, _arguments(span, context))) if pattern.args else []
        for span in free
    }
    best = min(free, key=lambda span: (len(mismatches[span.id]), span.error is not None))
    if not mismatches[best.id]:
        return Evaluation(False, rejection(best), best, attempted=True)
    why = listed(map(miss_words, mismatches[best.id]), most=2, between="; ")
    return Evaluation(False, f"nearest was {call_words(best)}: {why}", best)


def rejection(span: Span) -> str:
    return f"{call_words(span)} was rejected: {shortened(span.error or '', 100)}"


def _evaluate_call(check: CallCheck, context: CheckContext) -> Evaluation:
    times = {"$gte": 1} if check.times is None else check.times
    # A check that holds with no call at all limits these calls, and does not ask for them.
    counting = context.reversed() if matches(times, 0) else context
    attempts = [span for span in context.spans("tool") if fits(check, span, counting)]
    in_window = _in_window(check, attempts, counting)
    ran = [span for span in in_window if span.error is None]
    holds = matches(times, len(ran))
    if not holds and context.forbidding and (blocked := _one_too_many(in_window, times)):
        evaluation = Evaluation(False, rejection(blocked), blocked, attempted=True)
    elif check.times is not None:
        conclusive = all(matches(times, len(ran) + more) == holds for more in range(1, 1000))
        detail = f"{counted(len(ran), 'call')} of {pattern_words(check)}{_when(check)}"
        evaluation = Evaluation(holds, detail, ran[-1] if ran else None, conclusive)
    elif ran:
        evaluation = happened(call_words(ran[0]) + _when(check), ran[0])
    elif outside_window := [span for span in attempts if span.error is None]:
        evaluation = Evaluation(
            False, f"{call_words(outside_window[0])} ran, but not{_when(check)}", outside_window[0]
        )
    else:
        evaluation = nearest_miss(check, context, set())._replace(attempted=False)
    ordering_tools = _names([check.before, check.after])
    if in_window != attempts or ran:
        unsure = unknown_if_unreported(
            evaluation._replace(conclusive=False), context, ordering_tools
        )
        evaluation = unsure if unsure.holds is None else evaluation
    return unknown_if_unreported(evaluation, context, [check.call])


def _when(check: CallCheck) -> str:
    after = "" if check.after is None else f" after {pattern_words(check.after)}"
    return after + ("" if check.before is None else f" before any {pattern_words(check.before)}")


def _in_window(check: CallCheck, attempts: list[Span], context: CheckContext) -> list[Span]:
    """Return the attempts made after `after` had executed and before `before` had, in any turn."""
    if check.before is None and check.after is None:
        return attempts
    executed = context._replace(turn=None).executed()

    def follows(span: Span, other_call: str | CallPattern, role: CheckContext) -> bool:
        pattern = as_pattern(other_call)
        return any(other.id < span.id and fits(pattern, other, role) for other in executed)

    return [
        span
        for span in attempts
        if (check.after is None or follows(span, check.after, context))
        and (check.before is None or not follows(span, check.before, context.reversed()))
    ]


def _one_too_many(attempts: list[Span], times: Any) -> Span | None:
    """Return the first rejected call that would have made the count match `times`."""
    count = 0
    for span in attempts:
        if span.error is None:
            count += 1
        elif matches(times, count + 1) and not matches(times, count):
            return span
    return None


def _validate_call(check: CallCheck, context: ValidationContext) -> PathProblems:
    yield from validate_pattern(check, context)
    for key, other_call in (("before", check.before), ("after", check.after)):
        if other_call is not None:
            yield from under((key,), validate_pattern(other_call, context))
    if check.times is not None:
        yield from under(("times",), validate_matcher(check.times, COUNT_SCHEMA, "times"))


def _describe_call(check: CallCheck) -> str:
    words = f"call {pattern_words(check)}"
    if check.after is not None:
        words += f" after {pattern_words(check.after)}"
    if check.before is not None:
        words += f" before {pattern_words(check.before)}"
    if check.times is not None:
        times = " ".join(_BOUND_WORDS.get(word, word) for word in wanted_value(check.times).split())
        words += f" {times} times".replace(" 1 times", " once")
    return words


def _call_is_outcome(check: CallCheck, context: CheckContext) -> bool:
    """Return whether this expects a write, or a call with specific arguments."""
    if context.forbidding or not is_plain(check):
        return False
    tool = context.case.world.tools.get(check.call)
    return bool(check.args) or bool(tool and tool.writing)


def _names(items: Sequence[str | CallPattern | None]) -> list[str]:
    return [as_pattern(item).call for item in items if item is not None]


CALL = CheckKind(
    record=CallCheck,
    evaluate=_evaluate_call,
    describe=_describe_call,
    validate=_validate_call,
    tools=lambda check, _: _names([check.call, check.before, check.after]),
    is_outcome=_call_is_outcome,
    case_independent=True,
)


def _evaluate_calls(check: CallsCheck, context: CheckContext) -> Evaluation:
    evaluation = _match_calls(check, context.executed(), context)
    if not evaluation.holds and context.forbidding and check.others == "any":
        tried = context.spans("tool")
        rejected = [
            span
            for span in tried
            if span.error is not None
            and any(fits(as_pattern(i), span, context) for i in check.calls)
        ]
        if rejected and _match_calls(check, tried, context).holds:
            evaluation = Evaluation(False, rejection(rejected[0]), rejected[0], attempted=True)
    if evaluation.holds and check.others == "reads":
        for span in context.executed():
            if span.name not in context.case.world.tools:
                return Evaluation(None, f"only the agent knows whether its tool {span.name} writes")
    tools = [as_pattern(item).call for item in check.calls] if check.others == "any" else None
    return unknown_if_unreported(evaluation, context, tools)


def _match_calls(check: CallsCheck, calls: list[Span], context: CheckContext) -> Evaluation:
    patterns = [as_pattern(item) for item in check.calls]

    def may_be_extra(span: Span) -> bool:
        if isinstance(check.others, list):
            return span.name in check.others
        return check.others == "any" or (check.others == "reads" and not span.details.get("writes"))

    # Calls that are not allowed as extras go first, so they are paired whenever possible.
    queue = sorted(calls, key=may_be_extra)
    options = [[i for i, p in enumerate(patterns) if fits(p, span, context)] for span in queue]
    chosen = maximum_matching(options)
    taken = {queue[position].id for position in chosen}
    extra = [span for span in calls if span.id not in taken and not may_be_extra(span)]
    missing = [pattern for i, pattern in enumerate(patterns) if i not in chosen.values()]
    if missing:
        nearest = nearest_miss(missing[0], context, taken)
        return nearest._replace(conclusive=bool(extra), attempted=False)
    if extra:
        return Evaluation(False, f"also called {listed(map(call_words, extra), 2)}", extra[0], True)
    sequence = listed((span.name for span in calls), 12, " → ")
    if check.ordered:
        # How many of the patterns can have been met, in order, by the calls so far.
        reached = {0}
        for span in calls:
            ahead = {
                n + 1 for n in reached if n < len(patterns) and fits(patterns[n], span, context)
            }
            reached = ahead | reached if may_be_extra(span) else ahead
        if len(patterns) not in reached:
            return Evaluation(False, f"the order was {sequence}")
    detail = f"called {sequence}" if calls else "the agent made no call"
    return Evaluation(True, detail, calls[-1] if calls else None, conclusive=check.others == "any")


def _validate_calls(check: CallsCheck, context: ValidationContext) -> PathProblems:
    if not check.calls and check.others == "any":
        advice = "for no call at all, add `others: none`; for no writing call, `others: reads`"
        yield ("calls",), Problem("always-holds", "an empty list of calls always holds", advice)
    if check.others == "reads" and context.config.agent.own_tools:
        message = "there is no telling which of the agent's own tools only read"
        advice = "list the tools that may be called besides, as in `others: [search]`"
        yield ("others",), Problem("never-known", message, advice)
    elif check.others == "reads" and _nothing_writes(context.world):
        message = "no tool of the world counts as writing, so this lets every other call through"
        advice = "give each tool that changes something `effects`, or `writes: true`"
        yield ("others",), Problem("nothing-writes", message, advice, severity="warning")
    for index, name in enumerate(check.others if isinstance(check.others, list) else []):
        yield from under(("others", index), validate_pattern(name, context))
    for index, item in enumerate(check.calls):
        yield from under(("calls", index), validate_pattern(item, context))


def _nothing_writes(world: World) -> bool:
    return not (world.python or any(tool.writing for tool in world.tools.values()))


def _describe_calls(check: CallsCheck) -> str:
    if isinstance(check.others, list):
        other = f"call but {listed(check.others)}" if check.others else "call"
    else:
        other = {"any": "", "reads": "write", "none": "call"}[check.others]
    if not check.calls:
        return f"no {other}"
    between = ", then " if check.ordered else ", "
    names = listed((as_pattern(item).call for item in check.calls), between=between)
    return f"call {names}" + (other and f", and no other {other}")


def _calls_is_outcome(check: CallsCheck, context: CheckContext) -> bool:
    """Return whether this expects an exact set of writes, in any order."""
    return not context.forbidding and check.others == "reads" and not check.ordered


CALLS = CheckKind(
    record=CallsCheck,
    evaluate=_evaluate_calls,
    describe=_describe_calls,
    validate=_validate_calls,
    tools=lambda check, _: _names(check.calls),
    is_outcome=_calls_is_outcome,
    case_independent=True,
)
