"""The output folder of a run in progress. Everything is redacted before it is stored or shown."""

import contextlib
import fcntl
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic_core import PydanticSerializationError

from gate.process.environment import holdout_key
from gate.process.files import write_atomically
from gate.records.recording import ReplayedTrial
from gate.records.requests import TrialRequest
from gate.records.trial import Trial
from gate.store.held_out import with_salted_hashes, without_text
from gate.store.opened import OPENED
from gate.store.recorded_log import RecordedLog
from gate.store.redaction import Redactor, rewritten
from gate.store.reusable import REUSE
from gate.store.sealing import seal, unseal_all
from gate.store.shards import SHARD
from gate.store.trial_log import SEALED_TRACES, TRACES, TrialLog, line_of, writing_to
from gate.syntax.text import encodable

_REPORTS = ("result.json", "comment.md", "report.html", "junit.xml", SHARD)
REUSED_FILES = (REUSE, TRACES, OPENED, SEALED_TRACES)
"""All that a check needs of an earlier one to decide again."""


class RunDirectory:
    """Stores a run's trials without secrets and, unless `reveal` is set, without held-out text."""

    def __init__(self, path: Path, log: TrialLog, *, reveal: bool) -> None:
        self.path = path
        self.redactor = Redactor()
        self.trials: list[Trial] = []
        """All that were stored, including those that ended in an error and were retried."""
        self.recorded = RecordedLog(path, self.redactor, keep=bool(log.earlier))
        self._log, self._reveal = log, reveal
        self._to_seal: list[bytes] = []

    @property
    def earlier_trials(self) -> list[Trial]:
        """The last run's trials, if this run may reuse them."""
        return self._log.earlier

    def append(self, trial: Trial, request: TrialRequest) -> Trial:
        """Redact and store a new trial. Return the redacted trial."""
        trial, line = self._redacted(trial, request, seal_if=trial.outcome != "pass")
        self._log.append(line)
        self.trials.append(trial)
        return trial

    def redacted(self, replay: ReplayedTrial, request: TrialRequest) -> ReplayedTrial:
        """Return a replay with its trial as it would be stored. Only a violation may be, later."""
        trial, _ = self._redacted(replay.trial, request, seal_if=replay.new_violation)
        differences = []
        for found in replay.differences:
            text = self.redactor.redact(found.text)
            changing = found.changing if found.changing in text else ""
            differences.append(found.model_copy(update={"text": text, "changing": changing}))
        return replace(replay, trial=trial, differences=differences)

    def _redacted(self, trial: Trial, request: TrialRequest, *, seal_if: bool) -> tuple[Trial, str]:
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
                if seal_if:
                    self._to_seal.append(line_of(trial).encode())
                trial = without_text(trial)
            line = line_of(trial)
        return trial, line

    def append_reused(self, trial: Trial) -> Trial:
        """Store a trial that an earlier run or a shard has already redacted."""
        self._log.append(line_of(trial))
        self.trials.append(trial)
        return trial

    def forget_earlier(self) -> None:
        """Drop the last run's trials. This has to come before the first trial of this run."""
        _remove(self.path, REUSE, SEALED_TRACES)
        self._log.forget_earlier()

    def add_sealed_traces(self, folder: Path) -> None:
        """Take over the sealed held-out traces of the shards under `folder`, if there is a key."""
        if key := holdout_key():
            files = folder.rglob(SEALED_TRACES)
            self._to_seal += [unseal_all(file.read_bytes(), key) for file in files]

    def finish(self, recipients: list[str], *, resumable: bool) -> None:
        """Complete the log, and seal the held-out trials that did not pass to `recipients`."""
        if self._to_seal and recipients:
            # Those of reused trials stay as they are, since there may be no key to open them.
            file = self.path / SEALED_TRACES
            with writing_to(self.path):
                earlier = file.read_bytes() if file.exists() else b""
            sealed = seal(b"".join(self._to_seal), recipients)
            write_atomically(file, earlier + sealed, durable=False)
        self._log.finish(self.trials, resumable=resumable)


@contextlib.contextmanager
def open_run_directory(
    path: Path, setting: str, *, keep: bool, reveal: bool, reuse: bool
) -> Iterator[RunDirectory]:
    """Open a `locked` folder for a new run. `setting` and `keep` are those of `TrialLog`.

    The last run's reports are removed first, so that none can be taken for this run's. With
    `reuse`, all of `REUSED_FILES` stay.
    """
    _remove(path, *_REPORTS, *(() if reuse else (REUSE, SEALED_TRACES)))
    with contextlib.closing(TrialLog(path, setting, keep=keep or reuse)) as log:
        yield RunDirectory(path, log, reveal=reveal)


def _remove(out: Path, *names: str) -> None:
    with writing_to(out):
        for name in names:
            (out / name).unlink(missing_ok=True)


@contextlib.contextmanager
def locked(out: Path) -> Iterator[None]:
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
