"""Several agents on the same cases: who may be chosen, who leads, and whether that is noise."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from gate.records.result import Run
from gate.records.scorecard import Candidate, Comparison, Disagreement, Figures, Scorecard, Standing
from gate.records.trial import Trial
from gate.report import figures, words
from gate.report.groups import broken
from gate.report.scorecard import scorecard
from gate.syntax.wording import counted, listed, shortened

_SIGNIFICANCE = 0.05
_STANDINGS: dict[Standing, str] = {
    "best": "best",
    "within-noise": "within noise",
    "worse": "worse",
    "disqualified": "disqualified",
    "unmeasured": "not measured",
}

Tally = dict[str, tuple[int, int]]
"""Passes and trials, by case."""


def compare(run: Run, names: Sequence[str], critical: Collection[str]) -> Comparison:
    """`names` are sides of `run`. A violation disqualifies, and so does failing a critical case."""
    trials: defaultdict[str, list[Trial]] = defaultdict(list)
    for trial in run.trials:
        if trial.outcome != "error":
            trials[trial.side].append(trial)
    tallies = {name: _tally(trials[name]) for name in names}
    cards = {name: scorecard(run, side=name) for name in names}
    standings: dict[str, tuple[Standing, str]] = {}
    for name in names:
        if fault := _disqualification(trials[name], critical):
            standings[name] = "disqualified", f"Disqualified. {fault}"
        elif missing := len(run.result.cases) - len(tallies[name]):
            standings[name] = "unmeasured", f"It has no result for {counted(missing, 'case')}."
    standings |= _ranked({name: tallies[name] for name in names if name not in standings}, cards)
    return Comparison(
        candidates=[
            Candidate(name=n, scorecard=cards[n], standing=standings[n][0], reason=standings[n][1])
            for n in names
        ],
        disagreements=_disagreements([case.id for case in run.result.cases], [*tallies.values()]),
    )


def _tally(trials: list[Trial]) -> Tally:
    passes = Counter(trial.case for trial in trials if trial.outcome == "pass")
    return {case: (passes[case], n) for case, n in Counter(t.case for t in trials).items()}


def _disqualification(trials: list[Trial], critical: Collection[str]) -> str:
    if violating := [trial for trial in trials if trial.outcome == "violation"]:
        first = min(violating, key=lambda trial: not trial.trace.spans)
        rule = shortened(words.rule(broken(first)[0]), 200)
        count = counted(len(violating), "trial")
        return f"It broke a must-not in {count}, such as `{rule}` in `{first.case}`."
    if failed := [t.case for t in trials if t.outcome == "fail" and t.case in critical]:
        return f"It failed a case in which every trial must pass: `{failed[0]}`."
    return "" if not trials or any(t.outcome == "pass" for t in trials) else "It passed nothing."


def _ranked(
    eligible: dict[str, Tally], cards: dict[str, Scorecard]
) -> dict[str, tuple[Standing, str]]:
    if not eligible:
        return {}
    best = max(eligible, key=lambda name: cards[name].overall.success or 0)
    if len(eligible) == 1:
        return {best: ("best", "It is the only candidate that qualifies.")}
    # The leader was picked after looking, so every pair counts as a comparison that was made.
    level = _SIGNIFICANCE / math.comb(len(eligible), 2)
    standings: dict[str, tuple[Standing, str]] = {}
    for name in (name for name in eligible if name != best):
        gaps = [
            passes * eligible[best][case][1] - eligible[best][case][0] * trials
            for case, (passes, trials) in eligible[name].items()
        ]
        ahead, behind = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
        facts = f"It did worse than `{best}` on {counted(behind, 'case')} and better on {ahead}"
        if behind > ahead and sign_test(ahead, behind) <= level:
            standings[name] = "worse", f"{facts}, which is more than noise."
        else:
            standings[name] = "within-noise", f"{facts}, which is within noise."
    close = [f"`{name}`" for name, (standing, _) in standings.items() if standing != "worse"]
    lead = f", but is within noise of {listed(close, 5)}" if close else ", by more than noise"
    return standings | {best: ("best", f"It leads the candidates that qualify{lead}.")}


def sign_test(ahead: int, behind: int) -> float:
    """The chance of a split at least this uneven between two agents that are equally good."""
    cases, ways, tail = ahead + behind, 1, 0
    for wins in range(min(ahead, behind) + 1):
        tail += ways
        ways = ways * (cases - wins) // (wins + 1)
    return min(1.0, 2 * tail / (1 << cases))


def _disagreements(cases: list[str], tallies: list[Tally]) -> list[Disagreement]:
    spreads = []
    for case in cases:
        counts = [tally.get(case, (0, 0)) for tally in tallies]
        rates = [passes / trials for passes, trials in counts if trials]
        if rates and max(rates) > min(rates):
            spreads.append((max(rates) - min(rates), Disagreement(case=case, counts=counts)))
    return [found for _, found in sorted(spreads, key=lambda pair: -pair[0])]


def candidates_table(comparison: Comparison, most: int) -> tuple[list[str], list[list[str]]]:
    """Headers and rows, with a column for each candidate and at most `most` tags."""
    cards = [candidate.scorecard for candidate in comparison.candidates]
    overall = [card.overall for card in cards]
    nothing = Figures(cases=0, trials=0, directional=True)

    def rates(label: str, groups: list[Figures]) -> list[str]:
        small = f" {figures.SMALL}" * any(group.directional for group in groups if group.cases)
        return [label + small, *map(figures.with_interval, groups)]

    def latency(label: str, values: list[float | None]) -> list[str]:
        return [label, *("–" if value is None else words.duration(value) for value in values)]

    grouped = [figures.capabilities(card) for card in cards]
    rows = [
        ["Standing", *(_STANDINGS[candidate.standing] for candidate in comparison.candidates)],
        rates("All cases", overall),
        *(
            rates(name, [groups.get(name, nothing) for groups in grouped])
            for name in list(grouped[0])[:most]
        ),
    ]
    if "holdout" in cards[0].by_set:
        rows.append(rates("Held out", [card.by_set.get("holdout", nothing) for card in cards]))
    rows += [
        ["Violations", *(f"{one.violations:,}" for one in overall)],
        latency("p50 latency", [one.p50_seconds for one in overall]),
        latency("p95 latency", [one.p95_seconds for one in overall]),
        ["Cost per case", *map(figures.cost, overall)],
    ]
    return ["", *(candidate.name for candidate in comparison.candidates)], rows


def disagreements_table(comparison: Comparison, most: int) -> tuple[list[str], list[list[str]]]:
    rows = [[found.case, *split(found)] for found in comparison.disagreements[:most]]
    return ["Case", *(candidate.name for candidate in comparison.candidates)], rows


def split(found: Disagreement) -> list[str]:
    return [f"{passes}/{trials}" if trials else "–" for passes, trials in found.counts]


def differing(comparison: Comparison, most: int) -> str:
    """A sentence to introduce `disagreements_table`."""
    count = len(comparison.disagreements)
    if not count:
        return "They did equally well on every case that was measured."
    return (
        f"They differ on {counted(count, 'case')}"
        + f", most on these {most}" * (count > most)
        + ":"
    )


def standings(comparison: Comparison) -> list[str]:
    return [f"`{c.name}`: {c.reason}" for c in comparison.candidates]
