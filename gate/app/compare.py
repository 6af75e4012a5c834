"""`gate compare`: several agents on identical cases and seeds."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gate.app.bench import load, open_bench, unopened
from gate.app.lane import Contender
from gate.app.options import Progress, RunOptions
from gate.app.run import outcome
from gate.app.selection import Selection, select
from gate.app.tally import with_cause
from gate.errors import InputError, Problem, Unmeasured
from gate.process.environment import granted
from gate.records.agent import AgentConfig
from gate.records.case import BoundCase, Suite
from gate.records.result import Finding, Run
from gate.records.trial import Trial
from gate.repo.checkout import Checkout
from gate.report import comparison
from gate.report.contrast import by_case
from gate.runner.trial import Job
from gate.suite.load import config_path, load_agent
from gate.syntax.trees import digest
from gate.syntax.wording import counted

# Sides that mean something else in every report.
_RESERVED = ("change", "base", "anchor")


def compare(
    options: RunOptions,
    files: Sequence[Path],
    models: Sequence[str],
    selection: Selection,
    trials: int | None,
    progress: Progress,
) -> Run:
    """Each candidate plays each chosen case `trials` times, taking turns with the others."""
    suite = load(options)
    agents = _candidates(suite, files, models)
    cases = select(suite, selection, options.out)
    if not cases:
        raise Unmeasured("there is no case to run")
    rounds = trials or suite.config.baseline.trials
    with open_bench(suite, options, progress) as bench:
        for name, agent in agents.items():
            bench.enter(name, _contender(suite, agent, options.out))
        jobs = [Job(case, name, n) for n in range(rounds) for case in cases for name in agents]
        ran = [trial for _, trial in bench.run(jobs)]
        of_case = by_case(ran)
        rows = [outcome(case, of_case.get(case.id, []), 1, bench.stopped)[0] for case in cases]
        findings = [*unopened(suite)] if selection == Selection() else []
        findings += filter(None, (_gaps(name, cases, ran, bench.stopped) for name in agents))
        notes = [f"Not every trial was run: {bench.stopped}."] if bench.stopped else []
        result = bench.result(findings, rows, command="compare", notes=notes)
        critical = {case.id for case in cases if case.case.critical or suite.config.policy.critical}
        compared = comparison.compare(Run(result, ran), list(agents), critical)
        return bench.publish(result.model_copy(update={"comparison": compared}))


def _candidates(
    suite: Suite, files: Sequence[Path], models: Sequence[str]
) -> dict[str, AgentConfig]:
    """Each file's agent, with each model. A lone candidate meets the gate's own agent."""
    own = suite.config.agent
    loaded = {
        str(file): own if config_path(file) == suite.path else load_agent(file, root=suite.root)
        for file in files
    }
    named = list(loaded.items())
    if models:
        named = [
            (f"{model} in {file}" if len(loaded) > 1 else model, _with_model(agent, model, file))
            for file, agent in (loaded or {suite.path.name: own}).items()
            for model in dict.fromkeys(models)
        ]
    if len(named) == 1 and named[0][1] != own:
        taken = own.model is None or own.model == named[0][0] or not models
        named.insert(0, (suite.path.name if taken else str(own.model), own))
    if len(named) < 2:
        advice = "name other agents with --agent FILE, or other models with --model NAME"
        raise InputError(Problem("one-candidate", "there is nothing to compare with", advice))
    return {f"{name} (candidate)" if name in _RESERVED else name: agent for name, agent in named}


def _with_model(agent: AgentConfig, model: str, file: str) -> AgentConfig:
    if not model.strip():
        raise InputError(Problem("no-model", "--model is empty", "give the name of a model"))
    if agent.kind != "model":
        message = f"--model needs a `model` agent, and that of {file} is a `{agent.kind}` agent"
        advice = "put a model agent in a file of its own, and name that with --agent"
        raise InputError(Problem("not-a-model", message, advice))
    return agent.model_copy(update={"model": model})


def _contender(suite: Suite, agent: AgentConfig, out: Path) -> Contender:
    """Its fingerprint decides whether an interrupted run's trials still stand."""
    config = suite.config.model_copy(update={"agent": agent})
    files = Checkout(replace(suite, config=config), [out]).agent_fingerprint()
    return Contender(
        config, suite.root, digest([files, granted(agent.env), agent.http and time.time()])
    )


def _gaps(
    name: str, cases: Sequence[BoundCase], ran: Sequence[Trial], stopped: str | None
) -> Finding | None:
    """An error, if the candidate has no result for some case."""
    own = [trial for trial in ran if trial.side == name]
    measured = {trial.case for trial in own if trial.outcome != "error"}
    if len(measured) == len(cases):
        return None
    missing = counted(len(cases) - len(measured), "case")
    message = f"It has no result for {missing}" + (f": {stopped}." if stopped else ".")
    return with_cause(Finding(kind="error", subject=name, blocks=True, message=message), own)
