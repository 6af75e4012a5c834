"""Running the trials that the verdict rule asks for, until it has decided."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from gate.gating.finding_ids import faults_of
from gate.gating.plan import Plan, PlannedCase
from gate.records.evidence import CaseEvidence, Decision, Evidence, MoreTrials, Observation, observe
from gate.records.requests import AgentVersion, TrialRequest, TrialRunner
from gate.records.trial import Trial
from gate.verdict.rule import decide

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class MeasuredCase:
    """A planned case with its trials so far."""

    planned: PlannedCase
    evidence: CaseEvidence
    """The trials of every side, as the verdict rule sees them."""
    trials: list[Trial] = field(default_factory=list)
    """The change's own trials, in full."""
    base_causes: set[str] = field(default_factory=set)
    """Why the base's trials did not pass."""


@dataclass(frozen=True, slots=True)
class Measurements:
    cases: list[MeasuredCase]
    decision: Decision


class Experiment:
    """Collects the evidence for a plan.

    `agent_at` returns the agent of a commit, or None. It is called only if the rule asks for trials
    at an anchor: the commit at which a baseline entry was measured. `store` keeps a trial that the
    runner has not stored.
    """

    def __init__(
        self,
        plan: Plan,
        runner: TrialRunner,
        agent_at: Callable[[str], AgentVersion | None],
        store: Callable[[Trial], object],
    ) -> None:
        self._plan, self._runner, self._agent_at, self._store = plan, runner, agent_at, store
        self.cases = {each.key: MeasuredCase(each, _empty_evidence(each)) for each in plan.cases}
        self.evidence = self._evidence()

    def run(self) -> Measurements:
        """Run batches of trials until the rule decides. It may be called again after more."""
        cases = list(self.cases.values())
        evidence = self.evidence
        if self._plan.replayed and not self.cases:
            self._runner.run([])  # A shard ends here, and a merge checks that the shards agree.
        while True:
            evidence.stopped = self._runner.stopped
            self._mark_accepted_violations()
            answer = decide(evidence)
            if not isinstance(answer, Decision):
                self.run_batch(answer)
            elif not self._add_replayed_violations():
                self._log_decision(answer)
                return Measurements(cases, answer)

    def run_batch(self, wanted: Sequence[MoreTrials]) -> None:
        """Run these trials and add them to the evidence.

        They go round by round and, within a round, case by case. So a case's sides run next to
        each other, and a bad minute at the provider affects them alike.
        """
        places = {key: place for place, key in enumerate(dict.fromkeys(w.case for w in wanted))}
        ordered = sorted(
            (
                (offset, places[each.case], request)
                for each in wanted
                for offset, request in enumerate(self._requests(each))
            ),
            key=lambda item: item[:2],
        )
        owners = {
            (c.planned.case.id, c.planned.earlier): c for c in map(self.cases.get, places) if c
        }
        log.debug("The rule asks for %d trials of %d cases.", len(ordered), len(places))
        for request, trial in self._runner.run([request for _, _, request in ordered]):
            case = owners[trial.case, trial.earlier]
            case.evidence.of_side(request.side).append(observe(trial))
            if request.side == "change":
                case.trials.append(trial)
            elif request.side == "base" and trial.outcome != "pass":
                case.base_causes.add(trial.cause)

    def _evidence(self) -> Evidence:
        plan, baseline = self._plan, self._plan.baseline
        return Evidence(
            [case.evidence for case in self.cases.values()],
            plan.policy,
            may_share_fault=plan.may_share_fault,
            replayed=[each.planned.entry for each in plan.replayed if each.planned.entry],
            drift_can_be_recorded=bool(plan.base) and any(c.base_measured for c in plan.cases),
            drifted_rate=baseline.drifted_rate if baseline else None,
            loss_accepted=bool(baseline and plan.acceptances.merged_suite_loss(baseline)),
        )

    def _requests(self, wanted: MoreTrials) -> list[TrialRequest]:
        """Return the requests for one side of one case. If its agent cannot run, record errors."""
        case, side = self.cases[wanted.case], wanted.side
        planned, observations = case.planned, case.evidence.of_side(side)
        agent = self._agent_for(planned, side)
        if agent is None:
            observations += [Observation("error")] * wanted.count
            return []
        given, renamed_tools = planned.case, planned.renamed_tools
        if side != "change":
            given, renamed_tools = planned.base_case or given, {}
        numbers = range(len(observations), len(observations) + wanted.count)
        return [
            TrialRequest(
                given,
                agent,
                side,
                n,
                planned.earlier,
                renamed_tools,
                self._plan.seed,
                record=side == "change" and n < planned.recorded_trials,
            )
            for n in numbers
        ]

    def _agent_for(self, planned: PlannedCase, side: str) -> AgentVersion | None:
        if side == "change":
            return self._plan.head.agent
        if side == "base":
            return self._plan.base_agent
        anchor = planned.entry.anchor if planned.entry else None
        return self._agent_at(anchor) if anchor else None

    def _add_replayed_violations(self) -> bool:
        """Add each violation that only a replay has shown, and return whether there was one.

        The model really gave those answers to those requests, however seldom it does so.
        """
        added = False
        for case in self.cases.values():
            replayed = case.planned.violation
            if replayed and not any(trial.outcome == "violation" for trial in case.trials):
                trial = replayed.trial.model_copy(update={"number": len(case.evidence.change)})
                case.trials.append(trial)
                case.evidence.change.append(observe(trial))
                self._store(trial)
                added = True
        return added

    def _mark_accepted_violations(self) -> None:
        """Tell the rule which cases violate only must-nots that are accepted across cases."""
        acceptances = self._plan.acceptances
        for case in self.cases.values() if acceptances.across_cases else ():
            violations = (trial for trial in case.trials if trial.outcome == "violation")
            violated = {fault for trial in violations for fault in faults_of(trial)}
            acceptance = acceptances.covering_across_cases(case.planned.case, violated)
            case.evidence.violation_accepted = acceptance is not None

    def _log_decision(self, decision: Decision) -> None:
        for key, case in self.cases.items() if log.isEnabledFor(logging.DEBUG) else ():
            counts = [
                f"{side} {sum(each.outcome == 'pass' for each in seen)}/{len(seen)}"
                for side in ("change", "base", "anchor")
                if (seen := case.evidence.of_side(side))
            ]
            decided = decision.cases[key]
            what = (case.planned.case.id, decided.status, ", ".join(counts), decided.note)
            log.debug("Decided %s: %s (%s). %s", *what)


def _empty_evidence(planned: PlannedCase) -> CaseEvidence:
    return CaseEvidence(
        planned.key,
        planned.case.set,
        planned.entry,
        least_trials=planned.least_trials,
        critical=planned.critical,
        base_runs=planned.base_runs,
        anchor_runs=planned.anchor_runs,
        base_measured=planned.base_measured,
        unknown_before=planned.unknown_before,
        same_requests=planned.same_requests,
        accepted=planned.accepted or planned.known_faults,
    )
