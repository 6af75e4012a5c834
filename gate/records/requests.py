"""What a runner is asked for: trials of cases, each played by one version of the agent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from gate.records.case import BoundCase
from gate.records.config import Config
from gate.records.recording import RecordedTrial, ReplayedTrial
from gate.records.trial import Trial
from gate.syntax.trees import digest


@dataclass(frozen=True, slots=True)
class AgentVersion:
    """The agent as it is in the working tree, in an earlier commit, or in a candidate's file."""

    name: str
    """Unique in a run: "change", "base", an anchor's commit, or a candidate's name."""
    config: Config
    root: Path
    """The folder of its `gate.yaml`."""
    fingerprint: str
    commit: str | None = None
    """The commit that it was exported from. None for the working tree."""
    checkout_root: Path | None = None
    """For an export, the folder in the working tree that corresponds to `root`."""
    full_fingerprint: str = ""
    """A hash of all its files with their modes. Stored trials are reused only if that is equal."""


@dataclass(frozen=True)
class TrialRequest:
    """One trial to be run."""

    case: BoundCase
    agent: AgentVersion
    side: str = "change"
    """What the trial counts for: "change", "base", "anchor", or a candidate's name."""
    number: int = 0
    earlier: bool = False
    """Whether `case` is the base's version of a case that the change edits."""
    renamed_tools: Mapping[str, str] = field(default_factory=dict)
    """The name that this agent uses for a tool, by the name that the case uses."""
    run_seed: int = 0
    """Chooses among the draws of a case with `vary` or `chance`. Other cases ignore it."""
    record: bool = False
    """Whether to keep its model requests and their answers."""
    recorded: RecordedTrial | None = None
    """The trial to replay, in place of asking any model."""
    slowly: bool = False
    """Whether each replayed answer takes as long as it did when it was recorded."""

    @cached_property
    def seed(self) -> int:
        """The trial's random seed. All sides share it, so they get the same variation."""
        if self.recorded:
            return self.recorded.seed
        salt = [self.run_seed] if self.run_seed and has_draws(self.case) else []
        return int(digest([self.case.id, self.number, *salt], 7), 16)


Replay = Callable[[Sequence[TrialRequest]], list[tuple[TrialRequest, ReplayedTrial]]]
"""Replays the `recorded` trial of each request. Some are missing if the run stopped."""


def has_draws(case: BoundCase) -> bool:
    """Return whether the case's trials depend on random draws."""
    return bool(case.case.vary) or any(fault.chance for fault in case.case.faults)


class TrialRunner(Protocol):
    """Runs batches of trials. The caller decides what to ask for, and when to stop asking."""

    @property
    def stopped(self) -> str | None:
        """Why no more trials will be run, such as a spent budget. None while they will."""

    def run(self, requests: Sequence[TrialRequest]) -> list[tuple[TrialRequest, Trial]]:
        """Return each request with its trial, in order. Some are missing if the run stopped."""


class SearchRunner(Protocol):
    """Runs trials that count against the budget, and are neither stored nor counted for a side."""

    def run_apart(self, requests: Sequence[TrialRequest]) -> list[Trial | None]:
        """Return each request's trial, which is not redacted, or None if it was not run."""

    def why_spent(self) -> str | None:
        """Return why no further trial would be run, or None."""

    def cannot_start(self, agent: AgentVersion) -> bool:
        """Return whether a version has failed to be set up, started or imported."""

    def release(self, agent: AgentVersion) -> None:
        """Stop a version's processes."""
