"""Measuring one figure. Each has a seed of its own, so it does not depend on the others."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from benchmarks.verdict import merges
from benchmarks.verdict.situations import Fault, Setting, stage
from gate.records.evidence import Evidence
from gate.verdict.simulation import SimulatedAgents, SimulatedCheck, play

Rule = Callable[[Evidence, SimulatedAgents], SimulatedCheck]
_CHECKS_PER_HISTORY = 20


@dataclass(frozen=True)
class Figure:
    runs: int
    red: float
    stopped: float
    """The share of runs that were red or inconclusive."""
    trials: float
    """Per case, like the next."""
    most_trials: float
    batches: float


def summed_up(runs: list[SimulatedCheck]) -> Figure:
    trials = [sum(run.trials.values()) / len(run.trials) for run in runs]
    return Figure(
        len(runs),
        sum(run.verdict == "fail" for run in runs) / len(runs),
        sum(run.verdict != "pass" for run in runs) / len(runs),
        sum(trials) / len(runs),
        max(trials),
        sum(run.batches for run in runs) / len(runs),
    )


def figure(setting: Setting, fault: Fault, runs: int, rule: Rule = play) -> Figure:
    random = Random(f"{setting} {fault.__name__}")
    return summed_up([rule(*stage(setting, fault, random)) for _ in range(runs)])


def after_merges(setting: Setting, runs: int) -> Figure:
    """An unchanged agent after 50 harmless merges."""
    random = Random(f"{setting} merges")
    histories = range(max(1, runs // _CHECKS_PER_HISTORY))
    checks = (merges.after_harmless_merges(setting, random, _CHECKS_PER_HISTORY) for _ in histories)
    return summed_up([run for each in checks for run in each])


def after_bad_merge(setting: Setting, runs: int) -> Figure:
    random = Random(f"{setting} bad merge")
    return summed_up([merges.after_bad_merge(setting, random) for _ in range(runs)])


def erosion(setting: Setting, runs: int, *, measured: bool = True) -> tuple[float, float]:
    """The share of ten small losses stopped before the tenth, and the mean one that is stopped."""
    random = Random(f"{setting} erosion")
    stops = [merges.first_stopped(setting, random, measured=measured) for _ in range(runs)]
    early = [stop for stop in stops if stop and stop < 10]
    return len(early) / runs, sum(early) / max(1, len(early))
