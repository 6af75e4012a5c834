"""The output folder of a run in progress. Everything is redacted before it is stored or shown."""

import contextlib
import fcntl
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from pydantic_core import PydanticSerializationError

from gate.process.environment import holdout_key
from gate.process.files import write_atomically
from gate.records.requests import TrialRequest
from gate.records.trial import Trial
from gate.store.held_out import with_salted_hashes, without_text
from gate.store.redaction import Redactor, rewritten
from gate.store.sealing import seal, unseal
from gate.store.shards import SHARD
from gate.store.trial_log import SEALED_TRACES, TrialLog, line_of, writing_to
from gate.syntax.text import encodable

_REPORTS = ("result.json", "comment.md", "report.html", "junit.xml", SEALED_TRACES, SHARD)


class RunDirectory:
    """Stores a run's trials without secrets and, unless `reveal` is set, without held-out text."""

    def __init__(self, path: Path, log: TrialLog, *, reveal: bool) -> None:
        self.path = path
        self.redactor = Redactor()
        self.trials: list[Trial] = []
        """All that were stored, including those that ended in an error and were retried."""
        self._log, self._reveal = log, reveal
        self._to_seal: list[bytes] = []

    @property
    def earlier_trials(self) -> list[Trial]:
        """The last run's trials, if this run may reuse them."""
        return self._log.earlier

    def append(self, trial: Trial, request: TrialRequest) -> Trial:
        """Redact and store a new trial. Return the redacted trial."""
        self.redactor.add_variables_of(request.agent.config)
        self.redactor.add_variables_of(request.case.config)
        try:
            line = line_of(trial)
        except PydanticSerializationError:
            trial = rewritten(trial, encodable)
            line = line_of(trial)
        if self.redactor.finds_secret(line):
            trial = rewritten(trial, self.redactor.redact)
            line = line_of(trial)
        if request.case.set == "holdout":
            trial = with_salted_hashes(trial, request.case)
            if not self._reveal:
                if trial.outcome != "pass":
                    self._to_seal.append(line_of(trial).encode())
                trial = without_text(trial)
            line = line_of(trial)
        self._log.append(line)
        self.trials.append(trial)
        return trial

    def append_reused(self, trial: Trial) -> Trial:
        """Store a trial that an earlier run or a shard has already redacted."""
        self._log.append(line_of(trial))
        self.trials.append(trial)
        return trial

    def add_sealed_traces(self, folder: Path) -> None:
        """Take over the sealed held-out traces of the shards under `folder`, if there is a key."""
        if key := holdout_key():
            files = folder.rglob(SEALED_TRACES)
            self._to_seal += [unseal(file.read_bytes(), key) for file in files]

    def finish(self, recipients: list[str], *, resumable: bool) -> None:
        """Complete the log, and seal the held-out trials that did not pass to `recipients`."""
        if self._to_seal and recipients:
            sealed = seal(b"".join(self._to_seal), recipients)
            write_atomically(self.path / SEALED_TRACES, sealed, durable=False)
        self._log.finish(self.trials, resumable=resumable)


@contextlib.contextmanager
def open_run_directory(
    path: Path, setting: str, *, keep: bool, reveal: bool
) -> Iterator[RunDirectory]:
    """Lock the folder for a new run. `setting` and `keep` are those of `TrialLog`.

    The last run's reports are removed first, so that none can be taken for this run's.
    """
    with _locked(path):
        with writing_to(path):
            for name in _REPORTS:
                (path / name).unlink(missing_ok=True)
        with contextlib.closing(TrialLog(path, setting, keep=keep)) as log:
            yield RunDirectory(path, log, reveal=reveal)


@contextlib.contextmanager
def _locked(out: Path) -> Iterator[None]:
    """Hold the output folder, waiting for any other run that is using it."""
    with writing_to(out):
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
