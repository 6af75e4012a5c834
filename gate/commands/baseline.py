"""`gate baseline`: measure what has changed, and update the baseline's entries."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gate.commands.options import RunOptions
from gate.commands.planned_runs import experiment_for
from gate.commands.running import load, start_run
from gate.errors import Unmeasured
from gate.gating.accept_commands import accept_command, add_accept_commands
from gate.gating.baseline_updater import BaselineUpdater
from gate.gating.case_results import unopened_cases, with_cause
from gate.gating.entries import entry_status, trials_for_entry
from gate.gating.experiment import Experiment, Measurements
from gate.gating.findings import case_results, findings_of
from gate.gating.offers import unoffered_in
from gate.gating.opened import PathHashes, paths_of
from gate.gating.plan import Plan
from gate.gating.planner import Planner, StoredState
from gate.gating.recorder import plan_with_recordings, recording_changes, unreliable_recordings
from gate.gating.replay import replay_cases
from gate.process.reaper import scratch_folder
from gate.records.baseline import Baseline, OpenedPaths
from gate.records.evidence import MoreTrials, Observation
from gate.records.result import UNMEASURED, CaseResult, Finding, Result, Run, verdict_of
from gate.repo.history import History
from gate.runner.runner import Progress
from gate.store.baseline import BASELINE_FILE, updated_text, write_baseline
from gate.store.recordings import FileChanges, write_changes
from gate.syntax.wording import listed
from gate.verdict.entries import improved_cases

_MOST_NAMED = 8
_MEASURE_AGAIN = (
    "Python code opens a file that has changed since the last baseline run, so a fall may not be "
    "drift. Only the opened files are stored. Run `gate baseline` again to judge that change."
)


@dataclass(frozen=True, slots=True)
class BaselineUpdate:
    """What a baseline run found, and the file that it would write."""

    run: Run
    """Its verdict is `fail` if the agent is worse than a baseline entry, which is then kept."""
    file: Path
    text: str | None
    """The new file. None if nothing in it would change, or if `measured` is false."""
    material: bool = False
    """Whether a status or a fingerprint changed, rather than only counts and means."""
    measured: bool = True
    recordings: FileChanges = field(default_factory=dict)

    @property
    def changes(self) -> FileChanges:
        return self.recordings | ({} if self.text is None else {BASELINE_FILE: self.text})

    def write(self) -> None:
        write_changes(self.file.parents[1], self.recordings)
        if self.text is not None:
            write_baseline(self.file, self.text)


def update_baseline(
    options: RunOptions, progress: Progress, *, always: bool = False
) -> BaselineUpdate:
    """Measure, write the reports, and return the new baseline for the caller to store.

    `always` also measures the cases for which nothing has changed, in order to report drift.
    """
    suite = load(options)
    stored = StoredState.read(suite.root)
    if not suite.cases and not suite.locked:
        raise Unmeasured("there is no case to run")
    with start_run(suite, options, progress, must_start=True) as run, scratch_folder() as folder:
        history = History(run.head, folder, options.fetch)
        planner = Planner(run.head, stored, history, options.seed)
        plan, replays = plan_with_recordings(planner, run.runner.replay, always=always)

        experiment = experiment_for(run, plan, history)
        findings, notes = unopened_cases(suite), list(plan.notes)
        cases: list[CaseResult] = []
        improved: dict[str, list[Observation]] = {}
        dead = None
        if not (plan.skipped or findings):
            measurements, improved = _measure(plan, experiment)
            findings = findings_of(plan, measurements, replace(plan.acceptances, approved=True))
            cases = case_results(plan, measurements, findings)
            # If only some cases were due, their crashes are results, unless the agent cannot start.
            if run.runner.stopped or not plan.unchanged:
                dead = _dead_agent(measurements)
            findings = [dead] if dead else _blocking_only_if_new(plan, findings)
            findings += unoffered_in(plan, measurements)
            notes += measurements.decision.notes

        updater = BaselineUpdater(plan, list(experiment.cases.values()), improved)
        measured = not dead and _is_measured(findings, stopped=run.runner.stopped is not None)
        run.head.opened.update(paths_of(run.opened.paths, "agent"))
        new = updater.baseline(findings, run.corrections, run.opened) if measured else None
        is_withheld = False
        if new and plan.baseline and _fell_unchanged(plan, new, findings):
            new, is_withheld = _with_earlier_hashes(plan, new, run.opened.paths, history)
            notes += [_MEASURE_AGAIN] if is_withheld else []
        recordings = unreliable_recordings(replays)
        if new and not (is_withheld or any(found.blocks for found in findings)):
            played = list(experiment.cases.values())
            recordings = recording_changes(run.head, new, played, replays, run.out.recorded.get)
        result = Result.of(
            _with_help(plan, findings),
            cases,
            command="baseline",
            notes=[*notes, *updater.notes, *_kept_entries_note(plan, findings)],
            report_only=plan.policy.report_only,
            skipped=plan.skipped,
            seed=plan.seed or None,
        )
        finished = run.finish(result, plan)
    file = suite.root / BASELINE_FILE
    if new is None or run.runner.interrupted:
        return BaselineUpdate(finished, file, None, measured=False)
    text = updated_text(suite.root, new)
    material = bool(recordings) or _is_material(plan.baseline, new)
    return BaselineUpdate(finished, file, text, material, recordings=recordings)


def verify_recordings(options: RunOptions, progress: Progress) -> FileChanges:
    """Return the changes that disable the recordings which the agent does not repeat.

    No model is called.
    """
    suite = load(options)
    stored = StoredState.read(suite.root)
    with start_run(suite, options, progress) as run, scratch_folder() as folder:
        plan = Planner(run.head, stored, History(run.head, folder, options.fetch)).plan_baseline()
        cases = [*plan.cases, *plan.unchanged]
        return unreliable_recordings(replay_cases(plan, cases, suite.root, run.runner.replay))


def _records_drift(old: Baseline, new: Baseline) -> bool:
    return new.drifted_rate != old.drifted_rate or any(
        entry.drifted and entry != old.cases.get(id_) for id_, entry in new.cases.items()
    )


def _fell_unchanged(plan: Plan, new: Baseline, findings: Sequence[Finding]) -> bool:
    """Return whether the agent does worse than before, though it seems to be the same one."""
    assert plan.baseline
    failed = plan.same_agent and not plan.unchanged and verdict_of(findings) == "fail"
    return failed or _records_drift(plan.baseline, new)


def _with_earlier_hashes(
    plan: Plan, new: Baseline, opened: OpenedPaths, history: History
) -> tuple[Baseline, bool]:
    """Return the baseline with the earlier hashes of files that are first seen opened.

    The next run then judges a change to one. Also return whether a record of drift is withheld,
    since that change may explain it.
    """
    old, head = plan.baseline, plan.head
    assert old
    if not (opened and head.commit):
        return new, False
    stored_at = history.last_commit_of(head.suite.root / BASELINE_FILE) or head.commit
    then, known = PathHashes(head, history.snapshot(stored_at)), old.opened or {}
    earlier = {
        path: dict.fromkeys(hashes, then.of(path) or "") | known.get(path, {})
        for path, hashes in opened.items()
    }
    if earlier == opened:
        return new, False
    is_withheld = _records_drift(old, new)
    return (old if is_withheld else new).model_copy(update={"opened": known | earlier}), is_withheld


def _measure(
    plan: Plan, experiment: Experiment
) -> tuple[Measurements, dict[str, list[Observation]]]:
    """Judge the agent as a check would. If it passes, also return the trials of improved cases."""
    measurements = experiment.run()
    if any(f.blocks and f.kind != "nothing-passed" for f in measurements.decision.findings):
        return measurements, {}
    cases = experiment.cases

    def more_trials(counts: dict[str, int]) -> dict[str, list[Observation]]:
        known = {key: len(cases[key].evidence.change) for key in counts}
        if counts:
            experiment.run_batch([MoreTrials(key, "change", n) for key, n in counts.items()])
        return {key: cases[key].evidence.change[start:] for key, start in known.items()}

    proved = improved_cases([case.evidence for case in cases.values()], plan.policy, more_trials)
    improved = more_trials({key: trials_for_entry(cases[key].planned.case) for key in proved})
    # Decide again, since those trials can hold a violation like any others.
    return experiment.run(), improved


def _dead_agent(measurements: Measurements) -> Finding | None:
    """Return a finding if no trial ran to its end, which leaves nothing worth storing."""
    trials = [trial for case in measurements.cases for trial in case.trials]
    if not trials or any(trial.trace.ending not in ("crashed", "timeout") for trial in trials):
        return None
    finding = Finding(
        kind="nothing-passed",
        blocks=True,
        message="The agent crashed or hung in every trial, so there is nothing to store.",
        help="Fix it, and run `gate baseline` again.",
    )
    return with_cause(finding, trials)


def _blocking_only_if_new(plan: Plan, findings: Sequence[Finding]) -> list[Finding]:
    """A baseline run fails on new faults. It only records those that are known or accepted."""
    known = {planned.case.id for planned in plan.cases if planned.known_faults}
    return [
        found.model_copy(update={"blocks": False})
        if (found.kind in ("violation", "failure") and found.case in known)
        or (found.only_with_change and not found.case)
        else found
        for found in findings
        if not (found.kind == "nothing-passed" and plan.unchanged)
    ]


def _is_measured(findings: Sequence[Finding], *, stopped: bool) -> bool:
    """Return whether the trials are complete enough to store.

    An undecided case is no obstacle if its retests were dropped only because the run had failed.
    """
    open_kinds = {found.kind for found in findings if found.blocks}.intersection(UNMEASURED)
    if "error" in open_kinds:
        return False
    return not open_kinds or (not stopped and verdict_of(findings) == "fail")


def _kept_entries_note(plan: Plan, findings: Sequence[Finding]) -> list[str]:
    worse = {found.case for found in findings if found.blocks or found.kind == "drift"}
    kept = [
        f"{planned.case.id} ({planned.entry.passes}/{planned.entry.trials})"
        for planned in plan.cases
        if planned.entry and planned.case.id in worse
    ]
    if not kept:
        return []
    return [
        f"Baseline entries kept: {listed(kept, _MOST_NAMED)}. An entry is lowered only under an "
        "acceptance: write one with `gate accept`, and the next baseline run lowers it."
    ]


def _with_help(plan: Plan, findings: list[Finding]) -> list[Finding]:
    """Add the accept commands. Errors get none, since waiving them would store nothing."""
    errors = [found for found in findings if found.kind == "error"]
    others = [found for found in findings if found.kind != "error"]
    helped = add_accept_commands(plan.head, others, needs_approval=False)
    for place, found in enumerate(helped):
        if found.case and found.kind in ("drift", "broken-on-base"):
            advice = f"To lower its baseline entry, run {accept_command(plan.head, found.id)}."
            helped[place] = found.model_copy(update={"help": advice})
    return [*helped, *errors]


def _is_material(old: Baseline | None, new: Baseline) -> bool:
    if old is None or old.opened != new.opened:
        return True
    if (old.agent, old.drifted_rate) != (new.agent, new.drifted_rate):
        return True
    before, after = ({c: entry_status(e) for c, e in each.cases.items()} for each in (old, new))
    return before != after
