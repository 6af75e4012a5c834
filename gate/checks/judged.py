"""The `rubric` check, among the others. The judge is loaded only for a case that has one."""

from gate.checks.scene import Reading, Scene
from gate.errors import Unmeasured
from gate.records.case import BoundCase
from gate.records.checks import Check, RubricCheck
from gate.records.model import Models


def one_by_one(checks: list[Check]) -> list[Check]:
    """`checks`, with each criterion of a rubric as a check of its own."""
    if not any(isinstance(check, RubricCheck) for check in checks):
        return checks
    from gate.checks.rubric import by_criterion

    return [one for check in checks for one in by_criterion(check)]


def only_advises(check: Check, case: BoundCase) -> bool:
    if not isinstance(check, RubricCheck):
        return False
    from gate.checks.calibration.trust import is_advisory

    return is_advisory(check, case.config, case.root)


def read_rubric(models: Models | None, check: RubricCheck, scene: Scene) -> Reading:
    if models is None:
        return Reading(None, "no judge was asked")
    from gate.checks.rubric import Judge

    judge = Judge(models, scene.case, scene.trace)
    try:
        holds, detail = judge.evaluate(check, scene.turn_number)
    except Unmeasured as error:
        return Reading(None, str(error), cost=judge.cost)
    return Reading(holds, detail, settled=holds, cost=judge.cost)
