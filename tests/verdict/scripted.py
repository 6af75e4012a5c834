"""Driving the rule with agents whose outcomes are written out."""

from dataclasses import dataclass
from itertools import cycle

from gate.records.baseline import Entry
from gate.records.evidence import CaseEvidence, Decision, Evidence, Observation
from gate.records.policy import Policy
from gate.records.result import verdict_of
from gate.verdict.rule import decide

LETTERS = {
    "P": Observation("pass", "usual"),
    "N": Observation("pass", "new"),
    "F": Observation("fail"),
    "C": Observation("fail", crashed=True),
    "V": Observation("violation"),
    "E": Observation("error", errors=3),
    "R": Observation("pass", "usual", errors=1),
    "U": Observation("error", errors=1, unknown_must_not=True),
}


def entry(passes=5, trials=5, **more):
    return Entry(fingerprint="f", passes=passes, trials=trials, **more)


def case(change, base=None, anchor=None, stored=entry(), **more):  # noqa: B008
    """Each side repeats its letters, or its observations, for ever. None cannot be run."""
    runs = "apart" if anchor else "as-base" if base and stored else "no"
    settings = {"stored": stored, "base_runs": bool(base), "anchor_runs": runs, **more}
    return settings, {"change": change, "base": base, "anchor": anchor}


def healthy(count, base="P", anchor=None, **more):
    return {f"ok-{number}": case("P", base, anchor, **more) for number in range(count)}


@dataclass
class Settled:
    decision: Decision
    cases: dict[str, CaseEvidence]
    trials: int
    batches: int

    @property
    def verdict(self):
        return verdict_of(self.decision.findings)

    @property
    def kinds(self):
        return {(found.kind, found.case or found.subject) for found in self.decision.findings}

    def status(self, name):
        return self.decision.cases[name].status

    def message(self, kind):
        return next(found.message for found in self.decision.findings if found.kind == kind)


def settle(cases, budget=10**6, facts=None, **policy):
    listed = {name: CaseEvidence(name, **settings) for name, (settings, _) in cases.items()}
    scripts = {
        (name, side): cycle([LETTERS.get(letter, letter) for letter in script])
        for name, (_, sides) in cases.items()
        for side, script in sides.items()
        if script
    }
    evidence = Evidence(list(listed.values()), Policy(**policy), **(facts or {}))
    trials = batches = 0
    while not isinstance(answer := decide(evidence), Decision):
        assert answer and not evidence.stopped
        batches += 1
        assert batches < 500
        for name, side, count in answer:
            assert count > 0
            for _ in range(count):
                if trials == budget:
                    evidence.stopped = "the budget was spent"
                    break
                trials += 1
                getattr(listed[name], side).append(next(scripts[name, side]))
    return Settled(answer, listed, trials, batches)
