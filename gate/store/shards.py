"""`shard.json`, which ties a shard's trials to its run, and reading the trials of all shards."""

import json
from pathlib import Path

from gate.errors import InputError, Unmeasured
from gate.process.files import write_atomically
from gate.records.baseline import OpenedPaths
from gate.records.trial import Trial
from gate.store.trial_log import complete_trials
from gate.store.versioned import require_version

SHARD = "shard.json"


def write_manifest(
    out: Path, run: str, index: int, count: int, trials: int, opened: OpenedPaths
) -> None:
    manifest = {"version": 1, "run": run, "shard": index, "of": count, "trials": trials}
    write_atomically(out / SHARD, json.dumps(manifest | {"opened": opened}) + "\n", durable=False)


def read_shards(folder: Path, run: str) -> tuple[list[Trial], OpenedPaths]:
    """Return the trials under `folder`, and the files that they opened.

    Raises `Unmeasured` unless it has every shard of `run`.
    """
    trials: list[Trial] = []
    opened: OpenedPaths = {}
    found: list[tuple[int, int]] = []
    for file in sorted(folder.rglob(SHARD)):
        try:
            manifest = json.loads(file.read_bytes())
            require_version(manifest, 1, str(file))
            found.append((int(manifest["shard"]), int(manifest["of"])))
            for path, hashes in dict(manifest.get("opened", {})).items():
                known = opened.setdefault(path, {})
                # Where shards disagree the hash is empty, which no file matches.
                known |= {by: h if known.get(by, h) == h else "" for by, h in dict(hashes).items()}
        except (ValueError, KeyError, TypeError, RecursionError, InputError) as error:
            raise Unmeasured(f"{file} cannot be read: {error}") from error
        if manifest.get("run") != run:
            raise Unmeasured(
                f"the shard in {file.parent} was run for another commit, suite or command"
            )
        own = list(complete_trials(file.parent))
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
    return trials, opened
