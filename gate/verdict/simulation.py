"""Running the verdict rule on simulated agents, each of which is a pass rate for every case."""

from collections import Counter
from dataclasses import dataclass
from random import Random

from gate.records.baseline import Entry
from gate.records.evidence import CaseEvidence, Evidence, Observation, Side
from gate.records.policy import Policy
from gate.records.result import Finding, Verdict, verdict_of
from gate.verdict.cursor import EvidenceCursor
from gate.verdict.e_values import RELIABLE, PassCount, fit_rates
from gate.verdict.regressions import Effort
from gate.verdict.rule import USUAL_EFFORT, investigate

_PASS, _FAIL = Observation("pass"), Observation("fail")


@dataclass(slots=True)
class SimulatedAgents:
    """Each side's chance of passing each case. Trials are independent."""

    rates: dict[Side, dict[str, float]]
    random: Random

    def trials(self, case: CaseEvidence, side: Side, count: int) -> list[Observation]:
        rate, draw = self.rates[side][case.id], self.random.random
        return [_PASS if draw() < rate else _FAIL for _ in range(count)]


@dataclass(frozen=True, slots=True)
class SimulatedCheck:
    verdict: Verdict
    findings: list[Finding]
    trials: dict[str, int]
    """The number of trials of each case, over all sides."""
    batches: int


def play(
    evidence: Evidence, agents: SimulatedAgents, effort: Effort = USUAL_EFFORT
) -> SimulatedCheck:
    """Simulate one check up to its verdict. The trials are added to `evidence`."""
    cursor = EvidenceCursor(evidence, agents.trials)
    findings = investigate(cursor, effort)
    trials = {c.id: len(c.change) + len(c.base) + len(c.anchor) for c in evidence.cases}
    return SimulatedCheck(verdict_of(findings), findings, trials, cursor.batches)


def with_one_fallen(rates: dict[str, float], to: float, random: Random) -> dict[str, float] | None:
    """Return the rates after one reliable case has fallen, or None if no case is reliable."""
    reliable = [case for case, rate in rates.items() if rate >= RELIABLE]
    return {**rates, random.choice(reliable): to} if reliable else None


def with_points_lost(rates: dict[str, float], points: float) -> dict[str, float] | None:
    """Return the rates shrunk in proportion, or None if there is not so much to lose."""
    lost = points / 100 * len(rates) / (sum(rates.values()) or 1e-9)
    return {case: rate * (1 - lost) for case, rate in rates.items()} if lost <= 1 else None


@dataclass(frozen=True, slots=True)
class Forecast:
    """What the gate would do on pull requests of one kind."""

    runs: int
    stopped: int
    """The runs that were red or inconclusive."""
    trials: float
    cost: float | None


class Forecaster:
    """Plays pull requests against a user's own baseline.

    The true pass rates are unknown, so each run draws them afresh from what the stored counts and
    the spread of the whole baseline make likely.
    """

    def __init__(
        self, cases: list[CaseEvidence], policy: Policy, seed: int, *, may_share_fault: bool = False
    ) -> None:
        self._cases = cases
        self._stored: dict[str, Entry] = {case.id: case.stored for case in cases if case.stored}
        self._policy, self._may_share_fault = policy, may_share_fault
        self._random = Random(seed)
        scores: Counter[PassCount] = Counter((e.passes, e.trials) for e in self._stored.values())
        self._prior = fit_rates(scores)

    def forecast(self, runs: int, *, fall_to: float | None, points: float) -> Forecast | None:
        """Return what the gate would do, or None if this suite cannot have that regression."""
        played = []
        for _ in range(runs):
            before = self._draw_rates()
            after = with_points_lost(before, points)
            if after and fall_to is not None:
                after = with_one_fallen(after, fall_to, self._random)
            if after:
                played.append(self._play(before, after))
        if len(played) * 2 < runs:
            return None
        each = {case: sum(run.trials[case] for run in played) for case in self._stored}
        costs = [e.cost * each[case] for case, e in self._stored.items() if e.cost is not None]
        return Forecast(
            len(played),
            sum(run.verdict != "pass" for run in played),
            sum(each.values()) / len(played),
            sum(costs) / len(played) if len(costs) == len(each) else None,
        )

    def _draw_rates(self) -> dict[str, float]:
        a, b = self._prior
        return {
            case: self._random.betavariate(a + entry.passes, b + entry.trials - entry.passes)
            for case, entry in self._stored.items()
        }

    def _play(self, before: dict[str, float], after: dict[str, float]) -> SimulatedCheck:
        for case in self._cases:
            case.change, case.base = [], []
        agents = SimulatedAgents({"base": before, "change": after}, self._random)
        return play(
            Evidence(self._cases, self._policy, may_share_fault=self._may_share_fault), agents
        )
