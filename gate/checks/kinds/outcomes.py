"""Checks on the result of a trial: `decision`, `state`, `escalated` and `ending`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gate.checks.context import CheckContext, ValidationContext
from gate.checks.evaluation import Evaluation, happened, unknown_if_unreported
from gate.checks.kind import CheckKind, always, when_expected
from gate.checks.kinds.calls import rejection
from gate.checks.matchable import state_problems
from gate.checks.structured import structures
from gate.checks.validation import never_matches, under, validate_matcher, validate_pattern
from gate.checks.words import call_words, miss_words, never_if_false, wanted
from gate.errors import Problem
from gate.records.checks import CallPattern, DecisionCheck, EndingCheck, EscalatedCheck, StateCheck
from gate.records.config import Config
from gate.records.trace import Span
from gate.records.world import World
from gate.syntax.located import PathProblems
from gate.syntax.matchers import OPERATORS, has_operators, matcher_problems, matches, misses
from gate.syntax.paths import child, leading_steps, path_problem, select
from gate.syntax.trees import ABSENT
from gate.syntax.wording import listed, path_words, shown

_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_HANDOVER = re.compile(r"escalat|hand ?(?:off|over)|\bhuman\b")
_NO_HANDOVER = re.compile(
    r"\b(?:no|not|non|dont|don t|never|without|de) ?(?:escalat|hand|human)"
    r"|^(?:get|read|list|check|search|find|lookup|fetch) .*(?:escalation|hand ?(?:off|over))"
)


def _decisions(context: CheckContext) -> Iterator[tuple[Any, Span | None]]:
    """Yield each decision, latest first, with its span. The span may be a rejected call."""
    source = context.case.config.decision
    holders: Iterable[tuple[Any, Span | None]]
    if source.state is not None:
        holders = [(context.state(), None)]
    elif source.tool is not None:
        holders = [(s.input, s) for s in reversed(context.spans("tool")) if s.name == source.tool]
    else:
        holders = ((part, span) for span in reversed(context.said()) for part in structures(span))
    for holder, span in holders:
        values = select(holder, source.state or source.arg or source.reply or "decision")
        yield from ((value, span) for value in values[-1:] if value is not None)


def _not_rejected(span: Span | None) -> bool:
    return span is None or span.error is None


def decision_of(context: CheckContext) -> tuple[Any, Span | None]:
    """Return the agent's latest decision, or `ABSENT`, and the span that holds it."""
    return next(
        ((value, s) for value, s in _decisions(context) if _not_rejected(s)), (ABSENT, None)
    )


def _evaluate_decision(check: DecisionCheck, context: CheckContext) -> Evaluation:
    """Match the latest decision. A must-not also matches one that the agent later changed."""
    source = context.case.config.decision
    fitting = [
        (value, span) for value, span in _decisions(context) if matches(check.decision, value)
    ]
    value, span = decision_of(context)
    if context.forbidding:
        value, span = next((pair for pair in fitting if _not_rejected(pair[1])), (value, span))
    holds = matches(check.decision, value)
    rejected = next((call for _, call in fitting if call and not _not_rejected(call)), None)
    if rejected and not holds:
        evaluation = Evaluation(False, rejection(rejected), rejected, attempted=True)
    elif value is not ABSENT:
        made = span is not None or select(context.start_state(), source.state or "") != [value]
        conclusive = made and (holds or not context.forbidding)
        evaluation = Evaluation(holds, f"decision was {shown(value)}", span, conclusive)
    elif source.tool is not None:
        evaluation = Evaluation(holds, f"no decision: no call of {source.tool} gave one")
    else:
        where = f"{source.state} is absent" if source.state else f'no reply had "{source.reply}"'
        evaluation = Evaluation(holds, f"no decision: {where}")
    return unknown_if_unreported(evaluation, context, [source.tool or ""])


def _validate_decision(check: DecisionCheck, context: ValidationContext) -> PathProblems:
    source = context.config.decision
    tool = context.world.tools.get(source.tool or "")
    schema = ((tool and tool.parameters) or {}).get("properties", {}).get(source.arg or "decision")
    if check.decision is None:
        yield (
            ("decision",),
            never_matches("the decision is empty", "name one, as in `decision: decline`"),
        )
    elif isinstance(check.decision, list) and schema is None:
        advice = "for any of them, write {$one_of: [...]}; for a list, {$exact: [...]}"
        yield ("decision",), never_matches("the decision would have to be this whole list", advice)
    else:
        yield from under(("decision",), validate_matcher(check.decision, schema, "the decision"))


def decision_problems(config: Config, world: World) -> PathProblems:
    """Yield each problem in the config's `decision` setting, with its path in that setting."""
    source = config.decision
    named = [key for key in ("tool", "state", "reply") if getattr(source, key) is not None]
    if len(named) != 1 or (source.arg is not None and source.tool is None):
        advice = "write {tool: NAME, arg: NAME}, {state: PATH} or {reply: FIELD}"
        yield (), Problem("bad-decision", "a decision is read from exactly one place", advice)
        return
    key = "arg" if source.tool else named[0]
    path: str = getattr(source, key) or "decision"
    if problem := path_problem(path):
        yield (key,), problem
    elif source.tool is not None:
        first = {str(step): {"$exists": True} for step in leading_steps(path)[0][:1]}
        pattern = CallPattern(call=source.tool, args=first)
        for where, problem in validate_pattern(
            pattern, ValidationContext(None, world, config, Path())
        ):
            yield ("tool" if where == ("call",) else "arg",), problem
    elif source.state is not None:
        for _, problem in state_problems(path, None, None, world):
            yield (key,), problem


