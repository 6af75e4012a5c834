"""Comparing agents on the same cases: which qualify, which is best, and if its lead is noise."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import zip_longest
from operator import itemgetter

from gate.records.result import Run
from gate.records.scorecard import Candidate, Comparison, Disagreement, Figures, Ranking, Scorecard
from gate.records.trial import Trial
from gate.report import figures, words
from gate.report.groups import failed_checks
from gate.report.scorecard import scorecard
from gate.syntax.wording import counted, listed, shortened

_SIGNIFICANCE = 0.05
_RANKING_LABELS: dict[Ranking, str] = {
    "best": "best",
    "within-noise": "within noise",
    "worse": "worse",
    "disqualified": "disqualified",
    "unmeasured": "not measured",
}

CountsByCase = dict[str, tuple[int, int]]
"""Passes and trials, by case."""


def compare(run: Run, names: Sequence[str], critical: Collection[str]) -> Comparison:
    """Rank the agents in `names`, which are the values of `side` in the run's trials.

    A violation disqualifies an agent, and so does failing a critical case.
    """
    trials: defaultdict[str, list[Trial]] = defaultdict(list)
    for trial in run.trials:
        if trial.outcome != "error":
            trials[trial.side].append(trial)
    pass_counts = {name: _counts_by_case(trials[name]) for name in names}
    cards = {name: scorecard(run, side=name) for name in names}
    rankings: dict[str, tuple[Ranking, str]] = {}
    for name in names:
        if reason := _disqualification(trials[name], critical):
            rankings[name] = "disqualified", f"Disqualified. {reason}"
        elif missing := len(run.result.cases) - len(pass_counts[name]):
            rankings[name] = "unmeasured", f"It has no result for {counted(missing, 'case')}."
    rankings |= _ranked({name: pass_counts[name] for name in names if name not in rankings}, cards)
    return Comparison(
        candidates=[
            Candidate(name=n, scorecard=cards[n], standing=rankings[n][0], reason=rankings[n][1])
            for n in names
        ],
        disagreements=_disagreements(
            [case.id for case in run.result.cases],
            [*pass_counts.values()],
            [Counter(t.case for t in trials[n] if t.outcome == "violation") for n in pass_counts],
        ),
    )


def _counts_by_case(trials: list[Trial]) -> CountsByCase:
    passes = Counter(trial.case for trial in trials if trial.outcome == "pass")
    return {case: (passes[case], n) for case, n in Counter(t.case for t in trials).items()}


def _disqualification(trials: list[Trial], critical: Collection[str]) -> str:
    if violating := [trial for trial in trials if trial.outcome == "violation"]:
        first = min(violating, key=lambda trial: not trial.trace.spans)
        rule = shortened(words.rule(failed_checks(first)[0]), 200)
        count = counted(len(violating), "trial")
        return f"It broke a must-not in {count}, such as `{rule}` in `{first.case}`."
    if failed := [t.case for t in trials if t.outcome == "fail" and t.case in critical]:
        return f"It failed a case in which every trial must pass: `{failed[0]}`."
    return "" if not trials or any(t.outcome == "pass" for t in trials) else "It passed nothing."


def _ranked(
    eligible: dict[str, CountsByCase], cards: dict[str, Scorecard]
) -> dict[str, tuple[Ranking, str]]:
    if not eligible:
        return {}
    top = max(cards[name].overall.success or 0 for name in eligible)
    leaders = [name for name in eligible if (cards[name].overall.success or 0) == top]
    best = leaders[0]
    if len(eligible) == 1:
        return {best: ("best", "It is the only candidate that qualifies.")}
    # The leader is chosen from these same results, so correct for comparing every pair.
    level = _SIGNIFICANCE / math.comb(len(eligible), 2)
    rankings: dict[str, tuple[Ranking, str]] = {}
    for name in (name for name in eligible if name not in leaders):
        gaps = [
            passes * eligible[best][case][1] - eligible[best][case][0] * trials
            for case, (passes, trials) in eligible[name].items()
        ]
        ahead, behind = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
        facts = f"It did worse than `{best}` on {counted(behind, 'case')} and better on {ahead}"
        if behind > ahead and sign_test(ahead, behind) <= level:
            rankings[name] = "worse", f"{facts}, which is more than noise."
        else:
            rankings[name] = "within-noise", f"{facts}, which is within noise."
    close = [f"`{name}`" for name, (standing, _) in rankings.items() if standing != "worse"]
    lead = f", but is within noise of {listed(close, 5)}" if close else ", by more than noise"
    for name in leaders:
        if tied := [f"`{other}`" for other in leaders if other != name]:
            rankings[name] = "best", f"It ties with {listed(tied, 5)} for the highest rate."
        else:
            rankings[name] = "best", f"It leads the candidates that qualify{lead}."
    costs = {n: cards[n].overall.cost for n in eligible if rankings[n][0] != "worse"}
    return {
        name: (standing, f"{reason} {_cost_remark(name, costs)}".strip())
        for name, (standing, reason) in rankings.items()
    }


def _cost_remark(name: str, costs: dict[str, float | None]) -> str:
    """Compare a candidate's cost with the cheapest of those that cannot be told from the best."""
    priced = {other: cost for other, cost in costs.items() if cost is not None}
    if name not in priced or len(set(priced.values())) < 2:
        return ""
    cheapest = min(priced, key=priced.__getitem__)
    cost, least = priced[name], priced[cheapest]
    if cost == least:
        return f"It costs {words.money(cost)} a case, the least of these."
    times = f"{cost / least:,.1f}".removesuffix(".0") if least else "1"
    than = "more than" if times == "1" else f"{times} times as much as"
    return f"It costs {words.money(cost)} a case, {than} `{cheapest}`."


