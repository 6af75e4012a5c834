"""`gate compare`: several agents on identical cases and seeds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gate.commands.options import RunOptions
from gate.commands.run import outcome
from gate.commands.running import environment_hash, load, start_run
from gate.commands.selection import Selection, select
from gate.errors import InputError, Problem, Unmeasured
from gate.gating.case_results import unopened_cases, with_cause
from gate.records.agent import AgentConfig
from gate.records.case import BoundCase, Suite
from gate.records.requests import AgentVersion, TrialRequest
from gate.records.result import Finding, Result, Run
from gate.records.trial import Trial
from gate.repo.checkout import Checkout
from gate.report import comparison
from gate.report.trials import by_case
from gate.runner.runner import Progress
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
    with start_run(suite, options, progress) as run:
        versions = [_version(suite, name, agent, options.out) for name, agent in agents.items()]
        requests = [
            TrialRequest(case, version, version.name, number, run_seed=options.seed or 0)
            for number in range(rounds)
            for case in cases
            for version in versions
        ]
        ran = [trial for _, trial in run.runner.run(requests)]
        of_case, stopped = by_case(ran), run.runner.stopped
        rows = [outcome(case, of_case.get(case.id, []), 1, stopped)[0] for case in cases]
        findings = unopened_cases(suite) if selection == Selection() else []
        findings += filter(None, (_missing_results(name, cases, ran, stopped) for name in agents))
        notes = [f"Not every trial was run: {stopped}."] if stopped else []
        result = Result.of(
            findings, rows, command="compare", seed=options.seed or None, notes=notes
        )
        critical = {case.id for case in cases if case.case.critical or suite.config.policy.critical}
        compared = comparison.compare(Run(result, ran), list(agents), critical)
        return run.finish(result.model_copy(update={"comparison": compared}))


def _candidates(
    suite: Suite, files: Sequence[Path], models: Sequence[str]
) -> dict[str, AgentConfig]:
    """Return each file's agent with each model. A lone candidate is joined by the gate's own."""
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


def _version(suite: Suite, name: str, agent: AgentConfig, out: Path) -> AgentVersion:
    """Return a candidate. Its fingerprint decides whether an unfinished run's trials are reused."""
    config = suite.config.model_copy(update={"agent": agent})
    head = Checkout(replace(suite, config=config), [out])
    fingerprint = digest([head.full_fingerprint(), environment_hash(head)])
    return AgentVersion(name, config, suite.root, fingerprint)


def _missing_results(
    name: str, cases: Sequence[BoundCase], ran: Sequence[Trial], stopped: str | None
) -> Finding | None:
    """Return an error if the candidate has no result for some case."""
    own = [trial for trial in ran if trial.side == name]
    measured = {trial.case for trial in own if trial.outcome != "error"}
    if len(measured) == len(cases):
        return None
    missing = counted(len(cases) - len(measured), "case")
    message = f"It has no result for {missing}" + (f": {stopped}." if stopped else ".")
    return with_cause(Finding(kind="error", subject=name, blocks=True, message=message), own)
