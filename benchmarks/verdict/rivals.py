"""The rules that ours is measured beside."""

from gate.records.evidence import CaseEvidence, Evidence, Side
from gate.verdict.simulation import SimulatedAgents, SimulatedCheck


def naive(evidence: Evidence, agents: SimulatedAgents) -> SimulatedCheck:
    """Red if a case passed in one stored run and fails in one run now."""
    stored = [case for case in evidence.cases if _passes(agents, case, "anchor", 1)]
    red = not all(_passes(agents, case, "change", 1) for case in stored)
    return SimulatedCheck("fail" if red else "pass", [], {case.id: 1 for case in evidence.cases}, 1)


def best_of_four(evidence: Evidence, agents: SimulatedAgents) -> SimulatedCheck:
    """Modelled on gemini-cli's scripts/run_regression_check.js and get_trustworthy_evals.js.

    It runs the cases with a good nightly history, once. After a failure a case needs two passes in
    four trials. Failing that it is red, if the base passes once in three. The nights cost nothing.
    """
    trials = dict.fromkeys((case.id for case in evidence.cases), 0)

    def reaches(case: CaseEvidence, side: Side, wanted: int, most: int) -> bool:
        while 0 < wanted <= most:
            trials[case.id] += 1
            wanted, most = wanted - _passes(agents, case, side, 1), most - 1
        return not wanted

    red = False
    for case in evidence.cases:
        nights = [_passes(agents, case, "anchor", 3) for _ in range(6)]
        if min(nights) >= 2 and sum(nights) >= 15:
            holds = reaches(case, "change", 1, 1) or reaches(case, "change", 2, 3)
            red |= not holds and reaches(case, "base", 1, 3)
    return SimulatedCheck("fail" if red else "pass", [], trials, 0)


def _passes(agents: SimulatedAgents, case: CaseEvidence, side: Side, count: int) -> int:
    rate, draw = agents.rates[side][case.id], agents.random.random
    return sum([draw() < rate for _ in range(count)])
