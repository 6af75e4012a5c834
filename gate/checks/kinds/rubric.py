"""The `rubric` check. The judge and its calibration are imported only if a case has a rubric."""

from pathlib import Path

from gate.checks.context import CheckContext, ValidationContext
from gate.checks.evaluation import Evaluation
from gate.checks.kind import CheckKind, always
from gate.errors import Problem, Unmeasured
from gate.records.case import BoundCase, Case
from gate.records.checks import Check, RubricCheck
from gate.records.config import Config
from gate.syntax.located import PathProblems

_ADVICE = (
    "label its trials with `gate calibrate --run`, "
    "or add `trust_uncalibrated: true` to the rubric to gate on it as it is"
)


def split_criteria(checks: list[Check]) -> list[Check]:
    """Return `checks` with one rubric per criterion. Each is reported and calibrated separately."""
    split: list[Check] = []
    for check in checks:
        if isinstance(check, RubricCheck) and isinstance(check.rubric, list):
            split += [check.model_copy(update={"rubric": text}) for text in check.rubric]
        else:
            split.append(check)
    return split


def is_advisory_in(check: Check, case: BoundCase) -> bool:
    """Return whether the check is a rubric whose result is shown but does not count."""
    if not isinstance(check, RubricCheck):
        return False
    from gate.checks.calibration.trust import is_advisory

    return is_advisory(check, case.config, case.root)


def _evaluate_rubric(check: RubricCheck, context: CheckContext) -> Evaluation:
    if context.resources.models is None:
        return Evaluation(None, "no judge was asked")
    from gate.checks.judge import Judge

    judge = Judge(context.resources.models, context.case, context.trace)
    try:
        holds, detail = judge.evaluate(check, context.turn_number)
    except Unmeasured as error:
        return Evaluation(None, str(error), cost=judge.cost)
    return Evaluation(holds, detail, conclusive=holds, cost=judge.cost)


def _validate_rubrics(check: Check, context: ValidationContext) -> PathProblems:
    """Refuse a rubric that has no judge, or that would decide trials before it is calibrated.

    No message quotes a rubric, because it may be held out.
    """
    from gate.checks.calibration.trust import criteria_of, rubrics_in, uncalibrated_reasons

    rubrics, case, config, root = rubrics_in([check]), context.case, context.config, context.root
    if config.judge is None:
        advice = "add to gate.yaml:\njudge: {model: MODEL, base_url: URL, api_key_env: VARIABLE}"
        yield (), Problem("no-judge", "a rubric needs a judge, and none is set", advice)
        return
    if any("{{" in criterion.text for rubric in rubrics for criterion in criteria_of(rubric)):
        message = (
            "templates in a criterion are not filled in, because it is calibrated word for word"
        )
        advice = 'say it in general terms, as in "the name that the user gave"'
        yield (), Problem("fixed-criterion", message, advice, severity="warning")
    reason = next(
        (why for rubric in rubrics for why in uncalibrated_reasons(rubric, config, root) if why),
        None,
    )
    if reason is None:
        return
    if context.role == "must_not":
        subject = "a must-not cannot be advisory, and its criterion"
    elif not isinstance(check, RubricCheck):
        subject = f"a criterion inside `{check.kind}` cannot be advisory, and this one"
    elif (
        case
        and not context.world_judges_itself
        and _is_first_of_only_advisory(check, case, config, root)
    ):
        subject = "nothing but the judge checks this case, and its criterion"
    else:
        return
    yield (), Problem("uncalibrated", f"{subject} {reason}", _ADVICE)


def _is_first_of_only_advisory(check: Check, case: Case, config: Config, root: Path) -> bool:
    """Return whether the case has only advisory checks, and this is the first of them."""
    from gate.checks.calibration.trust import is_advisory

    own = [*case.expect, *case.must_not]
    return own[0] == check and all(is_advisory(one, config, root) for one in own)


RUBRIC = CheckKind(
    record=RubricCheck,
    evaluate=_evaluate_rubric,
    describe=lambda check: (
        check.rubric if isinstance(check.rubric, str) else "; ".join(check.rubric)
    ),
    validate_top_level=_validate_rubrics,
    is_outcome=lambda check, context: not context.forbidding and check.over == "reply",
    needs_real_agent=always,
    expensive=True,
)
