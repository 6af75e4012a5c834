"""The `decision` check, and reading the agent's decision from where the config says it is."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gate.checks.context import CheckContext, ValidationContext, text_of
from gate.checks.evaluation import Evaluation, unknown_if_unreported
from gate.checks.kind import CheckKind, always
from gate.checks.kinds.calls import rejection
from gate.checks.matchable import state_problems
from gate.checks.structured import repaired_structures, structures
from gate.checks.validation import never_matches, under, validate_matcher, validate_pattern
from gate.checks.words import wanted
from gate.errors import Problem
from gate.records.checks import CallPattern, DecisionCheck
from gate.records.config import Config
from gate.records.trace import Span
from gate.records.world import World
from gate.syntax.located import PathProblems
from gate.syntax.normalising import rendered
from gate.syntax.paths import leading_steps, path_problem, select
from gate.syntax.trees import ABSENT
from gate.syntax.wording import shown


class _StatedDecision(NamedTuple):
    value: Any = ABSENT
    span: Span | None = None
    repaired: bool = False
    """It stands in JSON that is not valid."""

    @property
    def rejected(self) -> bool:
        return self.span is not None and self.span.error is not None


def _field_name(path: str) -> str:
    """Return the last name in a path."""
    names: list[str] = re.findall(r"[^\W\d][\w-]*", path)
    return names[-1] if names else path


def _holders(context: CheckContext, repair: bool) -> Iterator[tuple[Any, Span | None, bool]]:
    source = context.case.config.decision
    if source.state is not None:
        yield context.state(), None, False
    elif source.tool is not None:
        calls = reversed(context.spans("tool"))
        yield from ((span.input, span, False) for span in calls if span.name == source.tool)
    else:
        for span in reversed(context.said()):
            yield from ((part, span, False) for part in structures(span))
            if repair:
                parts = repaired_structures(span, [_field_name(source.reply or "decision")])
                yield from ((part, span, True) for part in parts)


def _decisions(context: CheckContext, repair: bool) -> Iterator[_StatedDecision]:
    """Yield each decision, latest first, including those in rejected calls."""
    source = context.case.config.decision
    for holder, span, repaired in _holders(context, repair):
        for value in select(holder, source.state or source.arg or source.reply or "decision")[-1:]:
            if value is not None:
                yield _StatedDecision(value, span, repaired)


def decision_of(context: CheckContext) -> tuple[Any, Span | None]:
    """Return the agent's latest decision, or `ABSENT`, and the span that holds it."""
    made = (each for each in _decisions(context, context.forbidding) if not each.rejected)
    latest = next(made, _StatedDecision())
    return latest.value, latest.span


def _evaluate_decision(check: DecisionCheck, context: CheckContext) -> Evaluation:
    """Match the latest decision. A must-not also matches one that the agent later changed."""
    source, matches = context.case.config.decision, context.matching.matches
    decisions = list(_decisions(context, repair=True))
    fitting = [each for each in decisions if matches(check.decision, each.value)]
    candidates = [*fitting, *decisions] if context.forbidding else decisions
    chosen = next((each for each in candidates if not each.rejected), _StatedDecision())
    value, span = chosen.value, chosen.span
    holds = matches(check.decision, value) and (context.forbidding or not chosen.repaired)
    rejected = next((each.span for each in fitting if each.rejected), None)
    if rejected and not holds:
        evaluation = Evaluation(False, rejection(rejected), rejected, attempted=True)
    elif context.forbidding and not holds and (doubt := _doubt(check, context, decisions)):
        evaluation = doubt
    elif value is not ABSENT:
        made = span is not None or select(context.start_state(), source.state or "") != [value]
        conclusive = made and (holds or not context.forbidding)
        flaw = ", in JSON that is not valid" if chosen.repaired else ""
        evaluation = Evaluation(holds, f"decision was {shown(value)}{flaw}", span, conclusive)
    elif source.tool is not None:
        evaluation = Evaluation(holds, f"no decision: no call of {source.tool} gave one")
    else:
        where = f"{source.state} is absent" if source.state else f'no reply had "{source.reply}"'
        evaluation = Evaluation(holds, f"no decision: {where}")
    return unknown_if_unreported(evaluation, context, [source.tool or ""])


def _doubt(
    check: DecisionCheck, context: CheckContext, decisions: list[_StatedDecision]
) -> Evaluation | None:
    """Return unknown if a reply may give the forbidden decision in a form that is not read."""
    path = context.case.config.decision.reply
    if path is None:
        return None
    for each in decisions:
        if each.repaired and each.span and text_of(each.span).rstrip().endswith(str(each.value)):
            return Evaluation(None, f"the JSON breaks off at {shown(each.value)}", each.span)
    name = re.escape(_field_name(path))
    labelled = rf"""(?im)\b{name}["']? ?[:=>]\s*["']?([\w-]+) *(?:["'<,.;}}]|$)"""
    answered = {each.span.id for each in decisions if each.span}
    for span in context.said():
        text = "" if span.id in answered else text_of(span)
        for word in re.findall(labelled, f"{text}\n{rendered(text)}"):
            if word != "null" and context.matching.matches(check.decision, word):
                detail = f'the reply seems to decide {shown(word)}, but has no JSON field "{path}"'
                return Evaluation(None, detail, span)
    return None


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
    tools=lambda _, config: [config.decision.tool] if config.decision.tool else [],
    is_outcome=always,
    case_independent=True,
)
