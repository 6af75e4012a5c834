"""A scorecard's figures as plain text, for every report to lay out in its own way."""

from collections.abc import Callable
from typing import NamedTuple

from gate.records.scorecard import Figures, Scorecard, Shift
from gate.report.scorecard import DIRECTIONAL_BELOW
from gate.report.words import duration, money, percent
from gate.syntax.wording import counted

SMALL = "†"
SMALL_MEANS = f"{SMALL} Under {DIRECTIONAL_BELOW} cases: directional only."
SETS = {"scenarios": "Scenarios", "holdout": "Held out"}


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


class _Measure(NamedTuple):
    label: str
    write: Callable[[float], str] = _number
    when_zero: bool = False


_MEASURES = {
    "right_process": _Measure("Process quality", percent, True),
    "lucky": _Measure("Right outcome, bad process", percent, True),
    "right_tool": _Measure("Right tool", percent, True),
    "right_args": _Measure("Right arguments", percent, True),
    "escalation_precision": _Measure("Escalation precision", percent, True),
    "escalation_recall": _Measure("Escalation recall", percent, True),
    "violations": _Measure("Trials with a violation", when_zero=True),
    "blocked_attempts": _Measure("Blocked attempts"),
    "tool_errors": _Measure("Tool errors"),
    "recoveries": _Measure("Recoveries"),
    "unsupported_claims": _Measure("Unsupported claims"),
    "clarifications": _Measure("Clarifications"),
    "turns": _Measure("Turns per trial"),
    "calls": _Measure("Calls per trial"),
    "retries": _Measure("Retries per trial"),
    "tokens": _Measure("Tokens per trial"),
    "cost": _Measure("Cost per trial", money),
    "seconds": _Measure("Mean latency", duration),
    "p50_seconds": _Measure("p50 latency", duration),
    "p95_seconds": _Measure("p95 latency", duration),
    "prefill_rate": _Measure("Prefill tokens per second"),
    "decode_rate": _Measure("Decode tokens per second"),
    "correction_minutes": _Measure("Minutes of correction", when_zero=True),
}


def success(figures: Figures) -> str:
    return "not measured" if figures.success is None else percent(figures.success)


def interval(figures: Figures) -> str:
    if figures.interval is None:
        return ""
    low, high = figures.interval
    return f"{low * 100:.0f}–{high * 100:.0f}%" + (f" {SMALL}" if figures.directional else "")


def with_interval(figures: Figures) -> str:
    """The rate and its bounds, short enough for several columns."""
    bounds = interval(figures).partition("%")[0]
    return f"{success(figures)} ({bounds})" if bounds else success(figures)


def cost(figures: Figures) -> str:
    if figures.cost is None:
        return "unpriced" if figures.tokens else "–"
    return money(figures.cost)


def shift(figures: Figures, name: str = "success") -> str:
    """How a figure moved against the baseline, such as "▼ from 96%"."""
    moved: Shift | None = figures.shifts.get(name)
    if moved is None:
        return ""
    write = percent if name == "success" else _MEASURES[name].write
    old, new = write(moved.before), write(moved.after)
    arrow = "▲" if moved.after > moved.before else "▼"
    if moved.cases == figures.cases:
        return "same" if old == new else f"{arrow} from {old}"
    change = "same" if old == new else f"{arrow} {old} to {new}"
    return f"{change} on {counted(moved.cases, 'case')}"


def sets(card: Scorecard) -> list[tuple[str, Figures]]:
    return [(SETS.get(name, name), figures) for name, figures in card.by_set.items()]


def capabilities(card: Scorecard) -> dict[str, Figures]:
    """By tag, or by type in a suite with no tags."""
    return card.by_tag or card.by_type


def totals(card: Scorecard) -> list[str]:
    """Each set's rate in a few words, such as "held out 88% (▼ from 100%)"."""
    moves = [(name, figures, shift(figures)) for name, figures in sets(card)]
    return [
        f"{name.lower()} {success(figures)}"
        + (f" ({moved})" if moved.startswith(("▲", "▼")) else "")
        for name, figures, moved in moves
    ]


def rates(named: list[tuple[str, Figures]]) -> tuple[list[str], list[list[str]]]:
    """Headers and rows of a table of success rates."""
    headers = ["Group", "Cases", "Success", "95% interval", "Against baseline"]
    rows = [[name, f"{f.cases:,}", success(f), interval(f), shift(f)] for name, f in named]
    width = 5 if any(row[4] for row in rows) else 4
    return headers[:width], [row[:width] for row in rows]


def measures(columns: list[Figures]) -> list[tuple[str, list[tuple[str, str]]]]:
    """Each figure that says something: its label, and its value and shift in each column."""
    rows = []
    for k in range(2, max(len(figures.pass_k) for figures in columns) + 1):
        cells = [percent(f.pass_k[k - 1]) if k <= len(f.pass_k) else "–" for f in columns]
        rows.append((f"pass^{k}", [(cell, "") for cell in cells]))
    for name, measure in _MEASURES.items():
        values = [getattr(figures, name) for figures in columns]
        if name == "cost" and any(figures.tokens or figures.cost for figures in columns):
            cells = list(map(cost, columns))
        elif any(values) or (measure.when_zero and 0 in values):
            cells = ["–" if value is None else measure.write(value) for value in values]
        else:
            continue
        rows.append(
            (measure.label, [(c, shift(f, name)) for c, f in zip(cells, columns, strict=True)])
        )
    return rows


def in_columns(named: list[tuple[str, Figures]]) -> tuple[list[str], list[list[str]]]:
    """Headers and rows of the whole scorecard, with a column for each group."""
    columns = [figures for _, figures in named]
    rows = [
        ["Cases", *(f"{figures.cases:,}" for figures in columns)],
        ["Success", *(f"{success(figures)}\n{shift(figures)}".strip() for figures in columns)],
        ["95% interval", *map(interval, columns)],
    ]
    for label, cells in measures(columns):
        rows.append([label, *(f"{value}\n{moved}".strip() for value, moved in cells)])
    return ["Figure", *(name for name, _ in named)], rows
