"""Summarising a case's trials: its row in a result, and the cause of a finding."""

from collections import Counter
from collections.abc import Iterable, Sequence

from gate.gating.finding_ids import FindingId, faults_of
from gate.process.environment import HOLDOUT_KEY
from gate.records.case import BoundCase, Suite
from gate.records.requests import has_draws
from gate.records.result import CaseResult, Finding, Status
from gate.records.trial import CheckResult, Outcome, Trial
from gate.syntax.wording import counted

_SHOWN_OUTCOME: dict[str, Outcome] = {"violation": "violation", "error": "error"}


def case_result(case: BoundCase, status: Status, trials: Sequence[Trial]) -> CaseResult:
    outcomes = Counter(trial.outcome for trial in trials)
    return CaseResult(
        id=case.id,
        set=case.set,
        status=status,
        passes=outcomes["pass"],
        trials=len(trials) - outcomes["error"],
        errors=outcomes["error"],
        violations=outcomes["violation"],
        violated_in_replay=any(each.outcome == "violation" and not each.key for each in trials),
        has_draws=has_draws(case),
        type=case.case.type,
        tags=case.case.tags,
        location=case.location if case.set == "scenarios" else None,
    )


def unopened_cases(suite: Suite) -> list[Finding]:
    """Return an error if the suite has sealed cases and there is no key."""
    finding = Finding(
        kind="error",
        subject="holdout",
        blocks=True,
        id=str(FindingId("holdout", "error")),
        message=f"Sealed cases could not be opened ({counted(suite.locked, 'file')}): "
        "there is no key.",
        help=f"Set {HOLDOUT_KEY}, or the action's holdout-key.",
    )
    return [finding] if suite.locked else []


def with_cause(finding: Finding, trials: Sequence[Trial]) -> Finding:
    """Return `finding` with the broken rule and what happened, from its most typical trial."""
    if finding.kind == "error":
        for trial in trials:
            if unknown := trial.unknown_must_not:
                return _with_check(finding, unknown, trial)
    showing = trials_showing(finding.kind, trials)
    if not showing:
        return finding
    usual = Counter(frozenset(faults_of(trial)) for trial in showing).most_common(1)[0][0]
    trial = next(trial for trial in showing if faults_of(trial) == usual)
    check = next((check for check in trial.checks if check.outcome == trial.outcome), None)
    cut_short = trial.trace.ending != "finished" and trial.outcome != "violation"
    if cut_short or check is None:
        return finding.model_copy(update={"detail": trial.cause})
    return _with_check(finding, check, trial)


def _with_check(finding: Finding, check: CheckResult, trial: Trial) -> Finding:
    if not check.rule:  # It is held out.
        return finding.model_copy(update={"detail": trial.cause})
    rule = f"{'must not' if check.role == 'must_not' else 'expected'}: {check.rule}"
    cause = {"rule": rule, "role": check.role, "check": check.rule, "detail": check.detail}
    return finding.model_copy(update=cause)


def errors_in(trial: Trial) -> list[str]:
    """Return the cause of each attempt at a trial that ended in an error."""
    return [*trial.retried, *([trial.cause] if trial.outcome == "error" else [])]


def commonest_error(trials: Iterable[Trial]) -> str:
    causes = Counter(cause for trial in trials for cause in errors_in(trial))
    return causes.most_common(1)[0][0] if causes else ""


def trials_showing(kind: str, trials: Sequence[Trial]) -> list[Trial]:
    """Return the trials that show a finding of this kind."""
    wanted = _SHOWN_OUTCOME.get(kind, "fail")
    showing = [trial for trial in trials if trial.outcome == wanted]
    return showing or [t for t in trials if t.outcome == "violation" and wanted == "fail"]
