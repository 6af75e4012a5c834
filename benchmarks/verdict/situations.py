"""Simulated pull requests: a suite, its baseline, and the agents before and after."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from math import exp, log
from random import Random

from gate.records.baseline import Entry
from gate.records.evidence import CaseEvidence, Evidence, Observation, Side
from gate.records.policy import Policy
from gate.verdict.e_values import RELIABLE
from gate.verdict.simulation import SimulatedAgents, with_one_fallen, with_points_lost

Rates = dict[str, float]

PROFILES: dict[str, Callable[[Random], float]] = {
    # Fitted to four runs of each task: tau2-bench's entries at 80% or better, and gpt-4o on
    # tau-bench's airline tasks.
    "strong": lambda random: random.betavariate(2.04, 0.27),
    "mixed": lambda random: random.betavariate(0.64, 0.86),
    "near 50%": lambda random: random.betavariate(50, 50),
    "near 90%": lambda random: random.betavariate(90, 10),
    "deterministic": lambda random: float(random.random() < 0.9),
}
STORED_TRIALS = 5
POLICY = Policy()

# Any agent passes by an unusual path now and then. That costs trials and tells nothing.
DETOURS = 0.1
USUAL, DETOUR, FAIL = Observation("pass", "usual"), Observation("pass", "odd"), Observation("fail")


@dataclass(slots=True)
class PathAgents(SimulatedAgents):
    telltale: float = 0
    """How often a fallen case takes a new path when it does pass. Zero unless stated."""

    def trials(self, case: CaseEvidence, side: Side, count: int) -> list[Observation]:
        rate, draw = self.rates[side][case.id], self.random.random
        detours = DETOURS
        if self.telltale and rate < self.rates["base"][case.id]:
            detours += (1 - DETOURS) * self.telltale
        odd = rate * detours
        return [
            DETOUR if (x := draw()) < odd else USUAL if x < rate else FAIL for _ in range(count)
        ]


@cache
def _entry(passes: int, trials: int, paths: frozenset[str]) -> Entry:
    return Entry(fingerprint="", passes=passes, trials=trials, paths=sorted(paths))


def measure(
    agents: SimulatedAgents, case: CaseEvidence, side: Side, trials: int = STORED_TRIALS
) -> Entry:
    paths = [seen.path for seen in agents.trials(case, side, trials) if seen is not FAIL]
    return _entry(len(paths), trials, frozenset(paths))


@dataclass(frozen=True)
class Setting:
    profile: str = "strong"
    cases: int = 100
    base: bool = True
    baseline: bool = True
    held_out: float = 0.2
    telltale: float = 0
    # These are left out of the text that seeds a figure, so that they are compared on like draws.
    may_share_fault: bool = field(default=False, repr=False)
    stored_trials: int = field(default=STORED_TRIALS, repr=False)


Fault = Callable[[Rates, Random], dict[Side, Rates] | None]
"""From the rates when the baseline was measured to those of each side now. None: try another."""


def unchanged(rates: Rates, random: Random) -> dict[Side, Rates]:
    return {"base": rates, "change": rates}


def falls_to(rate: float) -> Fault:
    def fault(rates: Rates, random: Random) -> dict[Side, Rates] | None:
        after = with_one_fallen(rates, rate, random)
        return {"base": rates, "change": after} if after else None

    fault.__name__ = f"falls to {rate}"
    return fault


def loses(points: float) -> Fault:
    def fault(rates: Rates, random: Random) -> dict[Side, Rates] | None:
        after = with_points_lost(rates, points)
        return {"base": rates, "change": after} if after else None

    fault.__name__ = f"loses {points}"
    return fault


def loses_on_hard_cases(rates: Rates, random: Random) -> dict[Side, Rates]:
    """Ten points again, as an equal step in log odds: the flaky cases bear most of it."""
    logits = {case: log((rate + 1e-9) / (1 - rate + 1e-9)) for case, rate in rates.items()}
    low, high, target = 0.0, 30.0, sum(rates.values()) - 0.1 * len(rates)
    for _ in range(14):
        step = (low + high) / 2
        after = {case: 1 / (1 + exp(step - logit)) for case, logit in logits.items()}
        low, high = (step, high) if sum(after.values()) > target else (low, step)
    return {"base": rates, "change": after}


def drifts(rates: Rates, random: Random) -> dict[Side, Rates] | None:
    """The provider changes: five reliable cases fall, for every commit's agent alike."""
    reliable = [case for case, rate in rates.items() if rate >= RELIABLE]
    if len(reliable) < 5:
        return None
    now = rates | {case: random.uniform(0, 0.5) for case in random.sample(reliable, 5)}
    return {"base": now, "change": now}


def both_fall(rates: Rates, random: Random) -> dict[Side, Rates] | None:
    """The change breaks one reliable case through something that the base uses too."""
    after = with_one_fallen(rates, 0.2, random)
    return {"base": after, "change": after} if after else None


def breaks(rates: Rates, random: Random) -> dict[Side, Rates]:
    return {"base": rates, "change": dict.fromkeys(rates, 0.0)}


def stage(setting: Setting, fault: Fault, random: Random) -> tuple[Evidence, PathAgents]:
    """A new suite with a freshly measured baseline, and a pull request with this fault."""
    draw = PROFILES[setting.profile]
    sides = None
    while sides is None:
        rates = {str(number): draw(random) for number in range(setting.cases)}
        sides = fault(rates, random)
    agents = PathAgents({**sides, "anchor": rates}, random, setting.telltale)
    held = setting.cases * setting.held_out
    cases = []
    for number, name in enumerate(rates):
        case = CaseEvidence(name, "holdout" if number < held else "scenarios")
        case.base_runs = setting.base
        if setting.baseline:
            case.stored = measure(agents, case, "anchor", setting.stored_trials)
            case.anchor_runs = "as-base" if setting.base else "no"
        cases.append(case)
    return Evidence(cases, POLICY, may_share_fault=setting.may_share_fault), agents
