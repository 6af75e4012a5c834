"""What is kept of each trial: no secret, nothing held out, and nothing paid for twice."""

import os
from collections.abc import Iterable
from pathlib import Path

from pydantic_core import PydanticSerializationError

from gate.process.environment import HOLDOUT_KEY, granted, reserved_secrets
from gate.process.files import write_atomically
from gate.records.config import Config
from gate.records.result import Result
from gate.records.trial import Trial
from gate.runner.journal import SEALED_TRACES, Journal, line_of
from gate.runner.session import encodable
from gate.runner.trial import Job
from gate.trust.conceal import Secrets, concealed, rewritten, with_veiled_hashes


def holdout_key() -> str | None:
    return os.environ.get(HOLDOUT_KEY, "").strip() or None


class Keeper:
    """Every trial passes through here on its way to the journal and the reports."""

    def __init__(self, journal: Journal, *, reveal: bool) -> None:
        self.trials: list[Trial] = []
        self._journal, self._reveal = journal, reveal
        self._values = reserved_secrets()
        self._secrets = Secrets(self._values)
        self._hidden: list[bytes] = []

    def guard(self, config: Config) -> None:
        """Redact the values of the variables that this config names, too."""
        models = (config.judge, config.user)
        keys = [model.api_key_env for model in models if model and model.api_key_env]
        self._values |= granted([*config.agent.variables, *keys, *config.export.variables])
        self._secrets = Secrets(self._values)

    def keep(self, trial: Trial, job: Job) -> Trial:
        """Store a new trial, and return it as it may be shown."""
        try:
            line = line_of(trial)
        except PydanticSerializationError:
            trial = rewritten(trial, encodable)
            line = line_of(trial)
        if self._secrets.occur_in(line):
            trial = rewritten(trial, self._secrets.redact)
            line = line_of(trial)
        if job.case.set == "holdout":
            trial = with_veiled_hashes(trial, job.case)
            if not self._reveal:
                if trial.outcome != "pass":
                    self._hidden.append(line_of(trial).encode())
                trial = concealed(trial)
            line = line_of(trial)
        self._journal.append(line)
        self.trials.append(trial)
        return trial

    def adopt(self, trial: Trial) -> Trial:
        """Store a trial that an earlier run or a shard has already made safe."""
        self._journal.append(line_of(trial))
        self.trials.append(trial)
        return trial

    def adopt_sealed(self, files: Iterable[Path]) -> None:
        if key := holdout_key():
            from gate.suite.sealing import unseal

            self._hidden += [unseal(file.read_bytes(), key) for file in files]

    def seal(self, out: Path, recipients: list[str]) -> None:
        """Keep the whole traces of held-out trials that did not pass, for the key's holders."""
        if self._hidden and recipients:
            from gate.suite.sealing import seal

            sealed = seal(b"".join(self._hidden), recipients)
            write_atomically(out / SEALED_TRACES, sealed, durable=False)

    def redacted(self, result: Result) -> Result:
        if self._values and self._secrets.occur_in(result.model_dump_json()):
            return rewritten(result, self._secrets.redact)
        return result
