"""Reading the run that an output folder holds. Each function raises `InputError`."""

from pathlib import Path

from gate.errors import InputError, Location, Problem, did_you_mean
from gate.process.environment import HOLDOUT_KEY, holdout_key
from gate.records.result import CaseResult, Result, Run
from gate.records.trial import Trial
from gate.store.sealing import unseal_all
from gate.store.trial_log import SEALED_TRACES, TRACES
from gate.store.versioned import StoredFormat

_ADVICE = "the gate writes this file; run the cases again to replace it"
RESULT_FORMAT = StoredFormat(Result, "damaged-run", _ADVICE)
_TRIAL_FORMAT = StoredFormat(Trial, "damaged-run", _ADVICE)


def read_run(out: Path) -> Run:
    """Return the result in `out`, with its trials if they were kept."""
    return Run.in_order(read_result(out), _read_trials(out))


def read_case(out: Path, case_id: str) -> tuple[CaseResult, list[Trial]]:
    """Return one case of the run in `out`, and its trials."""
    cases = {case.id: case for case in read_result(out).cases}
    if case_id not in cases:
        # The message leaves the id out, since it may be the real id of a held-out case.
        message = f"the run in {out} has no case of that id"
        raise InputError(Problem("unknown-case", message, did_you_mean(case_id, cases)))
    return cases[case_id], [trial for trial in _read_trials(out) if trial.case == case_id]


def read_result(out: Path) -> Result:
    file = out / "result.json"
    if not file.is_file():
        advice = "run `gate run` or `gate check` first, or name the run's folder with --out"
        raise InputError(Problem("no-run", f"there is no run in {out}", advice))
    return RESULT_FORMAT.read(file, str(file))


def read_sealed_trials(out: Path) -> list[Trial]:
    """Return the full held-out trials that did not pass. This takes the holdout key."""
    file, key = out / SEALED_TRACES, holdout_key()
    if not file.is_file():
        advice = "run the case again with `gate run --reveal CASE`"
        raise InputError(Problem("not-kept", "this run kept no held-out trace", advice))
    if key is None:
        raise InputError(Problem("no-key", "the traces are sealed", f"set {HOLDOUT_KEY}"))
    return _parse_trials(unseal_all(file.read_bytes(), key), file)


def _read_trials(out: Path) -> list[Trial]:
    file = out / TRACES
    try:
        return _parse_trials(file.read_bytes(), file)
    except FileNotFoundError:
        return []
    except OSError as error:
        message = f"it cannot be read: {error.strerror}"
        raise _TRIAL_FORMAT.error(message, Location(str(file))) from error


def _parse_trials(data: bytes, file: Path) -> list[Trial]:
    return [
        _TRIAL_FORMAT.parse(line, Location(str(file), number))
        for number, line in enumerate(data.split(b"\n"), 1)
        if line.strip()
    ]
