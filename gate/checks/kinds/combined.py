"""Checks that combine other checks: `any_of`, `all_of` and `not`."""

from gate.checks.context import CheckContext, ValidationContext
from gate.checks.evaluation import Evaluation, all_hold, any_holds, negated
from gate.checks.evaluator import evaluate, evaluate_together
from gate.checks.kind import CheckKind, kind_for
from gate.checks.validation import under, validate_part
from gate.checks.words import describe
from gate.records.checks import AllOfCheck, AnyOfCheck, Check, NotCheck, parts
from gate.syntax.located import PathProblems


def _validate_parts(check: Check, context: ValidationContext) -> PathProblems:
    inside = context._replace(nested=True)
    for index, part in enumerate(parts(check)):
        path = ("not",) if isinstance(check, NotCheck) else (check.kind, index)
        yield from under(path, validate_part(part, inside))


def _describe_parts(check: Check, between: str) -> str:
    return between.join(f"({describe(p)})" if parts(p) else describe(p) for p in parts(check))


def _any_part_is_outcome(check: Check, context: CheckContext) -> bool:
    return any(kind_for(part).is_outcome(part, context) for part in parts(check))


def _evaluate_any_of(check: AnyOfCheck, context: CheckContext) -> Evaluation:
    return any_holds([evaluate(part, context) for part in check.any_of])


def _evaluate_all_of(check: AllOfCheck, context: CheckContext) -> Evaluation:
    return all_hold(evaluate_together(check.all_of, context))


def _evaluate_not(check: NotCheck, context: CheckContext) -> Evaluation:
    return negated(evaluate(check.negated, context.reversed()))


ANY_OF = CheckKind(
    record=AnyOfCheck,
    evaluate=_evaluate_any_of,
    describe=lambda check: _describe_parts(check, " or "),
    validate=_validate_parts,
    is_outcome=_any_part_is_outcome,
)


ALL_OF = CheckKind(
    record=AllOfCheck,
    evaluate=_evaluate_all_of,
    describe=lambda check: _describe_parts(check, " and "),
    validate=_validate_parts,
    is_outcome=_any_part_is_outcome,
)


NOT = CheckKind(
    record=NotCheck,
    evaluate=_evaluate_not,
    describe=lambda check: f"not ({describe(check.negated)})",
    validate=_validate_parts,
    is_outcome=_any_part_is_outcome,
)
