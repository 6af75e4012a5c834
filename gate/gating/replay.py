"""Playing a change against the baseline's recordings, to find the cases that it does not reach."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

from gate.gating.plan import Plan, PlannedCase, ReplayedCase
from gate.gating.slow_replay import with_real_delays
from gate.process.environment import granted
from gate.records.baseline import Entry
from gate.records.config import Config
from gate.records.recording import (
    CaseRecording,
    RecordedTrial,
    ReplayedTrial,
    ReplaySummary,
    RequestDifference,
)
from gate.records.requests import Replay, TrialRequest, has_draws
from gate.store.recordings import UnreadableRecording, read_recording, unpacked
from gate.syntax.wording import counted, listed, shortened
from gate.verdict.e_values import RELIABLE
from gate.verdict.rule import USUAL_EFFORT
from gate.verdict.unaffected import unaffected_cases

_QUOTED = 200

log = logging.getLogger(__name__)


@dataclass(slots=True)
class CaseReplay:
    """One case's recording, and how it replayed."""

    planned: PlannedCase
    recording: CaseRecording | None = None
    trials: list[RecordedTrial] = field(default_factory=list)
    replays: list[ReplayedTrial] = field(default_factory=list)
    problem: str = ""
    """Why the recording cannot be used, such as "missing"."""

    @property
    def repeated(self) -> list[bool]:
        """Whether each recorded trial played through with the same requests and outcome."""
        done = [not each.differences for each in self.replays]
        return done + [False] * (len(self.trials) - len(done))

    @property
    def same(self) -> bool:
        return bool(self.trials) and all(self.repeated)


def counts_of(entry: Entry) -> str:
    return f"{entry.passes}/{entry.trials}"


def replay_cases(
    plan: Plan, cases: Sequence[PlannedCase], root: Path, replay: Replay
) -> dict[str, CaseReplay]:
    """Replay the recordings in the gate's folder `root`, for each case that has an entry."""
    found = {planned.key: _read(planned, root) for planned in cases if planned.entry}
    requests = [
        TrialRequest(
            each.planned.case,
            plan.head.agent,
            number=number,
            earlier=each.planned.earlier,
            renamed_tools=each.planned.renamed_tools,
            recorded=trial,
        )
        for each in found.values()
        for number, trial in enumerate(each.trials)
    ]
    owners = {(each.planned.case.id, each.planned.earlier): each for each in found.values()}
    played = replay(requests) if requests else []
    for request, replayed in with_real_delays(played, replay, plan.head.suite.config):
        owners[request.case.id, request.earlier].replays.append(replayed)
    for each in found.values():
        log.debug("Replayed %s: %s.", each.planned.case.id, each.problem or each.repeated)
    return found


def _read(planned: PlannedCase, root: Path) -> CaseReplay:
    assert planned.entry
    found = CaseReplay(planned)
    try:
        found.recording = read_recording(root, planned.entry_id)
        if found.recording is None:
            found.problem = "missing"
        else:
            found.trials = unpacked(found.recording.trials, planned.case)
            if not found.trials or found.recording.entry != counts_of(planned.entry):
                found.problem = "out of date"
    except UnreadableRecording as error:
        found.problem = str(error)
    return found


def with_replays(
    plan: Plan,
    replays: dict[str, CaseReplay],
    may_spare: Callable[[PlannedCase], bool] = lambda _: True,
) -> Plan:
    """Return the plan without the cases that the change is proved not to reach.

    If `may_spare` refuses one, it stays, and its replays only rule the change out as a cause.
    """
    usable = {
        key: each
        for key, each in replays.items()
        if each.recording and each.recording.replays and not each.problem
    }
    same = unaffected_cases({key: each.repeated for key, each in usable.items()})
    has_key = _has_key(plan.head.suite.config)
    spared = [
        usable[planned.key]
        for planned in plan.cases
        if planned.key in same
        and may_spare(planned)
        and _suffices(plan, usable[planned.key])
        and not (has_key and _wants_fresh_trial(plan, usable[planned.key]))
    ]
    if not any(one.trial.outcome == "pass" for each in spared for one in each.replays):
        spared = []  # A run in which nothing passes must be seen to be one.
    keys = {each.planned.key for each in spared}
    live = [
        replace(planned, same_requests=planned.key in same, violation=_violation(replays, planned))
        for planned in plan.cases
        if planned.key not in keys
    ]
    differing = [replays[planned.key] for planned in live if planned.key in replays]
    return replace(
        plan,
        cases=tuple(live),
        replayed=tuple(ReplayedCase(e.planned, [one.trial for one in e.replays]) for e in spared),
        replay=_summary(plan, spared, live, differing),
        notes=(*plan.notes, *_notes(differing, distrusted=not same), *_no_key_note(plan, spared)),
    )


