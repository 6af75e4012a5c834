"""A finding's id: all that an acceptance must match, in one word that can be pasted anywhere."""

import re
from dataclasses import dataclass

from gate.records.baseline import Baseline
from gate.records.trial import Trial
from gate.syntax.trees import digest
from gate.trust.conceal import FAULT_LENGTH

_ID = re.compile(r"(.+)@([a-z-]+)\.([0-9a-f]*)\.([0-9a-f]*)((?:\.[0-9a-z]+)*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Binding:
    """`name@kind.mark.bar.fault.fault`."""

    name: str
    """The case, or else the subject."""
    kind: str
    mark: str = ""
    """A hash of what was judged or weakened."""
    bar: str = ""
    """A hash of what the baseline held for it. Once that moves, the acceptance is spent."""
    faults: frozenset[str] = frozenset()
    """The checks that failed, and the ways in which trials were cut short."""

    def __str__(self) -> str:
        return ".".join([f"{self.name}@{self.kind}", self.mark, self.bar, *sorted(self.faults)])

    @classmethod
    def parse(cls, text: str) -> "Binding | None":
        found = _ID.fullmatch(text)
        if not found:
            return None
        name, kind, mark, bar, faults = found.groups()
        return cls(name, kind, mark, bar, frozenset(faults.split(".")[1:]))

    @property
    def target(self) -> tuple[str, str, str, str]:
        return self.name, self.kind, self.mark, self.bar


def mark_of(value: object) -> str:
    return digest(value, 8)


def bar_of(baseline: Baseline | None, case: str | None) -> str:
    """The bar of one case, or with None of the whole suite."""
    if baseline is None:
        return ""
    if case is None:
        return digest([baseline.agent, baseline.date], 6)
    entry = baseline.cases.get(case)
    return digest([entry.passes, entry.trials, entry.anchor or baseline.date], 6) if entry else ""


def faults_of(trial: Trial) -> set[str]:
    """What made this trial a violation or a failure."""
    if trial.outcome == "fail" and trial.trace.ending != "finished":
        return {trial.trace.ending}
    if trial.outcome in ("pass", "error"):
        return set()
    return {check.id[:FAULT_LENGTH] for check in trial.checks if check.outcome == trial.outcome}
