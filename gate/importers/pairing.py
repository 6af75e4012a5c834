"""Pair the records that a trace has of each tool call: its request, its run and its result."""

from collections.abc import Callable
from dataclasses import replace

from gate.importers.chats import Chat, RecordedCall
from gate.importers.episodes import user_texts
from gate.spans.arguments import records
from gate.syntax.trees import ABSENT

_Fits = Callable[[RecordedCall, RecordedCall], bool]


def requested_calls(
    exchanges: list[tuple[Chat, Chat]],
) -> tuple[list[RecordedCall], list[RecordedCall]]:
    """Return the calls that models asked for, and the results that belong to none of them.

    `exchanges` holds each request and its answer. A call's result is found in a later request, and
    so is the call itself if the answer was not recorded.
    """
    calls: list[RecordedCall] = []
    orphans = []
    turn = next(filter(None, (len(user_texts(asked.said)) for asked, _ in exchanges)), 0)
    for asked, answer in exchanges:
        # A request repeats the whole conversation, so the newest calls are its last.
        shown = [call for call in reversed(asked.calls) if call.turn >= turn]
        pairs, new = _pair(calls[::-1], shown, _same_id, _same_arguments, _same_tool_without_ids)
        answered, unknown = _pair(calls[::-1], asked.results[::-1], _same_id)
        for call, seen in pairs + answered:
            if seen and call.result is ABSENT:
                call.result, call.failed = seen.result, seen.failed
        calls += [*reversed(new), *answer.calls]
        orphans += unknown
    return calls, orphans


def merge_calls(requested: list[RecordedCall], ran: list[RecordedCall]) -> list[RecordedCall]:
    """Merge the requested calls with those that ran, so that each call appears once.

    A merged call has the model's arguments if it has any, and the result that the model saw.
    """
    # A framework may add defaults or context to what the model asked for, and make its own ids.
    pairs, unrequested = _pair(requested, ran, _same_id, _same_arguments, _same_tool)
    calls = []
    for call, run in pairs:
        source = run if run and (call.result is ABSENT or run.failed) else call
        args = run.args if run and run.args is not None and not call.args else call.args
        calls.append(replace(source, args=args))
    return calls + unrequested


def _pair(
    calls: list[RecordedCall], others: list[RecordedCall], *tests: _Fits
) -> tuple[list[tuple[RecordedCall, RecordedCall | None]], list[RecordedCall]]:
    """Return each call with its match among `others`, and the others that are left.

    Every call is tried with one test before any is tried with the next.
    """
    left = list(others)
    matches: list[RecordedCall | None] = [None] * len(calls)
    for fits in tests:
        for at, call in enumerate(calls):
            if matches[at] is None:
                found = next((n for n, other in enumerate(left) if fits(call, other)), None)
                matches[at] = None if found is None else left.pop(found)
    return list(zip(calls, matches, strict=True)), left


def _same_id(call: RecordedCall, other: RecordedCall) -> bool:
    return bool(call.id) and call.id == other.id and other.name in ("", call.name)


def _same_arguments(call: RecordedCall, other: RecordedCall) -> bool:
    is_wrapped = bool(other.args) and records(other.args, call.args or {})
    return call.name == other.name and (call.args == other.args or is_wrapped)


def _same_tool(call: RecordedCall, other: RecordedCall) -> bool:
    return call.name == other.name


def _same_tool_without_ids(call: RecordedCall, other: RecordedCall) -> bool:
    return call.name == other.name and not (call.id and other.id) and not (call.args and other.args)