def _has_key(config: Config) -> bool:
    """Return False only if the agent needs keys and has none, as in a fork's pull request."""
    needed = [*config.agent.required_variables, *config.agent.proxy_keys]
    return not needed or any(granted(needed).values())


def _suffices(plan: Plan, replay: CaseReplay) -> bool:
    """Return whether a case that replays needs no live trial for any other reason."""
    planned = replay.planned
    outcomes = {each.trial.outcome for each in replay.replays}
    must_pass = planned.critical or plan.policy.critical
    return outcomes <= ({"pass"} if must_pass else {"pass", "fail"}) and len(replay.trials) >= max(
        planned.least_trials, plan.policy.trials
    )


def _wants_fresh_trial(plan: Plan, replay: CaseReplay) -> bool:
    """Return whether a case may well meet inputs or answers that are unlike the recorded ones."""
    entry = replay.planned.entry
    assert entry and plan.baseline
    has_pass = any(trial.summary.outcome == "pass" for trial in replay.trials)
    return (
        has_draws(replay.planned.case)
        or entry.drifted is not None
        or plan.baseline.drifted_rate is not None
        or (2 * entry.passes > entry.trials and not has_pass)
    )


def _no_key_note(plan: Plan, spared: list[CaseReplay]) -> Iterator[str]:
    if cases := {each.planned.case.id: None for each in spared if _wants_fresh_trial(plan, each)}:
        yield f"Only replayed, with no fresh trial, since there is no key: {listed(cases, 5)}."


def _violation(replays: dict[str, CaseReplay], planned: PlannedCase) -> ReplayedTrial | None:
    played = replays[planned.key].replays if planned.key in replays else []
    return next((each for each in played if each.new_violation), None)


def _summary(
    plan: Plan, spared: list[CaseReplay], live: list[PlannedCase], differing: list[CaseReplay]
) -> ReplaySummary:
    calls, costs = 0.0, []
    for each in spared:
        entry = each.planned.entry
        looks = USUAL_EFFORT.looks if entry and entry.passes >= RELIABLE * entry.trials else 1
        trials = max(each.planned.least_trials, plan.policy.trials, looks)
        calls += trials * fmean(len(trial.calls) for trial in each.trials)
        for used in (one.trial.metrics for one in each.replays):
            cost = (
                None if used.cost is None and used.tokens else (used.cost or 0) + used.grading_cost
            )
            costs.append(cost and cost * trials / len(each.replays))
    return ReplaySummary(
        cases=len({e.planned.case.id for e in spared} - {planned.case.id for planned in live}),
        calls=round(calls),
        cost=None if None in costs else sum(filter(None, costs)),
        differences=_grouped(differing),
    )


def _grouped(replays: list[CaseReplay]) -> list[RequestDifference]:
    """Return each kind of difference once, with its cases. A held-out case is never quoted."""
    groups: dict[tuple[str, bool], RequestDifference] = {}
    for each in sorted(replays, key=lambda each: each.planned.case.set == "holdout"):
        case = each.planned.case
        for found in next((one.differences for one in each.replays if one.differences), []):
            key = found.where, bool(found.changing)
            if key not in groups and case.set == "holdout":
                found = RequestDifference(where="a held-out case's requests or outcome")
                key = found.where, False
            quoted = {"text": shortened(found.text, _QUOTED), "cases": []}
            group = groups.setdefault(key, found.model_copy(update=quoted))
            if case.id not in group.cases[-1:]:
                group.cases.append(case.id)
    return sorted(groups.values(), key=lambda group: -len(group.cases))


def _notes(live: list[CaseReplay], *, distrusted: bool) -> Iterator[str]:
    problems: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for each in live:
        if each.problem or (each.same and each.recording and not each.recording.replays):
            problems[each.problem or "unreliable"][each.planned.case.id] = None
    for problem, cases in problems.items():
        remedy = "Upgrade agent-gate." if "newer" in problem else "`gate baseline` renews it."
        yield f"Measured live, since the recording is {problem}: {listed(cases, 5)}. {remedy}"
    if violated := {
        e.planned.case.id: None for e in live if any(r.new_violation for r in e.replays)
    }:
        yield (
            f"A must-not happened on answers that the baseline recorded: {listed(violated, 5)}. "
            "`gate check` repeats that; `gate run` asks the model anew, and may not."
        )
    same = sum(each.same and not each.problem for each in live)
    if distrusted and same and any(any(each.repeated) and not each.same for each in live):
        yield (
            f"{counted(same, 'case')} replayed, and ran live too: the change reaches some "
            "trials of many other cases, so it may reach unrecorded trials of these."
        )
