"""Checks on how things stood at the end: `decision`, `state`, `escalated` and `ending`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from gate.checks.calls import rejection, unless_unseen
from gate.checks.scene import Reading, Scene, happened
from gate.checks.structured import structures
from gate.checks.words import call_words, miss_words
from gate.records.checks import DecisionCheck, EndingCheck, EscalatedCheck, StateCheck
from gate.records.config import Config
from gate.records.trace import Span
from gate.syntax.matchers import OPERATORS, has_operators, matches, misses
from gate.syntax.paths import child, select
from gate.syntax.trees import ABSENT
from gate.syntax.wording import listed, path_words, shown

_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_HANDOVER = re.compile(r"escalat|hand ?(?:off|over)|\bhuman\b")
_NO_HANDOVER = re.compile(
    r"\b(?:no|not|non|dont|don t|never|without|de) ?(?:escalat|hand|human)"
    r"|^(?:get|read|list|check|search|find|lookup|fetch) .*(?:escalation|hand ?(?:off|over))"
)


def _decisions(scene: Scene) -> Iterator[tuple[Any, Span | None]]:
    """Each decision, the latest first, with the span that holds it: perhaps a rejected call."""
    source = scene.case.config.decision
    holders: Iterable[tuple[Any, Span | None]]
    if source.state is not None:
        holders = [(scene.state(), None)]
    elif source.tool is not None:
        holders = [(s.input, s) for s in reversed(scene.spans("tool")) if s.name == source.tool]
    else:
        holders = ((part, span) for span in reversed(scene.said()) for part in structures(span))
    for holder, span in holders:
        values = select(holder, source.state or source.arg or source.reply or "decision")
        yield from ((value, span) for value in values[-1:] if value is not None)


def _stands(span: Span | None) -> bool:
    return span is None or span.error is None


def decision_of(scene: Scene) -> tuple[Any, Span | None]:
    """The agent's latest decision, or `ABSENT`, and the span that holds it."""
    return next(((value, s) for value, s in _decisions(scene) if _stands(s)), (ABSENT, None))


def read_decision(check: DecisionCheck, scene: Scene) -> Reading:
    """The latest decision counts; for a must-not, so does one that was taken back."""
    source = scene.case.config.decision
    fitting = [(value, span) for value, span in _decisions(scene) if matches(check.decision, value)]
    value, span = decision_of(scene)
    if scene.forbidding:
        value, span = next((pair for pair in fitting if _stands(pair[1])), (value, span))
    holds = matches(check.decision, value)
    rejected = next((call for _, call in fitting if call and not _stands(call)), None)
    if rejected and not holds:
        reading = Reading(False, rejection(rejected), rejected, attempted=True)
    elif value is not ABSENT:
        made = span is not None or select(scene.start_state(), source.state or "") != [value]
        settled = made and (holds or not scene.forbidding)
        reading = Reading(holds, f"decision was {shown(value)}", span, settled)
    elif source.tool is not None:
        reading = Reading(holds, f"no decision: no call of {source.tool} gave one")
    else:
        where = f"{source.state} is absent" if source.state else f'no reply had "{source.reply}"'
        reading = Reading(holds, f"no decision: {where}")
    return unless_unseen(reading, scene, [source.tool or ""])


def read_state(check: StateCheck, scene: Scene) -> Reading:
    state = scene.state()
    faults = _state_faults(check.state, state)
    # On a trial that was cut short, only what the agent itself brought about is held against it.
    settled = not scene.finished and bool(faults) != bool(
        _state_faults(check.state, scene.start_state())
    )
    if faults:
        return Reading(False, listed(faults, 2, "; "), settled=settled)
    found = [
        words
        for path, matcher in check.state.items()
        for words in _leaves([path], matcher, _best(path, matcher, state))
    ]
    return Reading(True, listed(found, 3, "; "), settled=settled)


def _best(path: str, matcher: Any, state: Any) -> Any:
    """The value at `path`; where it selects several, one that matches, or else the nearest."""
    if path in OPERATORS:
        return state
    values = select(state, path)
    if len(values) < 2:
        return values[0] if values else ABSENT
    return min(values, key=lambda value: len(list(misses(matcher, value))))


def _state_faults(wanted: dict[str, Any], state: Any) -> list[str]:
    return [
        miss_words(miss, ["the state" if path in OPERATORS else path])
        for path, matcher in wanted.items()
        for miss in misses(
            {path: matcher} if path in OPERATORS else matcher, _best(path, matcher, state)
        )
    ]


def _leaves(path: list[str], matcher: Any, value: Any) -> list[str]:
    if not isinstance(matcher, dict) or not matcher or has_operators(matcher):
        return [f"{path_words(path)} is {shown(value)}"]
    return [w for k, inner in matcher.items() for w in _leaves([*path, k], inner, child(value, k))]


def is_escalation(name: Any, config: Config) -> bool:
    """Whether a tool or a decision of this name hands the case to a person."""
    if not isinstance(name, str):
        return False
    if config.escalation is not None:
        return name in config.escalation
    words = _BETWEEN_WORDS.sub(" ", name).lower()
    return bool(_HANDOVER.search(words)) and not _NO_HANDOVER.search(words)


def escalation(scene: Scene) -> Reading:
    config = scene.case.config
    for span in scene.spans("person", "tool"):
        if span.kind == "person":
            return happened(f"the case went to {span.name}", span)
        if span.error is None and is_escalation(span.name, config):
            return happened(call_words(span), span)
    decision, holder = decision_of(scene)
    if is_escalation(decision, config):
        return happened(f"decision was {shown(decision)}", holder)
    for span in scene.spans("tool"):
        if is_escalation(span.name, config):
            return Reading(False, rejection(span), span, attempted=True)
    unseen = scene.trace.unseen_tools
    tools = [name for name in unseen if is_escalation(name, config) or name == config.decision.tool]
    return unless_unseen(Reading(False, "the agent did not escalate"), scene, tools)


def read_escalated(check: EscalatedCheck, scene: Scene) -> Reading:
    return escalation(scene)


def read_ending(check: EndingCheck, scene: Scene) -> Reading:
    ending = scene.trace.ending
    return Reading(matches(check.ending, ending), f"ending was {ending}", settled=ending != "error")