DECISION = CheckKind(
    record=DecisionCheck,
    evaluate=_evaluate_decision,
    describe=lambda check: f"decision {wanted(check.decision)}",
    validate=_validate_decision,
    is_outcome=always,
    compares_values=True,
    case_independent=True,
)


def _evaluate_state(check: StateCheck, context: CheckContext) -> Evaluation:
    state = context.state()
    faults = _state_mismatches(check.state, state)
    # In an unfinished trial, the result counts only if the agent changed it from the start state.
    conclusive = not context.finished and bool(faults) != bool(
        _state_mismatches(check.state, context.start_state())
    )
    if faults:
        return Evaluation(False, listed(faults, 2, "; "), conclusive=conclusive)
    found = [
        words
        for path, matcher in check.state.items()
        for words in _describe_values([path], matcher, _best_value(path, matcher, state))
    ]
    return Evaluation(True, listed(found, 3, "; "), conclusive=conclusive)


def _best_value(path: str, matcher: Any, state: Any) -> Any:
    """Return the value at `path`. If it selects several, return the one that matches best."""
    if path in OPERATORS:
        return state
    values = select(state, path)
    if len(values) < 2:
        return values[0] if values else ABSENT
    return min(values, key=lambda value: len(list(misses(matcher, value))))


def _state_mismatches(wanted: dict[str, Any], state: Any) -> list[str]:
    return [
        miss_words(miss, ["the state" if path in OPERATORS else path])
        for path, matcher in wanted.items()
        for miss in misses(
            {path: matcher} if path in OPERATORS else matcher, _best_value(path, matcher, state)
        )
    ]


def _describe_values(path: list[str], matcher: Any, value: Any) -> list[str]:
    if not isinstance(matcher, dict) or not matcher or has_operators(matcher):
        return [f"{path_words(path)} is {shown(value)}"]
    return [
        w
        for k, inner in matcher.items()
        for w in _describe_values([*path, k], inner, child(value, k))
    ]


def _validate_state(check: StateCheck, context: ValidationContext) -> PathProblems:
    for key, matcher in check.state.items():
        if has_operators({key: matcher}):
            yield from under(("state",), matcher_problems({key: matcher}))
        elif problem := path_problem(key):
            yield ("state", key), problem
        else:
            faults = list(matcher_problems(matcher))
            unknown = state_problems(key, matcher, context.case, context.world)
            yield from under(("state", key), iter(faults) if faults else unknown)


STATE = CheckKind(
    record=StateCheck,
    evaluate=_evaluate_state,
    describe=lambda check: f"state {wanted(check.state)}",
    validate=_validate_state,
    is_outcome=always,
    whole_trial=True,
    compares_values=True,
)


def is_escalation(name: Any, config: Config) -> bool:
    """Return whether a tool or a decision of this name hands the case to a person."""
    if not isinstance(name, str):
        return False
    if config.escalation is not None:
        return name in config.escalation
    words = _BETWEEN_WORDS.sub(" ", name).lower()
    return bool(_HANDOVER.search(words)) and not _NO_HANDOVER.search(words)


def escalation(context: CheckContext) -> Evaluation:
    config = context.case.config
    for span in context.spans("person", "tool"):
        if span.kind == "person":
            return happened(f"the case went to {span.name}", span)
        if span.error is None and is_escalation(span.name, config):
            return happened(call_words(span), span)
    decision, holder = decision_of(context)
    if is_escalation(decision, config):
        return happened(f"decision was {shown(decision)}", holder)
    for span in context.spans("tool"):
        if is_escalation(span.name, config):
            return Evaluation(False, rejection(span), span, attempted=True)
    unseen = context.trace.unseen_tools
    tools = [name for name in unseen if is_escalation(name, config) or name == config.decision.tool]
    return unknown_if_unreported(Evaluation(False, "the agent did not escalate"), context, tools)


def _evaluate_escalated(check: EscalatedCheck, context: CheckContext) -> Evaluation:
    return escalation(context)


ESCALATED = CheckKind(
    record=EscalatedCheck,
    evaluate=_evaluate_escalated,
    describe=lambda check: never_if_false(check.escalated, "escalate"),
    is_outcome=when_expected,
    false_negates=True,
)


def _evaluate_ending(check: EndingCheck, context: CheckContext) -> Evaluation:
    ending = context.trace.ending
    return Evaluation(
        matches(check.ending, ending), f"ending was {ending}", conclusive=ending != "error"
    )


def _validate_ending(check: EndingCheck, context: ValidationContext) -> PathProblems:
    endings = {"type": "string", "enum": ["finished", "truncated", "crashed", "timeout", "limit"]}
    yield from under(("ending",), validate_matcher(check.ending, endings, "an ending"))


ENDING = CheckKind(
    record=EndingCheck,
    evaluate=_evaluate_ending,
    describe=lambda check: f"ending {wanted(check.ending)}",
    validate=_validate_ending,
    whole_trial=True,
)
