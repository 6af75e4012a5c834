"""`traces.jsonl`, written as trials finish, so that an interrupted run has paid for something."""

import contextlib
import fcntl
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from gate.errors import Unmeasured
from gate.process.files import write_atomically
from gate.records.trial import Trial

TRACES = "traces.jsonl"
SEALED_TRACES = "holdout-traces.age"
SHARD = "shard.json"
_UNFINISHED = ".unfinished"
_OUTPUTS = ("result.json", "comment.md", "report.html", "junit.xml", SEALED_TRACES, SHARD)


def line_of(trial: Trial) -> str:
    return f'{{"version":{trial.version},{trial.model_dump_json(exclude_defaults=True)[1:]}\n'


def read_trials(folder: Path) -> Iterator[Trial]:
    """The whole lines of a folder's journal that this release can use."""
    with contextlib.suppress(FileNotFoundError), (folder / TRACES).open("rb") as lines:
        for line in lines:
            with contextlib.suppress(ValidationError):
                if (trial := Trial.model_validate_json(line)).version == 1:
                    yield trial


@contextlib.contextmanager
def locked(out: Path) -> Iterator[None]:
    """Hold the output folder, waiting for any other run that is using it."""
    with _writing(out):
        if not out.is_dir():
            write_atomically(out / ".gitignore", "*\n", durable=False)
        descriptor = os.open(out, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another run that writes to {out}", file=sys.stderr)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


class Journal:
    """A new run's journal. It first removes the last run's reports: none may pass for this one's.

    `setting` identifies what the trials depend on besides their keys. `earlier` holds the trials
    of an unfinished run in the same setting, or with `keep` those of any last run.
    """

    def __init__(self, out: Path, setting: str, *, keep: bool = False) -> None:
        self._out, self._marker = out, out / _UNFINISHED
        with _writing(out):
            resumed = keep or self._is_unfinished(setting)
            self.earlier = list(read_trials(out)) if resumed else []
            for name in _OUTPUTS:
                (out / name).unlink(missing_ok=True)
            write_atomically(out / TRACES, "".join(map(line_of, self.earlier)), durable=False)
            write_atomically(self._marker, setting, durable=False)
            # Git cannot set this date, so a pull request cannot commit trials to be resumed.
            os.utime(self._marker, (0, 0))
            self._file = (out / TRACES).open("ab", buffering=0)

    def _is_unfinished(self, setting: str) -> bool:
        marker = self._marker
        return marker.is_file() and marker.lstat().st_mtime == 0 and marker.read_text() == setting

    def append(self, line: str) -> None:
        with _writing(self._out):
            unwritten = line.encode()
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]

    def finish(self, trials: list[Trial], *, resumable: bool) -> None:
        """Leave exactly `trials` in the journal."""
        if self.earlier:
            write_atomically(self._out / TRACES, "".join(map(line_of, trials)), durable=False)
        if not resumable:
            self._marker.unlink(missing_ok=True)

    def close(self) -> None:
        self._file.close()


@contextlib.contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unmeasured(f"could not write to {out}: {error.strerror}") from error
