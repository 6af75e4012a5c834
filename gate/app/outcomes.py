"""From the rule's decision to a result's cases and findings, each with its cause and its id."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from gate.app.bench import Bench
from gate.app.settle import Contest
from gate.app.tally import case_result, telling_trials, with_cause
from gate.records.evidence import Decision
from gate.records.result import CaseResult, Finding, Status
from gate.records.trial import Trial
from gate.trust.binding import Binding, bar_of, faults_of, mark_of
from gate.trust.ledger import Ledger

_ORDER: tuple[Status, ...] = get_args(Status)
_UNTIL_FIXED = (
    "A violation that was already there blocks every change until it is fixed, or accepted with "
    "`--across-cases --until YYYY-MM-DD`."
)


def changes_own(contest: Contest) -> list[Trial]:
    return [trial for trial in contest.trials if trial.side == "change"]


def binding_for(bench: Bench, contest: Contest, kind: str) -> Binding:
    """What an acceptance of this finding names, but for the faults.

    A suspect whose retests were cut short is accepted as the regression that it may be.
    """
    version = contest.formerly if contest.earlier and contest.formerly else contest.case
    return Binding(
        contest.case.id,
        "regression" if kind == "unsettled" else kind,
        mark_of(bench.fingerprints.own(version)),
        bar_of(bench.baseline, contest.stored_as or contest.case.id),
    )


def conclude(
    bench: Bench, contests: Sequence[Contest], decision: Decision, ledger: Ledger | None = None
) -> tuple[list[Finding], list[CaseResult]]:
    """The findings, accepted where `ledger` says so, and a row for each case."""
    ledger = ledger or Ledger([], [], lambda: False)
    by_id = {contest.evidence.id: contest for contest in contests}
    findings = [
        _of_case(bench, by_id[found.case], found, decision, ledger)
        if found.case
        else _of_suite(bench, found, ledger)
        for found in decision.findings
    ]
    blocked = {(finding.case, finding.earlier) for finding in findings if finding.blocks}
    accepted = {finding.case for finding in findings if finding.accepted}
    rows: dict[str, CaseResult] = {}
    for contest in sorted(contests, key=lambda contest: contest.earlier):
        name, ruling = contest.case.id, decision.cases[contest.evidence.id]
        if contest.earlier and (
            (name, True) not in blocked
            or _ORDER.index(rows[name].status) <= _ORDER.index(ruling.status)
        ):
            continue
        extra = {"before": ruling.before, "note": ruling.note, "change": contest.change}
        row = case_result(contest.case, ruling.status, changes_own(contest))
        rows[name] = row.model_copy(update={**extra, "accepted": name in accepted})
    return findings, list(rows.values())


def _of_case(
    bench: Bench, contest: Contest, found: Finding, decision: Decision, ledger: Ledger
) -> Finding:
    trials = changes_own(contest)
    seen = Counter(
        fault for trial in telling_trials(found.kind, trials) for fault in faults_of(trial)
    )
    unbound = binding_for(bench, contest, found.kind)
    binding = Binding(*unbound.target, frozenset(seen))
    known = {"case": contest.case.id, "earlier": contest.earlier, "id": str(binding)}
    finding = with_cause(found.model_copy(update=known), trials)
    if not (found.blocks or found.accepted):
        return finding
    # Every violated must-not has to be accepted. A noisy agent's rare failures need not.
    most = max(seen.values(), default=0)
    needed = {
        fault for fault, times in seen.items() if found.kind == "violation" or 2 * times > most
    }
    before = decision.cases[contest.evidence.id].before
    acceptance = ledger.covering(
        binding, needed, stored=bool(before and before.source == "baseline")
    )
    if found.kind == "violation":
        acceptance = acceptance or ledger.standing_for(contest.case, needed)
        if _violated_before(contest):
            finding = finding.model_copy(update={"help": _UNTIL_FIXED})
    return ledger.apply(finding.model_copy(update={"blocks": True, "accepted": False}), acceptance)


def _violated_before(contest: Contest) -> bool:
    stored, base = contest.evidence.stored, contest.evidence.base
    return bool(stored and stored.violations) or any(s.outcome == "violation" for s in base)


def _of_suite(bench: Bench, found: Finding, ledger: Ledger) -> Finding:
    kind = "slip" if found.kind == "unsettled" else found.kind
    name = str(Binding(found.subject or "suite", kind, "", bar_of(bench.baseline, None)))
    finding = found.model_copy(update={"id": name})
    if found.kind == "nothing-passed":
        finding = with_cause(finding, [t for t in bench.trials if t.side == "change"])
    return ledger.judge(finding)
