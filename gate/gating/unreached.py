"""Taking the cases that a change does not reach out of a plan, going by their replays."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from gate.gating.plan import Plan, PlannedCase, ReplayedCase
from gate.gating.replay import CaseReplay
from gate.gating.replay_summary import replay_notes, replay_summary
from gate.process.environment import granted
from gate.records.config import Config
from gate.records.recording import (
    ReplayedTrial,
)
from gate.records.requests import has_draws
from gate.syntax.wording import listed
from gate.verdict.unaffected import unaffected_cases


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
        replay=replay_summary(plan, spared, live, differing),
        notes=(
            *plan.notes,
            *replay_notes(differing, distrusted=not same),
            *_no_key_note(plan, spared),
        ),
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
