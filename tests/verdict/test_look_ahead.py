from random import Random

import pytest

from gate.records.evidence import CaseEvidence, Decision, Evidence
from gate.records.policy import Policy
from gate.records.result import verdict_of
from gate.verdict.look_ahead import look_ahead
from gate.verdict.rule import decide
from gate.verdict.simulation import SimulatedAgents
from tests.verdict.scripted import entry


def red_check(seed, count=20):
    """Return a noisy change's evidence, and its decision before and after looking ahead."""
    random = Random(seed)
    before = {f"c{n}": random.choice([1, 1, 0.95, 0.8]) for n in range(count)}
    fallen = random.sample(sorted(before), random.randint(1, count // 2))
    after = before | {name: random.choice([0, 0.3, 0.5]) for name in fallen}
    agents = SimulatedAgents({"base": before, "change": after}, random)
    known = {"stored": entry(), "base_runs": True, "anchor_runs": "as-base"}
    cases = {name: CaseEvidence(name, **known) for name in before}
    evidence = Evidence(list(cases.values()), Policy())

    def decide_as_accepted(names):
        for name in names:
            cases[name].accepted = True
        while not isinstance(answer := decide(evidence), Decision):
            for name, side, more in answer:
                cases[name].of_side(side).extend(agents.trials(cases[name], side, more))
        return answer

    first = decide_as_accepted(set())
    return evidence, first, look_ahead(evidence, first, decide_as_accepted)


def blocking(decision):
    return {(found.case, found.kind) for found in decision.findings if found.blocks}


@pytest.mark.parametrize("seed", range(8))
def test_accepting_what_was_reported_needs_no_trial_and_leaves_nothing(seed):
    evidence, first, reported = red_check(seed)
    assert verdict_of(reported.findings) == verdict_of(first.findings)
    assert {each for each in blocking(first) if each[1] == "regression"} <= blocking(reported)
    accepted = {name for name, _ in blocking(reported)}
    for case in evidence.cases:
        case.accepted = case.id in accepted
    again = decide(evidence)
    assert isinstance(again, Decision)
    assert {name for name, _ in blocking(again)} <= accepted
