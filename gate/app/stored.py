"""Reading back a run that `--out` holds."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from gate.errors import InputError, Location, Problem, did_you_mean
from gate.records.base import Record, require_version
from gate.records.result import CaseResult, Result, Run
from gate.records.trial import Trial

_Stored = TypeVar("_Stored", bound=Record)


def read_run(out: Path) -> Run:
    """The result in `out`, with its trials if they were kept. Raises `InputError`."""
    return Run.in_order(read_result(out), read_trials(out / "traces.jsonl"))


def read_case(out: Path, case_id: str) -> tuple[CaseResult, list[Trial]]:
    """One case of the run in `out`, and its trials. Raises `InputError`."""
    cases = {case.id: case for case in read_result(out).cases}
    if case_id not in cases:
        # It is not repeated, since it may be the true id of a held-out case.
        message = f"the run in {out} has no case of that id"
        raise InputError(Problem("unknown-case", message, did_you_mean(case_id, cases)))
    trials = [trial for trial in read_trials(out / "traces.jsonl") if trial.case == case_id]
    return cases[case_id], trials


def read_result(out: Path) -> Result:
    file = out / "result.json"
    if not file.is_file():
        advice = "run `gate run` or `gate check` first, or name the run's folder with --out"
        raise InputError(Problem("no-run", f"there is no run in {out}", advice))
    return parse_stored(Result, _bytes(file), Location(str(file)))


def read_trials(file: Path) -> list[Trial]:
    lines = _bytes(file).split(b"\n") if file.exists() else []
    return [
        parse_stored(Trial, line, Location(str(file), number))
        for number, line in enumerate(lines, 1)
        if line.strip()
    ]


def parse_stored(kind: type[_Stored], stored: bytes, where: Location) -> _Stored:
    """A versioned record from its JSON. Raises `InputError`."""
    try:
        data = json.loads(stored)
        require_version(data, kind.model_fields["version"].default, where.file)
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        cause = f"not JSON: {error}"
    advice = "the gate writes this file; run the cases again to replace it"
    raise InputError(Problem("damaged-run", f"it is damaged ({cause})", advice, where))


def _bytes(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        problem = Problem(
            "unreadable", f"cannot read it: {error.strerror}", "", Location(str(file))
        )
        raise InputError(problem) from error
