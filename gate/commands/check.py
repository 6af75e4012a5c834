"""`gate check`: did this change make the agent worse?"""

from dataclasses import replace
from pathlib import Path

from gate.commands.options import CheckOptions
from gate.commands.planned_runs import begin_check, experiment_for, without_replayed
from gate.commands.running import load, start_run
from gate.errors import Unmeasured
from gate.gating.claims import refuted_claims, run_claims
from gate.gating.conclusion import Review, conclude
from gate.gating.one_round import measure, with_must_nots_of
from gate.gating.plan import MatchedFinding, Plan
from gate.gating.planner import Planner, StoredState
from gate.process.reaper import scratch_folder
from gate.records.result import Finding, Run
from gate.repo.history import History
from gate.runner.runner import Progress


def check(options: CheckOptions, progress: Progress) -> Run:
    """Judge the change, write the reports, and return the run.

    Bad input raises `InputError` before anything is run or written.
    """
    suite = load(options)
    stored = StoredState.read(suite.root)  # The working tree's baseline and acceptances.
    with start_run(suite, options, progress) as run, scratch_folder() as folder:
        history = History(run.head, folder, options.fetch)

        # 1. Plan: pair each case with the base's, and find the rules that the change weakens.
        planner = Planner(run.head, stored, history, options.seed)
        plan = planner.plan_check(options.base, always=options.always)
        plan = begin_check(run, plan)

        # 2. Run: set aside the cases that repeat their recordings. Then play batches of live trials
        # until the verdict rule has decided every other case.
        if recordings := _recordings_for(plan, options):
            plan = without_replayed(run, plan, recordings)
        experiment = experiment_for(run, plan, history)
        try:
            measurements = None if plan.skipped else measure(plan, experiment, run.reused)
        except Unmeasured as error:
            plan, measurements = _with_run_error(plan, error), None
        of_claims = run_claims(plan, run.runner)
        measurements = measurements and with_must_nots_of(of_claims, experiment, measurements)

        # 3. Judge: apply acceptances to the findings. Any that still blocks decides the verdict.
        result = conclude(plan, measurements, _review(plan, options))
        findings = [*result.findings, *refuted_claims(plan, of_claims)]
        result = result.model_copy(update={"findings": findings})

        # 4. Explain: with the trials that are left, find the lines that caused each red.
        if measurements and any(finding.case for finding in result.findings):
            from gate.commands.culprits import with_culprits

            result = with_culprits(run, plan, measurements, result, options.proposed)
        return run.finish(result, plan)


def _recordings_for(plan: Plan, options: CheckOptions) -> Path | None:
    """Return the gate whose recordings may be replayed. A change never supplies its own."""
    owner = plan.head if options.base is None else plan.base
    if plan.skipped or options.fresh or options.always or not (owner and plan.baseline):
        return None
    both_record = owner.suite.config.records and plan.head.suite.config.records
    return owner.suite.root if both_record else None


def _with_run_error(plan: Plan, error: Unmeasured) -> Plan:
    message = f"The run could not go on: {error}."
    advice = "Put that right, and run the check again, with all of its shards if it has any."
    finding = Finding(kind="error", subject="run", blocks=True, message=message, help=advice)
    return replace(plan, findings=(*plan.findings, MatchedFinding(finding, acceptance=None)))


def _review(plan: Plan, options: CheckOptions) -> Review:
    """Find out who stands behind the change. GitHub is asked only if the answer can matter."""
    by_admin = plan.approver == "reviewer-or-admin" and options.by_admin()
    if by_admin or plan.approver == "not-needed":
        return Review(approved=True, by_admin=by_admin)
    return Review(approved=bool(plan.acceptances.added) and options.approved(), by_admin=False)
