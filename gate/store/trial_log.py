"""`traces.jsonl`. Trials are appended as they finish, so that an interrupted run can resume."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from gate.errors import Unmeasured
from gate.process.files import write_atomically
from gate.records.trial import Trial

TRACES = "traces.jsonl"
SEALED_TRACES = "holdout-traces.age"
_UNFINISHED = ".unfinished"


def line_of(trial: Trial) -> str:
    return f'{{"version":{trial.version},{trial.model_dump_json(exclude_defaults=True)[1:]}\n'


def complete_trials(folder: Path) -> Iterator[Trial]:
    """Yield the trials in a folder's log, skipping any line that a crash left half written."""
    with contextlib.suppress(FileNotFoundError), (folder / TRACES).open("rb") as lines:
        for line in lines:
            with contextlib.suppress(ValidationError):
                if (trial := Trial.model_validate_json(line)).version == 1:
                    yield trial


class TrialLog:
    """The log of a new run, open for appending.

    `setting` is a hash of what the trials depend on besides their keys. `earlier` holds the trials
    of an unfinished run with the same setting or, with `keep`, those of any last run.
    """

    def __init__(self, out: Path, setting: str, *, keep: bool = False) -> None:
        self._out, self._marker = out, out / _UNFINISHED
        with writing_to(out):
            resumed = keep or self._is_unfinished(setting)
            self.earlier = list(complete_trials(out)) if resumed else []
            write_atomically(out / TRACES, "".join(map(line_of, self.earlier)), durable=False)
            write_atomically(self._marker, setting, durable=False)
            # Git cannot set this date, so a pull request cannot commit trials to be resumed.
            os.utime(self._marker, (0, 0))
            self._file = (out / TRACES).open("ab", buffering=0)

    def _is_unfinished(self, setting: str) -> bool:
        marker = self._marker
        return marker.is_file() and marker.lstat().st_mtime == 0 and marker.read_text() == setting

    def forget_earlier(self) -> None:
        """Empty the log. No trial of this run may have been appended yet."""
        self.earlier = []
        with writing_to(self._out):
            self._file.truncate(0)

    def append(self, line: str) -> None:
        with writing_to(self._out):
            unwritten = line.encode()
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]

    def finish(self, trials: list[Trial], *, resumable: bool) -> None:
        """Leave exactly `trials` in the log. With `resumable`, the next run may reuse them."""
        if self.earlier:
            write_atomically(self._out / TRACES, "".join(map(line_of, trials)), durable=False)
        if not resumable:
            self._marker.unlink(missing_ok=True)

    def close(self) -> None:
        self._file.close()


@contextlib.contextmanager
def writing_to(out: Path) -> Iterator[None]:
    """Turn an `OSError` into `Unmeasured`, naming the folder."""
    try:
        yield
    except OSError as error:
        raise Unmeasured(f"could not write to {out}: {error.strerror}") from error
