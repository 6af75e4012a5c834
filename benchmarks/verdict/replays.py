"""The verdict rule after a replay has set aside the cases that the change seems not to reach."""

from collections.abc import Callable
from dataclasses import replace

from benchmarks.verdict.figures import Rule
from gate.records.evidence import CaseEvidence, Evidence
from gate.records.recording import RECORDED_TRIALS
from gate.verdict.simulation import SimulatedAgents, SimulatedCheck, play
from gate.verdict.unaffected import unaffected_cases

Reach = Callable[[CaseEvidence, SimulatedAgents, list[bool]], list[bool]]
"""Given whether each recorded trial of a case passed, returns whether the change repeats it."""


def whole_cases(share: float) -> Reach:
    """Like an edit to a prompt: it reaches every trial of the cases it harms, and of some more."""

    def repeated(case: CaseEvidence, agents: SimulatedAgents, passed: list[bool]) -> list[bool]:
        harmed = agents.rates["change"][case.id] != agents.rates["base"][case.id]
        return [not harmed and agents.random.random() >= share] * len(passed)

    return repeated


def only_what_it_breaks(
    case: CaseEvidence, agents: SimulatedAgents, passed: list[bool]
) -> list[bool]:
    """The worst case for replay: a trial differs only if it passed before and now fails."""
    kept = agents.rates["change"][case.id] / (agents.rates["base"][case.id] or 1)
    return [not was_pass or agents.random.random() < kept for was_pass in passed]


def after_replay(reach: Reach) -> Rule:
    def rule(evidence: Evidence, agents: SimulatedAgents) -> SimulatedCheck:
        repeated, has_pass = {}, set()
        for case in evidence.cases:
            assert case.stored
            # The recorded trials are among those that the entry counts.
            drawn = agents.random.sample(range(case.stored.trials), RECORDED_TRIALS)
            passed = [place < case.stored.passes for place in drawn]
            repeated[case.id] = reach(case, agents, passed)
            has_pass |= {case.id} if any(passed) else set()
        spared = unaffected_cases(repeated)
        spared = spared if spared & has_pass else set()
        live = [case for case in evidence.cases if case.id not in spared]
        entries = [case.stored for case in evidence.cases if case.id in spared and case.stored]
        played = play(replace(evidence, cases=live, replayed=entries), agents)
        return replace(played, trials=dict.fromkeys(spared, 0) | played.trials)

    return rule
