"""A branch over many merges, with the baseline kept as `gate baseline` keeps it."""

from dataclasses import replace
from random import Random

from benchmarks.verdict.situations import (
    POLICY,
    PathAgents,
    Rates,
    Setting,
    measure,
    stage,
    unchanged,
)
from gate.records.evidence import Evidence, Observation
from gate.verdict.entries import improved_cases
from gate.verdict.simulation import SimulatedCheck, play, with_points_lost


class Branch:
    def __init__(self, setting: Setting, random: Random) -> None:
        evidence, agents = stage(setting, unchanged, random)
        self._cases, self._random = evidence.cases, random
        self.rates: Rates = agents.rates["base"]
        self._anchors = dict(self.rates)

    def _fresh(self, after: Rates) -> tuple[Evidence, PathAgents]:
        cases = [replace(case, change=[], base=[], anchor=[]) for case in self._cases]
        rates = {"base": self.rates, "change": after, "anchor": self._anchors}
        return Evidence(cases, POLICY), PathAgents(rates, self._random)

    def check(self, after: Rates) -> SimulatedCheck:
        return play(*self._fresh(after))

    def merge_unmeasured(self, after: Rates) -> None:
        """Merge with no baseline run, or with one that fails."""
        for case in self._cases:
            case.anchor_runs, case.base_measured = "apart", False
        self.rates = after

    def merge(self, after: Rates) -> None:
        """Entries rise on the merge run's evidence, and nothing lowers them."""
        evidence, agents = self._fresh(after)
        cases = {case.id: case for case in evidence.cases}

        def run(counts: dict[str, int]) -> dict[str, list[Observation]]:
            return {name: agents.trials(cases[name], "change", n) for name, n in counts.items()}

        # Only an entry that is not full can rise, and the merge run's check has no other effect.
        low = [case for case in evidence.cases if case.stored.passes < case.stored.trials]
        for case in low:
            case.change = agents.trials(case, "change", 1)
        proved = set(improved_cases(low, POLICY, run))
        for case in self._cases:
            case.anchor_runs = "apart" if case.base_runs else "no"
            case.base_measured = True
            new = measure(agents, case, "change") if case.id in proved else None
            if new and new.passes > case.stored.passes:
                case.stored, self._anchors[case.id] = new, after[case.id]
        self.rates = after


def after_harmless_merges(setting: Setting, random: Random, checks: int) -> list[SimulatedCheck]:
    branch = Branch(setting, random)
    for _ in range(50):
        branch.merge(branch.rates)
    return [branch.check(branch.rates) for _ in range(checks)]


def after_bad_merge(setting: Setting, random: Random) -> SimulatedCheck:
    """Check a harmless change to a branch that has lost 20 points since its baseline."""
    branch = Branch(setting, random)
    branch.merge_unmeasured(with_points_lost(branch.rates, 20))
    return branch.check(branch.rates)


def first_stopped(setting: Setting, random: Random, *, measured: bool = True) -> int | None:
    """Which of ten pull requests that each lose two points is the first to be red."""
    branch = Branch(setting, random)
    for number in range(1, 11):
        after = with_points_lost(branch.rates, 2)
        if branch.check(after).verdict == "fail":
            return number
        (branch.merge if measured else branch.merge_unmeasured)(after)
    return None
