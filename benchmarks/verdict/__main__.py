"""Print the verdict rule's figures as Markdown. Exits 1 if one misses its target."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click

from benchmarks.verdict import situations
from benchmarks.verdict.culprits import Change, search_figure
from benchmarks.verdict.figures import Figure, after_bad_merge, after_merges, erosion, figure
from benchmarks.verdict.picture import Point, draw
from benchmarks.verdict.replays import after_replay, only_what_it_breaks, whole_cases
from benchmarks.verdict.rivals import best_of_four, naive
from benchmarks.verdict.situations import Setting, falls_to, loses, unchanged
from gate.verdict.regressions import Effort
from gate.verdict.simulation import play

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "trade-off.svg"
PROFILES = ("strong", "mixed")
# Each fault, and the least share to be caught on each profile.
FAULTS = {
    "A reliable case falls to 0%": (falls_to(0), (0.99, 0.99)),
    "falls to 20%": (falls_to(0.2), (0.78, 0.75)),
    "falls to 50%": (falls_to(0.5), (0.35, 0.27)),
    "The suite loses 10 points, in proportion": (loses(10), (0.88, 0.76)),
    "10 points, mostly on flaky cases": (situations.loses_on_hard_cases, (0.88, 0.76)),
}
MOST_TRIALS = (2.2, 2.6)
OTHERS = {
    "All cases near 50%": Setting("near 50%"),
    "All cases near 90%": Setting("near 90%"),
    "Deterministic": Setting("deterministic"),
    "Strong, 5 cases": Setting(cases=5),
    "Mixed, 5 cases": Setting("mixed", 5),
    "Strong, no base": Setting(base=False),
    "Near 50%, no base": Setting("near 50%", base=False),
    "Strong, no baseline": Setting(baseline=False),
    "Strong, 5,000 cases": Setting(cases=5000),
}
REACHES = {
    "It reaches a tenth of the cases too": whole_cases(0.1),
    "It reaches only the trials that it breaks": only_what_it_breaks,
}
EFFORTS = {"one look": Effort(1), "two (shipped)": Effort(), "three": Effort(3, 1.5, 5)}
# Each change, the least share in which the right parts are named, and the most trials on average.
CHANGES: dict[str, tuple[Change, float, float]] = {
    "One of 8 parts": (Change(), 0.9, 16),
    "One of 32 parts": (Change(32), 0.9, 22),
    "Two of 8, only together": (Change(guilty=2, together=True), 0, 40),
    "Two of 8, each": (Change(guilty=2), 0, 40),
    "Three of 8, each": (Change(guilty=3), 0, 40),
    "One of 8, where two parts depend on others": (Change(dependent=2), 0, 40),
    "One of 8, a fall to 50%": (Change(after=0.5), 0, 40),
    "One of 8, which broke another case too": (Change(known="right"), 0, 40),
    "One of 8, and another broke another case": (Change(known="wrong"), 0, 40),
    "One of 8, a violation in every trial": (Change(before=1, after=0, violation=True), 0, 40),
    "in 30% of trials": (Change(before=1, after=0.7, violation=True), 0, 40),
    "in 30%, with a budget of 150": (
        Change(before=1, after=0.7, violation=True, budget=150),
        0,
        150,
    ),
    "False red: the case passes 90%": (Change(guilty=0, before=0.9), 0, 40),
    "passes 50%": (Change(guilty=0, before=0.5), 0, 40),
    "passes 50%, and a part broke another case": (
        Change(guilty=0, before=0.5, known="wrong"),
        0,
        40,
    ),
    "violates in 20% of trials, on the base too": (
        Change(guilty=0, before=0.8, after=0.8, violation=True),
        0,
        40,
    ),
}

Row = list[str]


class Tables:
    def __init__(self, scale: float) -> None:
        self.many, self.some = max(1, int(4000 * scale)), max(1, int(700 * scale))
        self.missed = 0

    def cell(self, value: float, shown: str, least: float = 0, most: float = float("inf")) -> str:
        met = least <= value <= most
        self.missed += not met
        return format(value, shown) + ("" if met else " (missed)")

    def headline(self) -> Iterator[Row]:
        yield ["100 cases (strong / mixed)", "Target", "Agent Gate", "Best of four", "Naive"]
        rules = (play, best_of_four, naive)

        def measured(fault: situations.Fault, runs: int) -> list[list[Figure]]:
            return [[figure(Setting(p), fault, runs, rule) for p in PROFILES] for rule in rules]

        calm, *calm_rivals = measured(unchanged, self.many)
        ours = _both(self.cell(found.stopped, ".2%", most=0.01) for found in calm)
        rivals = [_both(f"{found.stopped:.1%}" for found in rival) for rival in calm_rivals]
        yield ["An unchanged agent is stopped", "≤ 1%", ours, *rivals]
        for name, (fault, targets) in FAULTS.items():
            caught, *others = measured(fault, self.some)
            ours = _both(self.cell(f.red, ".1%", t) for f, t in zip(caught, targets, strict=True))
            rivals = [_both(f"{found.red:.1%}" for found in rival) for rival in others]
            yield [name, "≥ " + _both(f"{target:.0%}" for target in targets), ours, *rivals]
        limits = zip(calm, MOST_TRIALS, strict=True)
        ours = _both(self.cell(found.trials, ".2f", most=most) for found, most in limits)
        rivals = [_both(f"{found.trials:.2f}" for found in rival) for rival in calm_rivals]
        yield ["Trials per case, unchanged", "≤ " + _both(map(str, MOST_TRIALS)), ours, *rivals]
        yield ["Batches of trials, unchanged", "", _both(f"{f.batches:.1f}" for f in calm), "", ""]

    def hazards(self) -> Iterator[Row]:
        yield ["Situation", "Target", *PROFILES]

        def each(measure: Callable[..., Figure], *args: object, cases: int = 100) -> list[Figure]:
            return [measure(Setting(profile, cases), *args) for profile in PROFILES]

        def rarely(name: str, most: float, figures: list[Figure]) -> Row:
            cells = (self.cell(found.stopped, ".2%", most=most) for found in figures)
            return [name, f"≤ {most:.0%}", *cells]

        for cases in (30, 500):
            calm = each(figure, unchanged, self.many, cases=cases)
            yield rarely(f"An unchanged agent is stopped, {cases} cases", 0.01, calm)
        yield rarely(
            "Drift on five cases is stopped", 0.02, each(figure, situations.drifts, self.many)
        )
        merged = each(after_merges, self.many)
        yield rarely("An unchanged agent is stopped after 50 harmless merges", 0.01, merged)
        yield ["Trials per case by then", "", *(f"{found.trials:.2f}" for found in merged)]
        eroded = [erosion(Setting(profile), self.some) for profile in PROFILES]
        cells = [self.cell(share, ".1%", 0.9) for share, _ in eroded]
        yield ["Ten merges of 2 points each are stopped before the tenth", "≥ 90%", *cells]
        yield ["The merge that is stopped, on average", "", *(f"{at:.1f}" for _, at in eroded)]
        for cases in (30, 100):
            broken = each(figure, situations.breaks, self.some, cases=cases)
            cells = [self.cell(found.most_trials, ".2f", most=5) for found in broken]
            yield [f"Trials per case of a broken agent, {cases} cases, worst run", "≤ 5", *cells]

    def doubt(self) -> Iterator[Row]:
        yield ["100 cases", "Target", *PROFILES]

        def stopped(fault: situations.Fault, runs: int, **setting: object) -> list[float]:
            return [figure(Setting(p, **setting), fault, runs).stopped for p in PROFILES]

        def rarely(name: str, most: float, shares: list[float]) -> Row:
            return [name, f"≤ {most:.0%}", *(self.cell(s, ".2%", most=most) for s in shares)]

        def often(name: str, shares: list[float]) -> Row:
            cells = (self.cell(s, ".1%", t) for s, t in zip(shares, (0.7, 0.6), strict=True))
            return [name, "≥ 70% / 60%", *cells]

        for stored in (5, 10):
            alone = {"base": False, "stored_trials": stored}
            name = f"No base, {stored} stored trials"
            calm = stopped(unchanged, self.many, **alone)
            yield rarely(f"{name}: an unchanged agent is stopped", 0.02, calm)
            yield often(
                f"{name}: a fall to 20% is stopped", stopped(falls_to(0.2), self.some, **alone)
            )
        calm = stopped(unchanged, self.many, may_share_fault=True)
        yield rarely("A program with its base: an unchanged agent is stopped", 0.01, calm)
        shared = stopped(situations.both_fall, self.some, may_share_fault=True)
        name = "A program: a fall to 20% that the base shares is stopped"
        yield [name, "", *(f"{share:.1%}" for share in shared)]
        blamed = (after_bad_merge(Setting(p), self.some // 2 + 1).stopped for p in PROFILES)
        name = "A harmless change is stopped after the base has lost 20 points"
        yield [name, "", *(f"{share:.1%}" for share in blamed)]
        eroded = (erosion(Setting(p), self.some // 2 + 1, measured=False)[0] for p in PROFILES)
        name = "Ten merges of 2 points each, with no baseline runs, are stopped before the tenth"
        yield [name, "≥ 90%", *(self.cell(share, ".1%", 0.9) for share in eroded)]

    def replay(self) -> Iterator[Row]:
        yield ["100 cases (strong / mixed)", "All live", *REACHES]
        rules = [play, *map(after_replay, REACHES.values())]

        def measured(fault: situations.Fault, runs: int) -> list[list[Figure]]:
            return [[figure(Setting(p), fault, runs, rule) for p in PROFILES] for rule in rules]

        calm = measured(unchanged, self.many)
        cells = (_both(self.cell(f.stopped, ".2%", most=0.01) for f in each) for each in calm)
        yield ["A harmless change is stopped", *cells]
        yield ["Its trials per case", *(_both(f"{f.trials:.2f}" for f in each) for each in calm)]
        for name, (fault, targets) in FAULTS.items():
            cells = (
                _both(self.cell(f.red, ".1%", t) for f, t in zip(each, targets, strict=True))
                for each in measured(fault, self.some)
            )
            yield [name, *cells]

    def others(self) -> Iterator[Row]:
        yield [
            "Setting",
            "Unchanged is stopped",
            "Trials per case",
            "To 0%",
            "To 20%",
            "Loses 10 points",
        ]
        for name, setting in OTHERS.items():
            large = setting.cases > 1000
            many, some = (
                (self.some // 7 + 1, self.some // 35 + 1) if large else (self.many, self.some)
            )
            calm = figure(setting, unchanged, many)
            row = [name + (f" ({many} runs; {some} to catch)" if large else "")]
            most = 0.01 if setting.base else 0.02
            row += [self.cell(calm.stopped, ".2%", most=most), f"{calm.trials:.2f}"]
            for fault in (falls_to(0), falls_to(0.2), loses(10)):
                possible = setting.profile != "near 50%" or fault.__name__.startswith("loses")
                row.append(f"{figure(setting, fault, some).red:.0%}" if possible else "n/a")
            yield row

    def tradeoff(self) -> Iterator[Row]:
        yield ["Effort", "Agent", "Trials per case", "A fall to 20% is caught"]
        settings = {
            "strong": Setting(),
            "mixed": Setting("mixed"),
            "strong, if half its lucky passes take a new path*": Setting(telltale=0.5),
        }
        curves: dict[str, list[Point]] = {name: [] for name in settings}
        for label, effort in EFFORTS.items():
            rule = partial(play, effort=effort)
            # A telltale path changes nothing for an unchanged agent.
            costs = {p: figure(Setting(p), unchanged, self.some, rule).trials for p in PROFILES}
            for name, setting in settings.items():
                caught = figure(setting, falls_to(0.2), self.some, rule).red
                curves[name].append(Point(label, costs[setting.profile], caught))
                yield [label, name.rstrip("*"), f"{costs[setting.profile]:.2f}", f"{caught:.1%}"]
        if self.many >= 4000:
            PICTURE.parent.mkdir(exist_ok=True)
            PICTURE.write_text(draw(curves, Point("the goal", 2, 0.95)), encoding="utf-8")

    def culprits(self) -> Iterator[Row]:
        yield ["Guilty", "Named rightly", "Innocent named", "Trials", "Narrowed wrongly"]
        for name, (change, least, most) in CHANGES.items():
            runs = self.many if least or not change.guilty else self.some
            found = search_figure(change, max(1, runs // 2))
            yield [
                name,
                self.cell(found.right, ".1%", least) if change.guilty else "",
                self.cell(found.innocent, ".2%", most=0.01),
                self.cell(found.trials, ".1f", most=most),
                f"{found.missed:.1%}" if change.guilty else "",
            ]


def _both(cells: Iterator[str]) -> str:
    return " / ".join(cells)


_TABLES = ("headline", "hazards", "doubt", "replay", "others", "tradeoff", "culprits")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(_TABLES))
@click.option("--scale", default=1.0, help="The share of the runs to make. Below 1, no picture.")
def main(names: tuple[str, ...], scale: float) -> None:
    """Each false-red figure rests on 4,000 runs, and each other figure on 700. Culprits: half."""
    tables = Tables(scale)
    for name in names or _TABLES:
        for place, row in enumerate(getattr(tables, name)()):
            click.echo(f"| {' | '.join(row)} |" + ("" if place else "\n|" + "---|" * len(row)))
        click.echo()
    sys.exit(bool(tables.missed))


if __name__ == "__main__":
    main()
