"""A finding's id: all that an acceptance must match, in one word that can be pasted anywhere."""

import re
from dataclasses import dataclass

from gate.records.baseline import Baseline
from gate.records.trial import Trial
from gate.store.held_out import FAULT_LENGTH
from gate.syntax.trees import digest

_ID = re.compile(r"(.+)@([a-z-]+)\.([0-9a-f]*)\.([0-9a-f]*)((?:\.[0-9a-z]+)*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class FindingId:
    """An id, written `name@kind.content.entry.fault.fault`. Acceptances store it."""

    name: str
    """The case or, for a finding without one, the subject."""
    kind: str
    content: str = ""
    """A hash of the case or the setting. An acceptance stops matching when that is edited."""
    entry: str = ""
    """A hash of the baseline entry. An acceptance stops matching when that is replaced."""
    faults: frozenset[str] = frozenset()
    """The checks that failed, and the ways in which trials ended early."""

    def __str__(self) -> str:
        head = f"{self.name}@{self.kind}"
        return ".".join([head, self.content, self.entry, *sorted(self.faults)])

    @classmethod
    def parse(cls, text: str) -> "FindingId | None":
        found = _ID.fullmatch(text)
        if not found:
            return None
        name, kind, content, entry, faults = found.groups()
        return cls(name, kind, content, entry, frozenset(faults.split(".")[1:]))

    @property
    def target(self) -> tuple[str, str, str, str]:
        """Every part but the faults, which are known only once trials have run."""
        return self.name, self.kind, self.content, self.entry


def content_hash(value: object) -> str:
    return digest(value, 8)


def entry_hash(baseline: Baseline | None, case: str | None) -> str:
    """Return a hash of one case's baseline entry or, with no case, of the whole baseline."""
    if baseline is None:
        return ""
    if case is None:
        return digest([baseline.agent, baseline.date], 6)
    entry = baseline.cases.get(case)
    return digest([entry.passes, entry.trials, entry.anchor or baseline.date], 6) if entry else ""


def faults_of(trial: Trial) -> set[str]:
    """Return the ids of the checks that made a trial fail or violate, or else how it ended."""
    if trial.outcome == "fail" and trial.trace.ending != "finished":
        return {trial.trace.ending}
    if trial.outcome in ("pass", "error"):
        return set()
    return {check.id[:FAULT_LENGTH] for check in trial.checks if check.outcome == trial.outcome}
