"""Preparing a started run to follow a plan, for `gate check` and `gate baseline`."""

from dataclasses import replace
from pathlib import Path

from gate.commands.reuse import EarlierRun, difference, manifest_of
from gate.commands.running import ActiveRun
from gate.gating.experiment import Experiment
from gate.gating.plan import Plan
from gate.gating.replay import replay_cases
from gate.gating.unreached import with_replays
from gate.records.requests import TrialRunner
from gate.repo.history import History
from gate.runner.shards import ShardedRunner
from gate.store.reusable import write_manifest


def begin_check(run: ActiveRun, plan: Plan) -> Plan:
    """Take up the earlier check's trials if they fit `plan`, and record what this one measures.

    Return the plan to run, which has the seed of any trials that are reused.
    """
    if plan.skipped:
        run.out.forget_earlier()
        run.earlier = EarlierRun()
        return plan
    now, options = manifest_of(plan, run.setting, run.started), run.options
    if then := run.earlier.manifest:
        # Shards have to agree on the seed, whether or not each has the earlier run.
        fixed_seed = options.seed is not None or bool(options.shard or options.merge)
        problem = difference(then, now, fixed_seed=fixed_seed)
        if not problem and run.reused:
            run.runner.reuse_for_free(run.reused)
            return replace(plan, seed=then.seed)
        run.earlier = EarlierRun(problem=problem or "the earlier check ran none")
        run.out.forget_earlier()
        run.runner.reuse([])
    write_manifest(run.out.path, now)
    return plan


def without_replayed(run: ActiveRun, plan: Plan, root: Path) -> Plan:
    """Return the plan without the cases that repeat their recordings in the folder `root`."""
    _redact_secrets_of(run, plan)
    return with_replays(plan, replay_cases(plan, plan.cases, root, run.runner.replay))


def experiment_for(run: ActiveRun, plan: Plan, history: History) -> Experiment:
    return Experiment(plan, _runner_for(run, plan), history.agent_at, run.out.append_reused)


def _redact_secrets_of(run: ActiveRun, plan: Plan) -> None:
    """The change may still print a secret that only the base's config names."""
    if earlier := plan.base.suite if plan.base else plan.base_agent:
        run.out.redactor.add_variables_of(earlier.config)


def _runner_for(run: ActiveRun, plan: Plan) -> TrialRunner:
    """Return the runner for a plan's trials, which obeys `--shard` and `--merge`."""
    _redact_secrets_of(run, plan)
    entries = plan.baseline.cases if plan.baseline else {}
    return ShardedRunner(
        run.runner,
        run.out,
        shard=run.options.shard,
        merge=run.options.merge,
        commit=run.head.commit,
        durations={id_: e.seconds for id_, e in entries.items() if e.seconds is not None},
        recipients=plan.recipients,
        opened=run.opened.paths,
        add_opened=run.opened.add_from_shards,
    )
