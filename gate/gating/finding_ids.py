"""A finding's id: all that an acceptance must match, in one word that can be pasted anywhere."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gate.records.baseline import Baseline
from gate.records.trial import Trial
from gate.store.held_out import FAULT_LENGTH
from gate.syntax.lazy_patterns import lazy_pattern
from gate.syntax.trees import digest

_ID = lazy_pattern(r"(.+)@([a-z-]+)\.([0-9a-f]*)\.([0-9a-f]*)((?:\.[0-9a-z]+)*)", re.DOTALL)
_WITH_SEEN = lazy_pattern(r"(.+)\+([0-9a-f]+(?:\.[0-9a-f]+)*)", re.DOTALL)
_MOST_SEEN = 3
_SIZE_MARGIN = 1.5  # how much larger a suite's loss or growth may measure, and still be the same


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


class SeenFault(NamedTuple):
    """What a reviewer saw of a finding, written `agent.fault.fault`.

    An id names the checks that failed. This ties an acceptance to how they failed as well.
    """

    agent: str
    """The start of a hash of the agent."""
    faults: tuple[str, ...]
    """The values of `Trial.fault`, commonest first. Empty if the trials failed in too many ways."""

    def __str__(self) -> str:
        return ".".join([self.agent, *self.faults])

    @classmethod
    def parse(cls, text: str) -> "SeenFault":
        agent, *faults = text.split(".")
        return cls(agent, tuple(faults))

    @classmethod
    def of(cls, fingerprint: str, kind: str, trials: Sequence[Trial]) -> "SeenFault":
        """Return what `trials`, which all show a finding of this kind, have to show."""
        faults = [fault for fault, _ in Counter(trial.fault for trial in trials).most_common()]
        varied = kind != "violation" and len(faults) > _MOST_SEEN
        return cls(fingerprint[:FAULT_LENGTH], () if varied else tuple(faults[:_MOST_SEEN]))

    @classmethod
    def of_size(cls, fingerprint: str, size: float | None) -> "SeenFault":
        """Return what a finding on the whole suite shows: its size, in thousandths.

        With no size, it matches no fault of another agent.
        """
        return cls(fingerprint[:FAULT_LENGTH], (str(max(0, round(1000 * (size or 0)))),))

    def covers_size(self, now: "SeenFault") -> bool:
        """Return whether the agent is the same one, or else the finding is not much larger."""
        return self.agent == now.agent or now._size <= self._size * _SIZE_MARGIN

    @property
    def _size(self) -> float:
        digits = "".join(self.faults)
        return float(digits) if digits.isdecimal() else 0

    def covers(self, now: "SeenFault", kind: str) -> bool:
        """Return whether the agent is the same one, or else still goes wrong in the same way."""
        if self.agent == now.agent or not self.faults:
            return True
        # Every violation has to have been seen. A noisy agent's rare failures need not.
        needed = now.faults if kind == "violation" else now.faults[:1]
        return bool(needed) and set(needed) <= set(self.faults)


def split_argument(text: str) -> tuple[str, str]:
    """Return the id and what was seen, from an argument of `gate accept`: `id` or `id+seen`."""
    found = _WITH_SEEN.fullmatch(text)
    return (found[1], found[2]) if found and _ID.fullmatch(found[1]) else (text, "")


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
