"""Trials of versions of the agent that have parts of the change reverted."""

import logging
import shutil
import time
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from gate.errors import InputError
from gate.gating.plan import PlannedCase
from gate.parts.split import DiffPart
from gate.records.requests import SearchRunner, TrialRequest
from gate.records.trial import Trial
from gate.repo.reverting import AgentDiff, BuiltVersion
from gate.syntax.wording import counted

Reverted = frozenset[DiffPart]

_KEPT_OPEN = 4  # versions, each with its folder and its processes
_SECONDS = 600  # unless `budget.seconds` says how long a check may take
_FIRST_NUMBER = 10**6  # far above the check's own, so that no trial shares their cached answers

log = logging.getLogger(__name__)


class RevertedTrials:
    """Builds versions in `folder` as they are needed, and plays at most `most` trials of them."""

    def __init__(
        self, diff: AgentDiff, runner: SearchRunner, folder: Path, most: int, seed: int
    ) -> None:
        self.spent, self.cost = 0, 0.0
        self._diff, self._runner, self._folder = diff, runner, folder
        self._most, self._seed = most, seed
        self._open: dict[Reverted, BuiltVersion] = {}
        self._broken: set[Reverted] = set()
        self._names, self._numbers = count(1), count(_FIRST_NUMBER)
        self._deadline = time.monotonic() + (diff.head.suite.config.budget.seconds or _SECONDS)

    def left(self) -> int:
        """Return how many more trials may be run."""
        return 0 if self.limit() else self._most - self.spent

    def limit(self) -> str | None:
        """Return why no more trials may be run, or None."""
        if reason := self._runner.why_spent():
            return reason
        if self.spent >= self._most:
            most = self._diff.head.suite.config.budget.culprit_trials
            return f"`budget.culprit_trials` allows {counted(most, 'trial')}"
        if time.monotonic() > self._deadline:
            return "it may take ten minutes, unless `budget.seconds` is set"
        return None

    def run(
        self,
        planned: PlannedCase,
        versions: Sequence[Reverted],
        is_good: Callable[[Trial], bool | None],
    ) -> list[bool | None]:
        """Play a trial of each version, side by side. One that does not run gives None."""
        requests = {
            place: TrialRequest(
                planned.case if planned.earlier else built.given(planned.case),
                built.agent,
                "culprit",
                next(self._numbers),
                planned.earlier,
                planned.renamed_tools,
                self._seed,
            )
            for place, version in enumerate(versions)
            if (built := self._built(version))
        }
        trials = self._runner.run_apart(list(requests.values()))
        results: list[bool | None] = [None] * len(versions)
        for (place, request), trial in zip(requests.items(), trials, strict=True):
            if trial is None:
                continue
            self.spent += 1
            self.cost += (trial.metrics.cost or 0) + trial.metrics.grading_cost
            if self._runner.cannot_start(request.agent):
                self._broken.add(versions[place])
            else:
                results[place] = is_good(trial)
            what = (planned.case.id, self._numbered(versions[place]), trial.outcome)
            log.debug("Trial of %s without the parts %s: %s.", *what)
        while len(self._open) > _KEPT_OPEN:
            self._close(next(iter(self._open)))
        return results

    def close(self) -> None:
        for version in list(self._open):
            self._close(version)

    def _built(self, version: Reverted) -> BuiltVersion | None:
        if version in self._broken:
            return None
        if built := self._open.pop(version, None):
            self._open[version] = built
            return built
        top = self._folder / f"version-{next(self._names)}"
        try:
            self._open[version] = self._diff.build(version, top)
        except (InputError, OSError):
            log.debug("The version without the parts %s cannot be built.", self._numbered(version))
            shutil.rmtree(top, ignore_errors=True)
            self._broken.add(version)
            self.spent += 1  # So that the budget also limits the time spent on building.
        return self._open.get(version)

    def _close(self, version: Reverted) -> None:
        agent = self._open.pop(version).agent
        self._runner.release(agent)
        shutil.rmtree(self._folder / agent.name, ignore_errors=True)

    def _numbered(self, version: Reverted) -> list[int]:
        return [at for at, part in enumerate(self._diff.parts, 1) if part in version]
