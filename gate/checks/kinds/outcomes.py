"""Checks on the result of a trial: `state`, `escalated` and `ending`."""

from typing import Any, get_args

from gate.checks.context import CheckContext, ValidationContext
from gate.checks.evaluation import Evaluation, happened, unknown_if_unreported
from gate.checks.kind import CheckKind, always, when_expected
from gate.checks.kinds.calls import rejection
from gate.checks.kinds.decisions import decision_of
from gate.checks.matchable import state_problems
from gate.checks.validation import under, validate_matcher
from gate.checks.words import call_words, miss_words, never_if_false, wanted
from gate.errors import AgentEnding
from gate.records.checks import EndingCheck, EscalatedCheck, StateCheck
from gate.records.config import Config
from gate.syntax.lazy_patterns import lazy_pattern
from gate.syntax.located import PathProblems
from gate.syntax.matchers import OPERATORS, Matching, has_operators, matcher_problems
from gate.syntax.normalising import folded
from gate.syntax.paths import child, path_problem, select
from gate.syntax.trees import ABSENT
from gate.syntax.wording import listed, path_words, shown

_BETWEEN_WORDS = lazy_pattern(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_HANDOVER = lazy_pattern(r"escalat|hand ?(?:off|over)|\bhuman\b")
_NO_HANDOVER = lazy_pattern(
    r"\b(?:no|not|non|dont|don t|never|without|de) ?(?:escalat|hand|human)"
    r"|^(?:get|read|list|check|search|find|lookup|fetch) .*(?:escalation|hand ?(?:off|over))"
)


def _evaluate_state(check: StateCheck, context: CheckContext) -> Evaluation:
    state, how = context.state(), context.matching
    faults = _state_mismatches(check.state, state, how)
    # In an unfinished trial, the result counts only if the agent changed it from the start state.
    conclusive = not context.finished and bool(faults) != bool(
        _state_mismatches(check.state, context.start_state(), how)
    )
    if faults:
        return Evaluation(False, listed(faults, 2, "; "), conclusive=conclusive)
    found = [
        words
        for path, matcher in check.state.items()
        for words in _describe_values([path], matcher, _best_value(path, matcher, state, how))
    ]
    return Evaluation(True, listed(found, 3, "; "), conclusive=conclusive)


def _best_value(path: str, matcher: Any, state: Any, how: Matching) -> Any:
    """Return the value at `path`. If it selects several, return the one that matches best."""
    if path in OPERATORS:
        return state
    values = select(state, path)
    if len(values) < 2:
        return values[0] if values else ABSENT
    return min(values, key=lambda value: len(list(how.misses(matcher, value))))


def _state_mismatches(wanted: dict[str, Any], state: Any, how: Matching) -> list[str]:
    return [
        miss_words(miss, ["the state" if path in OPERATORS else path])
        for path, matcher in wanted.items()
        for miss in how.misses(
            {path: matcher} if path in OPERATORS else matcher,
            _best_value(path, matcher, state, how),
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
)


def is_escalation(name: Any, config: Config) -> bool:
    """Return whether a tool or a decision of this name hands the case to a person."""
    if not isinstance(name, str):
        return False
    if config.escalation is not None:
        return folded(name) in map(folded, config.escalation)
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
        context.matching.matches(check.ending, ending),
        f"ending was {ending}",
        conclusive=ending != "error",
    )


def _validate_ending(check: EndingCheck, context: ValidationContext) -> PathProblems:
    endings = {"type": "string", "enum": ["finished", *get_args(AgentEnding)]}
    yield from under(("ending",), validate_matcher(check.ending, endings, "an ending"))


ENDING = CheckKind(
    record=EndingCheck,
    evaluate=_evaluate_ending,
    describe=lambda check: f"ending {wanted(check.ending)}",
    validate=_validate_ending,
    whole_trial=True,
)
