"""Splitting a run's first batch of trials between machines, and merging their trials again."""

import heapq
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gate import __version__
from gate.errors import ShardDone, Unmeasured
from gate.records.baseline import OpenedPaths
from gate.records.requests import TrialRequest
from gate.records.trial import Trial
from gate.runner.runner import Runner
from gate.store.run_directory import RunDirectory
from gate.store.shards import read_shards, write_manifest
from gate.syntax.trees import digest

log = logging.getLogger(__name__)


@dataclass(slots=True)
class ShardedRunner:
    """A `TrialRunner` whose first batch is shared between machines.

    With `shard`, it runs its share of that batch and raises `ShardDone`. With `merge`, it takes the
    batch from the shards' folders and runs any later ones itself. With neither, it runs them all.
    """

    runner: Runner
    out: RunDirectory
    shard: tuple[int, int] | None
    merge: Path | None
    commit: str | None
    durations: Mapping[str, float]
    """The seconds that a trial of each case is expected to take."""
    recipients: list[str]
    """The public keys to which a shard seals its held-out traces."""
    opened: OpenedPaths
    """The files that this run's trials have opened so far."""
    add_opened: Callable[[OpenedPaths], None]
    """Takes the files that the shards have opened."""

    @property
    def stopped(self) -> str | None:
        return self.runner.stopped

    def run(self, requests: Sequence[TrialRequest]) -> list[tuple[TrialRequest, Trial]]:
        if self.shard:
            self._run_share(requests, *self.shard)
        if merge := self.merge:
            self.merge = None
            trials, opened = read_shards(merge, self._run_id(requests))
            self.runner.reuse(trials)
            self.add_opened(opened)
            self.out.add_sealed_traces(merge)
            self.out.recorded.add_from_shards(merge)
        return self.runner.run(requests)

    def _run_id(self, requests: Sequence[TrialRequest]) -> str:
        keys = sorted(map(self.runner.reuse_key, requests))
        return digest([__version__, self.commit, dict(self.durations), keys])

    def _run_share(self, requests: Sequence[TrialRequest], index: int, count: int) -> None:
        own = share(requests, self.durations, index, count)
        log.debug("Shard %d/%d takes %d of %d trials.", index, count, len(own), len(requests))
        ran = self.runner.run(own)
        if self.runner.interrupted:
            raise Unmeasured(self.stopped)
        self.out.finish(self.recipients, resumable=False)
        run, trials = self._run_id(requests), len(self.out.trials)
        write_manifest(self.out.path, run, index, count, trials, self.opened)
        raise ShardDone(
            f"Shard {index}/{count} ran {len(ran)} of {len(requests)} trials into {self.out.path}. "
            "It has no verdict: put all shards' folders in one, and name that with --merge."
        )


def share(
    requests: Sequence[TrialRequest], seconds: Mapping[str, float], index: int, count: int
) -> list[TrialRequest]:
    """Return shard `index`, from 1. The longest cases go first, each to the lightest shard."""
    usual = sum(seconds.values()) / len(seconds) if seconds else 1
    weights: dict[str, float] = {}
    for request in requests:
        took = max(seconds.get(request.case.id, usual), 0.001)
        weights[request.case.id] = weights.get(request.case.id, 0) + took
    loads = [(0.0, shard) for shard in range(1, count + 1)]
    mine = set()
    for case in sorted(weights, key=lambda case: (-weights[case], case)):
        load, shard = loads[0]
        heapq.heapreplace(loads, (load + weights[case], shard))
        if shard == index:
            mine.add(case)
    return [request for request in requests if request.case.id in mine]
