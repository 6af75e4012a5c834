"""Which cases a baseline run records, and the files of recordings that it leaves."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from gate import __version__
from gate.gating.entries import trials_for_entry
from gate.gating.experiment import MeasuredCase
from gate.gating.plan import Plan, PlannedCase
from gate.gating.planner import Planner
from gate.gating.replay import CaseReplay, counts_of, replay_cases
from gate.gating.unreached import with_replays
from gate.records.baseline import Baseline
from gate.records.case import BoundCase
from gate.records.recording import RECORDED_TRIALS, CaseRecording, RecordedTrial
from gate.records.requests import Replay
from gate.repo.checkout import Checkout
from gate.store.recordings import (
    ATTRIBUTES,
    ATTRIBUTES_FILE,
    FileChanges,
    packed,
    recording_path,
    render_recording,
    stored_paths,
    stored_text,
)

Recorded = Callable[[str, BoundCase], RecordedTrial | None]
"""Returns what was recorded of the trial with this key."""


def _needs_recording(replay: CaseReplay | None, agent: str) -> bool:
    """Return whether a case should be recorded anew.

    One that does not replay with the very agent and gate that recorded it never would, as with a
    random id in a prompt. Recording it again would only cost money.
    """
    if replay is None or replay.problem:
        return True
    assert replay.recording
    return not replay.same and (
        (replay.recording.agent, replay.recording.gate) != (agent, __version__)
        or replay.planned.change == "edited"
    )


def plan_with_recordings(
    planner: Planner, replay: Replay, *, always: bool
) -> tuple[Plan, dict[str, CaseReplay]]:
    """Plan a baseline run that spares the cases which replay, and records those that need it."""
    plan = planner.plan_baseline(always=always)
    head = plan.head
    if not head.suite.config.records or head.suite.locked:
        return plan, {}
    cases = [*plan.cases, *plan.unchanged]
    replays = replay_cases(plan, cases, head.suite.root, replay)
    due = {c.case.id for c in cases if _needs_recording(replays.get(c.key), head.agent.fingerprint)}
    if any(planned.case.id in due for planned in plan.unchanged):
        plan = planner.plan_baseline(always=always, due=due)
    measures_all = always or bool(plan.baseline and plan.acceptances.allows_growth(plan.baseline))

    def may_spare(planned: PlannedCase) -> bool:
        is_whole = planned.entry and planned.entry.trials >= trials_for_entry(planned.case)
        return bool(is_whole) and planned.change != "edited" and not measures_all

    plan = replace(with_replays(plan, replays, may_spare), notes=plan.notes)
    live = (_with_recording(each) if each.case.id in due else each for each in plan.cases)
    unchanged = (*plan.unchanged, *(each.planned for each in plan.replayed))
    return replace(plan, cases=tuple(live), unchanged=unchanged), replays


def _with_recording(planned: PlannedCase) -> PlannedCase:
    """Return the case with its first trials recorded, whatever their outcomes."""
    config = planned.case.config
    wanted = max(RECORDED_TRIALS, planned.case.case.trials or 1, config.policy.trials)
    count = min(wanted, trials_for_entry(planned.case))
    return replace(planned, recorded_trials=count, least_trials=max(planned.least_trials, count))


def recording_changes(
    head: Checkout,
    baseline: Baseline,
    measured: Sequence[MeasuredCase],
    replays: dict[str, CaseReplay],
    recorded: Recorded,
) -> FileChanges:
    """Return the changes that bring the recordings into line with a baseline that `head` meets."""
    kept = {
        name: each.recording.model_copy(
            update={"case": name, "entry": counts_of(baseline.cases[name]), "replays": each.same}
        )
        for each in replays.values()
        if each.recording and each.trials and (name := each.planned.case.id) in baseline.cases
    }
    for case in measured:
        bound, count = case.planned.case, case.planned.recorded_trials
        trials = [each for one in case.trials[:count] if (each := recorded(one.key, bound))]
        if count and len(trials) == count and bound.id in baseline.cases:
            kept[bound.id] = CaseRecording(
                case=bound.id,
                agent=head.agent.fingerprint,
                gate=__version__,
                entry=counts_of(baseline.cases[bound.id]),
                replays=True,
                trials=packed(trials, bound),
            )
    root = head.suite.root
    files: FileChanges = dict.fromkeys(stored_paths(root))
    files |= {recording_path(name): render_recording(each) for name, each in kept.items()}
    files[ATTRIBUTES_FILE] = ATTRIBUTES if kept else None
    return {path: text for path, text in files.items() if text != stored_text(root, path)}


def unreliable_recordings(replays: dict[str, CaseReplay]) -> FileChanges:
    """Return the changes that stop the recordings which did not replay from sparing any case."""
    return {
        recording_path(each.planned.entry_id): render_recording(
            each.recording.model_copy(update={"replays": False})
        )
        for each in replays.values()
        if each.recording and each.recording.replays and not each.same
    }
