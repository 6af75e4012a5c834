"""Replaying the slowest trials at the model's own pace, since an agent may not wait that long."""

from collections.abc import Sequence
from dataclasses import replace

from gate.records.config import Config
from gate.records.recording import RecordedExchange, ReplayedTrial, RequestDifference
from gate.records.requests import Replay, TrialRequest

Played = tuple[TrialRequest, ReplayedTrial]

_AT_ONCE = 0.1  # seconds; no agent gives up on a model sooner
_TOO_SLOW = RequestDifference(
    where="what the agent does when answers come as slowly as they were recorded"
)


def with_real_delays(played: list[Played], replay: Replay, config: Config) -> list[Played]:
    """Return the replays, with none repeated if a slow one is not, as after a shorter timeout."""
    repeated = [request for request, each in played if not each.differences]
    slow = _slowest(repeated) if config.agent.proxy else []
    again = replay([replace(request, slowly=True) for request in slow]) if slow else []
    if len(again) == len(slow) and not any(each.differences for _, each in again):
        return played
    return [
        (request, replace(each, differences=each.differences or [_TOO_SLOW]))
        for request, each in played
    ]


def _slowest(requests: Sequence[TrialRequest]) -> list[TrialRequest]:
    """Return the longest trial, and then the one with the slowest answer to each kind of prompt."""
    turns = [
        (place, call)
        for place, request in enumerate(requests)
        for call in (request.recorded.calls if request.recorded else [])
        if call.required and call.seconds >= _AT_ONCE
    ]
    totals: dict[int, float] = {}
    by_prompt: dict[frozenset[str], int] = {}
    for place, call in sorted(turns, key=lambda turn: -turn[1].seconds):
        totals[place] = totals.get(place, 0) + call.seconds
        by_prompt.setdefault(_prompt_of(call), place)
    longest = sorted(totals, key=lambda place: -totals[place])[:1]
    return [requests[place] for place in dict.fromkeys([*longest, *by_prompt.values()])]


def _prompt_of(call: RecordedExchange) -> frozenset[str]:
    """Return what tells one sub-agent from another, each of which may have its own client."""
    return frozenset(p.hash for p in call.parts if p.where in ("the model", "the system prompt"))
