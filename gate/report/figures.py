"""A scorecard's figures as plain text, which each report lays out in its own way."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from gate.records.scorecard import Figures, Scorecard, Shift
from gate.report.scorecard import DIRECTIONAL_BELOW
from gate.report.words import duration, money, percent
from gate.syntax.wording import counted

SMALL_SAMPLE = "†"
SMALL_SAMPLE_NOTE = f"{SMALL_SAMPLE} Under {DIRECTIONAL_BELOW} cases: directional only."
SETS = {"scenarios": "Scenarios", "holdout": "Held out"}


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


class _FigureFormat(NamedTuple):
    """How a figure is labelled and formatted, and whether it is shown when it is zero."""

    label: str
    write: Callable[[float], str] = _number
    when_zero: bool = False


_MEASURES = {
    "right_process": _FigureFormat("Process quality", percent, True),
    "lucky": _FigureFormat("Right outcome, bad process", percent, True),
    "right_tool": _FigureFormat("Right tool", percent, True),
    "right_args": _FigureFormat("Right arguments", percent, True),
    "escalation_precision": _FigureFormat("Escalation precision", percent, True),
    "escalation_recall": _FigureFormat("Escalation recall", percent, True),
    "violations": _FigureFormat("Trials with a violation", when_zero=True),
    "blocked_attempts": _FigureFormat("Blocked attempts"),
    "tool_errors": _FigureFormat("Tool errors"),
    "recoveries": _FigureFormat("Recoveries"),
    "unsupported_claims": _FigureFormat("Unsupported claims"),
    "clarifications": _FigureFormat("Clarifications"),
    "turns": _FigureFormat("Turns per trial"),
    "calls": _FigureFormat("Calls per trial"),
    "retries": _FigureFormat("Retries per trial"),
    "tokens": _FigureFormat("Tokens per trial"),
    "cost": _FigureFormat("Cost per trial", money),
    "seconds": _FigureFormat("Mean latency", duration),
    "p50_seconds": _FigureFormat("p50 latency", duration),
    "p95_seconds": _FigureFormat("p95 latency", duration),
    "prefill_rate": _FigureFormat("Prefill tokens per second"),
    "decode_rate": _FigureFormat("Decode tokens per second"),
    "correction_minutes": _FigureFormat("Minutes of correction", when_zero=True),
}


def success(figures: Figures) -> str:
    return "not measured" if figures.success is None else percent(figures.success)


def interval(figures: Figures) -> str:
    if figures.interval is None:
        return ""
    return f"{_bounds(*figures.interval)}%" + (f" {SMALL_SAMPLE}" if figures.directional else "")


def _bounds(low: float, high: float) -> str:
    return f"{low * 100:.0f}–{high * 100:.0f}"


def with_interval(figures: Figures) -> str:
    """Return the success rate and its bounds, short enough for a table of several columns."""
    return success(figures) + (f" ({_bounds(*figures.interval)})" if figures.interval else "")


def cost(figures: Figures) -> str:
    if figures.cost is None:
        return "unpriced" if figures.tokens else "–"
    return money(figures.cost)


def shift(figures: Figures, name: str = "success") -> str:
    """Describe how a figure moved against the baseline, such as "▼ from 96%"."""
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
    """Return the figures by tag, or by type if the suite has no tags."""
    return card.by_tag or card.by_type


def worst_names(columns: list[dict[str, Figures]], most: int) -> list[str]:
    """Return at most `most` groups, in order: any with a violation, then the lowest rates."""

    def rank(name: str) -> tuple[bool, float]:
        groups = [column[name] for column in columns if name in column]
        rates = [group.success for group in groups if group.success is not None]
        return not any(group.violations for group in groups), min(rates, default=2)

    kept = set(sorted(columns[0], key=rank)[:most])
    return [name for name in columns[0] if name in kept]


def worst_groups(groups: dict[str, Figures], most: int) -> list[tuple[str, Figures]]:
    return [(name, groups[name]) for name in worst_names([groups], most)]


def totals(card: Scorecard) -> list[str]:
    """Describe each set's success rate in a few words, such as "held out 88% (▼ from 100%)"."""
    return [
        f"{name.lower()} {success(figures)}"
        + (f" ({shift(figures)})" if _success_moved(figures) else "")
        for name, figures in sets(card)
    ]


def _success_moved(figures: Figures) -> bool:
    """Return whether the success rate differs from the baseline's, once both are rounded."""
    moved = figures.shifts.get("success")
    return moved is not None and percent(moved.before) != percent(moved.after)


def rates(named: list[tuple[str, Figures]]) -> tuple[list[str], list[list[str]]]:
    """Return the headers and rows of a table of success rates."""
    headers = ["Group", "Cases", "Success", "95% interval", "Against baseline"]
    rows = [[name, f"{f.cases:,}", success(f), interval(f), shift(f)] for name, f in named]
    width = 5 if any(row[4] for row in rows) else 4
    return headers[:width], [row[:width] for row in rows]


def measures(columns: list[Figures]) -> list[tuple[str, list[tuple[str, str]]]]:
    """Return each figure worth showing: its label, and its value and shift in each column."""
    rows = []
    if k := _last_fall(columns):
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


def _last_fall(columns: list[Figures]) -> int:
    """Return the largest k at which some pass^k still falls, or 0 if all equal the success rate."""
    falls = (
        k
        for figures in columns
        for k, (before, after) in enumerate(pairwise(map(percent, figures.pass_k)), 2)
        if before != after
    )
    return max(falls, default=0)


def in_columns(named: list[tuple[str, Figures]]) -> tuple[list[str], list[list[tuple[str, str]]]]:
    """Return the headers and rows of the whole scorecard, with a column for each group.

    Each cell is a text and its shift against the baseline, which may be empty.
    """
    columns = [figures for _, figures in named]
    rows = [
        ("Cases", [(f"{figures.cases:,}", "") for figures in columns]),
        ("Success", [(success(figures), shift(figures)) for figures in columns]),
        ("95% interval", [(interval(figures), "") for figures in columns]),
        *measures(columns),
    ]
    headers = ["Figure", *(name for name, _ in named)]
    return headers, [[(label, ""), *cells] for label, cells in rows]
