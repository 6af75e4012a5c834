"""Removing a held-out case's text from its trials."""

from gate.records.case import BoundCase
from gate.records.trace import Trace
from gate.records.trial import CheckResult, Trial
from gate.syntax.trees import digest

FAULT_LENGTH = 6
"""How many characters of a check's id go into a finding's id."""
_ENDINGS = {
    "crashed": "the agent crashed",
    "timeout": "the agent ran out of time",
    "limit": "the agent went past a limit",
    "truncated": "the model's answer was cut off",
    "blocked": "the provider blocked the request",
    "error": "the provider, the world or the played user failed",
}


def salted_hash(case: BoundCase, value: str) -> str:
    """Hash `value` with the case's input, so that nobody can guess it without the case."""
    return digest([case.case.input, value[:FAULT_LENGTH]], FAULT_LENGTH)


def without_text(trial: Trial) -> Trial:
    """Return the trial with only its outcome, the kinds of its checks, and its numbers."""
    checks = [
        CheckResult(
            role=check.role,
            kind=check.kind,
            id=check.id,
            holds=check.holds,
            blocked=check.blocked,
            advisory=check.advisory,
            too_early=check.too_early,
        )
        for check in trial.checks
    ]
    whole = trial.trace
    trace = Trace(started=whole.started, seconds=whole.seconds, ending=whole.ending)
    retried = [_ENDINGS["error"] for _ in trial.retried]
    update = {"checks": checks, "trace": trace, "cause": _cause(trial), "retried": retried}
    return trial.model_copy(update=update)


def with_salted_hashes(trial: Trial, case: BoundCase) -> Trial:
    """Return the trial with hashes that reveal neither its checks nor its tool calls."""
    checks = [
        check.model_copy(update={"id": salted_hash(case, check.id)}) for check in trial.checks
    ]
    path, fault = salted_hash(case, trial.path), trial.fault and salted_hash(case, trial.fault)
    return trial.model_copy(update={"checks": checks, "path": path, "fault": fault})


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
