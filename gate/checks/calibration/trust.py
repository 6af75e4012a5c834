"""Decide which criteria are calibrated well enough to gate, that is, to decide a trial."""

from collections.abc import Iterable
from pathlib import Path

from gate.records.calibration import Criterion
from gate.records.case import BoundCase
from gate.records.checks import Check, RubricCheck, walk
from gate.records.config import Config
from gate.records.model import ModelConfig
from gate.store.calibration import read_calibration
from gate.syntax.trees import digest


def criteria_of(check: RubricCheck) -> list[Criterion]:
    texts = [check.rubric] if isinstance(check.rubric, str) else check.rubric
    return [Criterion(text=text, over=check.over) for text in texts]


def rubrics_in(checks: Iterable[Check]) -> list[RubricCheck]:
    return [part for check in checks for part in walk(check) if isinstance(part, RubricCheck)]


def rubrics_of(case: BoundCase) -> list[RubricCheck]:
    return rubrics_in([*case.case.expect, *case.must_not])


def judge_key(judge: ModelConfig) -> str:
    """Return the hash that ties a calibration to a judge. The judge's address is not part of it."""
    return digest([judge.model, judge.params])


def uncalibrated_reasons(check: RubricCheck, config: Config, root: Path) -> list[str | None]:
    """Return for each criterion why it may not gate, or None if it may."""
    if check.trust_uncalibrated:
        return [None for _ in criteria_of(check)]
    return [_uncalibrated_reason(criterion, config, root) for criterion in criteria_of(check)]


def is_advisory(check: Check, config: Config, root: Path) -> bool:
    """Return whether this is a rubric none of whose criteria may gate."""
    return isinstance(check, RubricCheck) and all(uncalibrated_reasons(check, config, root))


def gating(checks: Iterable[Check], config: Config, root: Path) -> list[str]:
    """Return the keys of the criteria, at any depth, that may gate."""
    return sorted(
        criterion.key
        for check in rubrics_in(checks)
        for criterion, reason in zip(
            criteria_of(check), uncalibrated_reasons(check, config, root), strict=True
        )
        if reason is None
    )


def _uncalibrated_reason(criterion: Criterion, config: Config, root: Path) -> str | None:
    calibration = read_calibration(root)
    measured = calibration.criteria.get(criterion.key)
    if measured is None or config.judge is None:
        return "has not been calibrated"
    if calibration.judge != judge_key(config.judge):
        return "was calibrated for another judge, or with other params"
    shortfall = measured.tally.shortfall
    return shortfall and f"has not passed calibration ({shortfall})"
