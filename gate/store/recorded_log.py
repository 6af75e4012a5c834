"""The trials that a baseline run has recorded so far. Shards and resumed runs pass them on."""

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path

from gate.records.case import BoundCase
from gate.records.recording import RecordedExchange, RecordedTrial
from gate.records.trace import Trace
from gate.store.recordings import UnreadableRecording, packed, unpacked
from gate.store.redaction import Redactor
from gate.store.trial_log import writing_to

_FILE = "recorded.jsonl"
_VERSION = 1


class RecordedLog:
    """Recorded trials, by the key of the trial. With `keep`, it starts from the last run's."""

    def __init__(self, out: Path, redactor: Redactor, *, keep: bool) -> None:
        self._out, self._redactor = out, redactor
        self._packed: dict[str, str] = {}
        if keep:
            self._read([out / _FILE])
        else:
            with writing_to(out):
                (out / _FILE).unlink(missing_ok=True)

    def add(self, key: str, trial: RecordedTrial, trace: Trace, case: BoundCase) -> None:
        """Store a trial without secrets. One whose stream may spell a secret keeps no answer."""
        said = json.dumps([span.output for span in trace.spans if span.kind == "model"])
        is_streamed = any("event-stream" in call.content_type for call in trial.calls)
        is_unsafe = is_streamed and self._redactor.redact(said) != said
        calls = [] if is_unsafe else [self._redacted(call) for call in trial.calls]
        self._packed[key] = packed([trial.model_copy(update={"calls": calls})], case)
        line = {"version": _VERSION, "key": key, "trial": self._packed[key]}
        with writing_to(self._out), (self._out / _FILE).open("a") as file:
            file.write(json.dumps(line) + "\n")

    def add_from_shards(self, folder: Path) -> None:
        self._read(folder.rglob(_FILE))

    def get(self, key: str, case: BoundCase) -> RecordedTrial | None:
        with contextlib.suppress(KeyError, UnreadableRecording):
            return unpacked(self._packed[key], case)[0]
        return None

    def _read(self, files: Iterable[Path]) -> None:
        for file in filter(Path.is_file, files):
            for line in file.read_bytes().splitlines():
                with contextlib.suppress(ValueError, TypeError, KeyError):  # cut short by a crash
                    stored = json.loads(line)
                    if stored["version"] == _VERSION:
                        self._packed[stored["key"]] = stored["trial"]

    def _redacted(self, call: RecordedExchange) -> RecordedExchange:
        text = call.body.encode("latin-1").decode(errors="surrogateescape")
        if not self._redactor.finds_secret(text):
            return call
        body = self._redactor.redact(text).encode(errors="surrogateescape").decode("latin-1")
        return call.model_copy(update={"body": body})
