"""Opening the sealed traces of a run, for a maintainer who holds the key."""

from pathlib import Path

from gate.app.keeper import holdout_key
from gate.app.stored import parse_stored
from gate.errors import InputError, Location, Problem
from gate.process.environment import HOLDOUT_KEY
from gate.records.trial import Trial
from gate.runner.journal import SEALED_TRACES
from gate.suite.sealing import unseal


def revealed_trials(out: Path) -> list[Trial]:
    """The whole held-out trials that did not pass. Raises `InputError` if there is no way in."""
    file, key = out / SEALED_TRACES, holdout_key()
    if not file.is_file():
        advice = "run the case again with `gate run --reveal CASE`"
        raise InputError(Problem("not-kept", "this run kept no held-out trace", advice))
    if key is None:
        raise InputError(Problem("no-key", "the traces are sealed", f"set {HOLDOUT_KEY}"))
    lines = unseal(file.read_bytes(), key).split(b"\n")
    return [parse_stored(Trial, line, Location(str(file))) for line in lines if line]
