"""Noticing that the base's agent crashes just as the change's does, so that nothing is measured."""

import re
from collections.abc import Iterable

from gate.gating.experiment import Measurements
from gate.gating.plan import Plan
from gate.records.evidence import CaseDecision, Decision
from gate.records.result import Finding

# The base runs in another folder, and its lines may have other numbers.
_FOLDERS_AND_LINES = re.compile(r"/\S*/|:\d+")


def with_shared_crash_as_error(plan: Plan, measurements: Measurements) -> Measurements:
    """Put one error in place of the rule's findings, if every trial of both crashed alike.

    That happens when a variable is unset, for example, and says nothing about the change.
    """
    cases = measurements.cases
    compared = [case for case in cases if case.base_causes]
    seen = (each for case in cases for each in (*case.evidence.change, *case.evidence.base))
    if (
        plan.replayed
        or not compared
        or not all(each.crashed and each.outcome == "fail" for each in seen)
        or any(_kinds(c.base_causes) != _kinds(t.cause for t in c.trials) for c in compared)
    ):
        return measurements
    finding = Finding(
        kind="error",
        subject="agent",
        blocks=True,
        message="It could not be measured: the agent crashes in every trial, on the base too.",
        detail=compared[0].trials[0].cause,
        help="If it lacks a variable, list that under `agent.env` and set it. If it lacks a file "
        "that git ignores, build that in `agent.setup`.",
    )
    unmeasured = dict.fromkeys(measurements.decision.cases, CaseDecision("error"))
    return Measurements(cases, Decision(unmeasured, [finding]))


def _kinds(causes: Iterable[str]) -> set[str]:
    return {_FOLDERS_AND_LINES.sub("", cause) for cause in causes}
