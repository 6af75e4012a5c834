"""Splitting a run's first trials between machines, and gathering them again."""

import heapq
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from gate.errors import InputError, Unmeasured
from gate.process.files import write_atomically
from gate.records.base import require_version
from gate.records.trial import Trial
from gate.runner.journal import SHARD, read_trials
from gate.runner.trial import Job


def share(jobs: Sequence[Job], seconds: Mapping[str, float], index: int, count: int) -> list[Job]:
    """Shard `index` (from 1) of `jobs`: the longest cases first, each to the lightest shard."""
    usual = sum(seconds.values()) / len(seconds) if seconds else 1
    weights: dict[str, float] = {}
    for job in jobs:
        took = max(seconds.get(job.case.id, usual), 0.001)
        weights[job.case.id] = weights.get(job.case.id, 0) + took
    loads = [(0.0, shard) for shard in range(1, count + 1)]
    mine = set()
    for case in sorted(weights, key=lambda case: (-weights[case], case)):
        load, shard = loads[0]
        heapq.heapreplace(loads, (load + weights[case], shard))
        if shard == index:
            mine.add(case)
    return [job for job in jobs if job.case.id in mine]


def write_manifest(out: Path, run: str, index: int, count: int, trials: int) -> None:
    manifest = {"version": 1, "run": run, "shard": index, "of": count, "trials": trials}
    write_atomically(out / SHARD, json.dumps(manifest) + "\n", durable=False)


def gather(folder: Path, run: str) -> list[Trial]:
    """The trials of all shards under `folder`, which must be exactly those of `run`."""
    trials: list[Trial] = []
    found: list[tuple[int, int]] = []
    for file in sorted(folder.rglob(SHARD)):
        try:
            manifest = json.loads(file.read_bytes())
            require_version(manifest, 1, str(file))
            found.append((int(manifest["shard"]), int(manifest["of"])))
        except (ValueError, KeyError, TypeError, InputError) as error:
            raise Unmeasured(f"{file} cannot be read: {error}") from error
        if manifest.get("run") != run:
            raise Unmeasured(f"the shard in {file.parent} is of another commit, suite or command")
        own = list(read_trials(file.parent))
        if len(own) != manifest.get("trials"):
            raise Unmeasured(f"the shard in {file.parent} has lost some of its trials")
        trials += own
    if not found:
        raise Unmeasured(f"there is no finished shard under {folder}")
    count = found[0][1]
    if any(of != count for _, of in found):
        raise Unmeasured(f"the shards under {folder} disagree on how many there are")
    for index in range(1, count + 1):
        if (times := found.count((index, count))) != 1:
            raise Unmeasured(f"shard {index}/{count} is {'repeated' if times else 'missing'}")
    return trials
