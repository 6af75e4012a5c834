"""Finding the checks on tools that an agent behind the proxy never offers its model.

Such a must-not would hold for ever, as when the tool's name is misspelt. No one trial shows it,
since an agent may offer a tool only after a handoff. So all the trials of a run are read together.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from gate.checks.kind import kind_for
from gate.records.case import BoundCase, Suite
from gate.records.checks import walk
from gate.records.result import Finding
from gate.records.trial import Trial, tool_hash
from gate.syntax.wording import listed

if TYPE_CHECKING:
    from gate.gating.experiment import MeasuredCase, Measurements
    from gate.gating.plan import Plan, ReplayedCase


def unoffered_tools(
    suite: Suite, cases: Sequence[BoundCase], trials: Iterable[Trial], new: Collection[str] = ()
) -> list[Finding]:
    """Return a finding if `cases` check tools that none of their `trials` offered or called.

    If only some of the suite's cases were run, others may reach the tool. Then it blocks only for
    a tool whose name is `new`.
    """
    agent, trials = suite.config.agent, list(trials)
    if not (agent.proxies and any(trial.trace.ending == "finished" for trial in trials)):
        return []
    offered = {each for trial in trials for each in trial.tools}
    named = _tools_named(cases) - {*agent.own_tools, *agent.patch.values(), *(agent.tools or [])}
    missing = {tool for tool in named if tool_hash(tool) not in offered}
    if not missing:
        return []
    shown = sorted(missing & _tools_named(case for case in cases if case.set == "scenarios"))
    names = listed([*shown, *(["a tool of a held-out case"] if len(shown) < len(missing) else [])])
    own = sorted({n for t in trials for s in t.trace.spans for n in s.details.get("tools", [])})
    is_whole = len(cases) >= len(suite.cases)
    return [
        Finding(
            kind="error",
            subject="tools",
            blocks=is_whole or not missing.isdisjoint(new),
            message=f"The agent never offered its model {names} in "
            f"{'any case' if is_whole else 'the cases that were run'}, so a check on it is empty.",
            detail=f"It offered {listed(own, 12)}." if own else "",
            help="Use the agent's own name for the tool, or add a case in which it is offered. "
            "If the agent's code calls it without the model, use `patch`, `own_tools` or `tools`.",
        )
    ]


def unoffered_in(plan: Plan, measurements: Measurements) -> list[Finding]:
    """Return `unoffered_tools` for the change's own cases in a check or a baseline run."""
    every: list[MeasuredCase | ReplayedCase] = [*measurements.cases, *plan.replayed]
    measured = [each for each in every if not each.planned.earlier]
    cases = [each.planned.case for each in measured]
    earlier = plan.base.suite.cases if plan.base else [each.case for each in plan.unchanged]
    new = (
        _tools_named(cases) - _tools_named(earlier) if plan.head.suite.config.agent.proxies else ()
    )
    trials = [trial for each in every for trial in each.trials]
    return unoffered_tools(plan.head.suite, cases, trials, new)


def _tools_named(cases: Iterable[BoundCase]) -> set[str]:
    return {
        tool
        for case in cases
        for outer in (*case.case.expect, *case.must_not)
        for check in walk(outer)
        for tool in kind_for(check).tools(check, case.config)
    }
