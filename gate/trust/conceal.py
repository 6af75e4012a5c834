"""Taking secrets and held-out text out of a trial, before anything can store or show it."""

import itertools
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from gate.records.base import Record
from gate.records.case import BoundCase
from gate.records.trace import Trace
from gate.records.trial import CheckResult, Trial
from gate.syntax.trees import digest

Stored = TypeVar("Stored", bound=Record)

FAULT_LENGTH = 6
_SHORTEST_SECRET = 8
_TELLING_PREFIX = 16
# Our own words and hashes, which a secret can match only by accident.
_FIXED = frozenset(
    {"outcome", "role", "kind", "ending", "op", "case", "side", "id", "key", "verdict", "status"}
    | {"set", "command", "change", "what", "source"}
)
_ENDINGS = {
    "crashed": "the agent crashed",
    "timeout": "the agent ran out of time",
    "limit": "the agent went past a limit",
    "truncated": "the model's answer was cut off",
    "error": "the provider, the world or the played user failed",
}


def rewritten(record: Stored, change: Callable[[str], str]) -> Stored:
    """`record` with `change` applied to all its free text."""

    def visit(value: Any) -> Any:
        if isinstance(value, str):
            return change(value)
        if isinstance(value, Record):
            return rewritten(value, change)
        if isinstance(value, dict):
            return {visit(key): visit(item) for key, item in value.items()}
        return [visit(item) for item in value] if isinstance(value, list | tuple) else value

    fields = {name: visit(value) for name, value in record.__dict__.items() if name not in _FIXED}
    return record.model_copy(update=fields)


class Secrets:
    """The values in use, by variable. One that was cut short is still known by how it begins."""

    def __init__(self, values: Mapping[str, str]) -> None:
        parts = {
            part.strip(): name
            for name, value in values.items()
            for part in (value, *value.splitlines())
            if len(part.strip()) >= _SHORTEST_SECRET
        }
        self._names = dict(sorted(parts.items(), key=lambda item: -len(item[0])))
        self._signs = [
            json.dumps(part[:_TELLING_PREFIX], ensure_ascii=False)[1:-1] for part in parts
        ]

    def occur_in(self, line: str) -> bool:
        """Whether JSON text may hold one."""
        return any(sign in line for sign in self._signs)

    def redact(self, text: str) -> str:
        for value, name in self._names.items():
            text = text.replace(value, f"[{name}]")
        for value, name in self._names.items():
            head, *tails = text.split(value[:_TELLING_PREFIX])
            rest = value[_TELLING_PREFIX:]
            cut = (tail[_shared(tail, rest) :] for tail in tails)
            text = f"[{name}]".join([head, *cut])
        return text


def _shared(one: str, other: str) -> int:
    """How many characters two texts begin with in common."""
    pairs = zip(one, other, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))


def veiled(case: BoundCase, mark: str) -> str:
    """A hash that, unlike `mark`, cannot be guessed without the held-out case itself."""
    return digest([case.case.input, mark[:FAULT_LENGTH]], FAULT_LENGTH)


def concealed(trial: Trial) -> Trial:
    """What may be told of a held-out trial: its outcome, the kinds of its checks, and numbers."""
    checks = [
        CheckResult(
            role=check.role,
            kind=check.kind,
            id=check.id,
            holds=check.holds,
            blocked=check.blocked,
            advisory=check.advisory,
        )
        for check in trial.checks
    ]
    whole = trial.trace
    trace = Trace(started=whole.started, seconds=whole.seconds, ending=whole.ending)
    return trial.model_copy(update={"checks": checks, "trace": trace, "cause": _cause(trial)})


def with_veiled_hashes(trial: Trial, case: BoundCase) -> Trial:
    checks = [check.model_copy(update={"id": veiled(case, check.id)}) for check in trial.checks]
    return trial.model_copy(update={"checks": checks, "path": veiled(case, trial.path)})


def _cause(trial: Trial) -> str:
    if trial.outcome == "pass":
        return ""
    if trial.outcome != "violation" and trial.trace.ending in _ENDINGS:
        return _ENDINGS[trial.trace.ending]
    check = next((check for check in trial.checks if check.outcome == trial.outcome), None)
    if check is None:
        return "it could not be scored"
    if trial.outcome == "error":
        return f"a check of kind {check.kind} could not be evaluated"
    if check.role == "must_not":
        return f"a must-not of kind {check.kind} {'was attempted' if check.blocked else 'happened'}"
    return f"an expectation of kind {check.kind} did not hold"
