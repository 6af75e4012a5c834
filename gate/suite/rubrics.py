"""Refusing a rubric that has no judge, or that would decide trials before it has earned to."""

from collections.abc import Iterator
from pathlib import Path

from gate.checks.calibration.trust import criteria_of, doubts, is_advisory, rubrics_in
from gate.errors import Problem
from gate.records.case import Case
from gate.records.checks import Check, Role, RubricCheck
from gate.records.config import Config

_ADVICE = (
    "label its trials with `gate calibrate --run`, "
    "or add `trust_uncalibrated: true` to the rubric to gate on it as it is"
)


def rubric_problems(
    check: Check,
    role: Role,
    case: Case | None,
    world_judges_itself: bool,
    config: Config,
    root: Path,
) -> Iterator[tuple[tuple[str | int, ...], Problem]]:
    """The problems of any rubrics in a top-level check. None quotes them: they may be held out."""
    rubrics = rubrics_in([check])
    if not rubrics:
        return
    if config.judge is None:
        advice = "add to gate.yaml:\njudge: {model: MODEL, base_url: URL, api_key_env: VARIABLE}"
        yield (), Problem("no-judge", "a rubric needs a judge, and none is set", advice)
        return
    if any("{{" in criterion.text for rubric in rubrics for criterion in criteria_of(rubric)):
        message = "a criterion is calibrated word for word, so nothing is filled into it"
        advice = 'say it in general terms, as in "the name that the user gave"'
        yield (), Problem("fixed-criterion", message, advice, severity="warning")
    doubt = next((why for rubric in rubrics for why in doubts(rubric, config, root) if why), None)
    if doubt is None:
        return
    if role == "must_not":
        subject = "a must-not cannot be advisory, and its criterion"
    elif not isinstance(check, RubricCheck):
        subject = f"a criterion inside `{check.kind}` cannot be advisory, and this one"
    elif case and not world_judges_itself and _rests_on(check, case, config, root):
        subject = "nothing but the judge checks this case, and its criterion"
    else:
        return
    yield (), Problem("uncalibrated", f"{subject} {doubt}", _ADVICE)


def _rests_on(check: Check, case: Case, config: Config, root: Path) -> bool:
    """Whether the case has only advisory checks, of which this is the first."""
    own = [*case.expect, *case.must_not]
    return own[0] == check and all(is_advisory(one, config, root) for one in own)