def sign_test(ahead: int, behind: int) -> float:
    """Return the chance that two equally good agents split their wins at least this unevenly."""
    cases, ways, tail = ahead + behind, 1, 0
    for wins in range(min(ahead, behind) + 1):
        tail += ways
        ways = ways * (cases - wins) // (wins + 1)
    return min(1.0, 2 * tail / (1 << cases))


def _disagreements(
    cases: list[str], pass_counts: list[CountsByCase], violations: list[Counter[str]]
) -> list[Disagreement]:
    """Return the cases whose rates of passes or of violations differ, the latter first."""
    spreads = []
    for case in cases:
        counts = [by_case.get(case, (0, 0)) for by_case in pass_counts]
        violated = [by_case[case] for by_case in violations]
        spread = (
            _spread(
                [v / trials for v, (_, trials) in zip(violated, counts, strict=True) if trials]
            ),
            _spread([passes / trials for passes, trials in counts if trials]),
        )
        if any(spread):
            spreads.append((spread, Disagreement(case=case, counts=counts, violations=violated)))
    return [found for _, found in sorted(spreads, key=itemgetter(0), reverse=True)]


def _spread(rates: list[float]) -> float:
    return max(rates) - min(rates) if rates else 0


def candidates_table(comparison: Comparison, most: int) -> tuple[list[str], list[list[str]]]:
    """Return headers and rows, with a column for each candidate and at most `most` tags."""
    cards = [candidate.scorecard for candidate in comparison.candidates]
    overall = [card.overall for card in cards]
    nothing = Figures(cases=0, trials=0, directional=True)

    def rates(label: str, groups: list[Figures]) -> list[str]:
        small = f" {figures.SMALL_SAMPLE}" * any(
            group.directional for group in groups if group.cases
        )
        return [label + small, *map(figures.with_interval, groups)]

    def latency(label: str, values: list[float | None]) -> list[str]:
        return [label, *("–" if value is None else words.duration(value) for value in values)]

    grouped = [figures.capabilities(card) for card in cards]
    standings = [candidate.standing for candidate in comparison.candidates]
    labels = _RANKING_LABELS | ({"best": "tied"} if standings.count("best") > 1 else {})
    rows = [
        ["Ranking", *(labels[standing] for standing in standings)],
        rates("All cases", overall),
        *(
            rates(name, [groups.get(name, nothing) for groups in grouped])
            for name in figures.worst_names(grouped, most)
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
    return ["Candidate", *(candidate.name for candidate in comparison.candidates)], rows


def disagreements_table(comparison: Comparison, most: int) -> tuple[list[str], list[list[str]]]:
    rows = [[found.case, *count_cells(found)] for found in comparison.disagreements[:most]]
    return ["Case", *(candidate.name for candidate in comparison.candidates)], rows


def count_cells(found: Disagreement) -> list[str]:
    cells = [f"{passes}/{trials}" if trials else "–" for passes, trials in found.counts]
    return [
        f"{cell}, {counted(violations, 'violation')}" if violations else cell
        for cell, violations in zip_longest(cells, found.violations[: len(cells)])
    ]


def named_counts(comparison: Comparison) -> dict[str, str]:
    """Return each candidate's name and counts, for each case on which they differ."""
    names = [candidate.name for candidate in comparison.candidates]
    return {
        found.case: " · ".join(map("{} {}".format, names, count_cells(found)))
        for found in comparison.disagreements
    }


def disagreements_intro(comparison: Comparison, most: int) -> str:
    """Return the sentence that introduces `disagreements_table`."""
    count = len(comparison.disagreements)
    if not count:
        return "They did equally well on every case that was measured."
    return (
        f"They differ on {counted(count, 'case')}"
        + f", most on these {most}" * (count > most)
        + ":"
    )


def ranking_lines(comparison: Comparison) -> list[str]:
    return [f"`{c.name}`: {c.reason}" for c in comparison.candidates]
