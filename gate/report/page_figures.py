"""The scorecard, the capability matrix and the radar chart, as data for the HTML report."""

from collections.abc import Sequence
from typing import Any

from gate.records.scorecard import Comparison, Figures, Scorecard
from gate.report import comparison, figures, words
from gate.report.trace_diff import shared_length
from gate.syntax.wording import counted

_RADAR_AXES = 12
_LABEL_WIDTH, _LABEL_START = 18, 6


def of_scorecard(card: Scorecard) -> dict[str, Any]:
    if not card.overall.cases:
        return {}
    matrix = _matrix({"This run": card})
    _add_baseline(matrix, list(figures.capabilities(card).values()))
    groups = {
        "By set": [("All", card.overall), *figures.sets(card)],
        "By type": list(card.by_type.items()),
        "By tag": list(card.by_tag.items()),
    }
    tables = {by: figures.in_columns(named) for by, named in groups.items() if named}
    return {"matrix": matrix, "tables": tables, "stale": card.never_failed}


def of_comparison(compared: Comparison) -> dict[str, Any]:
    cards = {candidate.name: candidate.scorecard for candidate in compared.candidates}
    return {
        "candidates": {
            "table": comparison.candidates_table(compared, 0),
            "rankings": comparison.ranking_lines(compared),
        },
        "matrix": _matrix(cards),
        "tables": {"All": figures.in_columns([(n, card.overall) for n, card in cards.items()])},
    }


def _matrix(cards: dict[str, Scorecard]) -> dict[str, Any]:
    """Return the table's `rows` and `series`, and the radar's `axes` and `shapes`."""
    fullest = max(cards.values(), key=lambda card: card.overall.cases)
    groups = figures.capabilities(fullest)
    measured = {name: group for name, group in groups.items() if group.success is not None}
    columns = {name: figures.capabilities(card) for name, card in cards.items()}
    axes = figures.worst_names([measured, *columns.values()], _RADAR_AXES)
    places = {name: place for place, name in enumerate(groups)}
    series = [
        {"name": name, "cells": list(map(_cell, column.values()))}
        for name, column in columns.items()
    ]
    left_out = len(measured) > len(axes)
    return {
        "by": "Tag" if fullest.by_tag else "Type",
        "rows": [[name, group.cases] for name, group in groups.items()],
        "series": series,
        "axes": [[places[name], label] for name, label in zip(axes, _labels(axes), strict=True)],
        "shapes": series,
        "caption": f"The {len(axes)} worst of {len(measured):,}" if left_out else "",
    }


def _add_baseline(matrix: dict[str, Any], groups: list[Figures]) -> None:
    """Set the baseline beside this run's rate on the same cases: those that are in both."""
    shifts = [group.shifts.get("success") for group in groups]
    if not any(shifts):
        return
    (whole,) = matrix["series"]
    past = {"name": "Baseline", "cells": [s and _rate(s.before) for s in shifts], "past": True}
    if all(s.cases == group.cases for s, group in zip(shifts, groups, strict=True) if s):
        matrix["series"] = matrix["shapes"] = [past, whole]
        return
    same = [s and _rate(s.after) | {"interval": counted(s.cases, "case")} for s in shifts]
    matrix["series"] = [
        past,
        {"name": "This run, same cases", "cells": same},
        whole | {"name": "With new and edited cases"},
    ]
    # A group with no baseline is drawn whole, since nothing is set against it.
    drawn = [cell or other for cell, other in zip(same, whole["cells"], strict=True)]
    matrix["shapes"] = [past, {"name": "This run, same cases", "cells": drawn}]


def _rate(share: float) -> dict[str, Any]:
    return {"value": share, "text": words.percent(share)}


def _cell(group: Figures) -> dict[str, Any] | None:
    if group.success is None:
        return None
    more = {"interval": figures.interval(group), "violations": group.violations}
    return _rate(group.success) | more


def _labels(names: Sequence[str]) -> list[str]:
    """Shorten the radar's labels, keeping the part of each name that tells it from the others."""

    def label(name: str) -> str:
        if len(name) <= _LABEL_WIDTH:
            return name
        shared = max((shared_length(name, o) for o in names if o != name), default=0)
        if shared < _LABEL_WIDTH - 4:
            return f"{name[: _LABEL_WIDTH - 1]}…"
        room = _LABEL_WIDTH - _LABEL_START - 1
        rest = name[min(shared, len(name) - room) :]
        return f"{name[:_LABEL_START]}…{rest if len(rest) <= room else rest[: room - 1] + '…'}"

    labels = list(map(label, names))
    return [
        f"{text} ({number})" if labels.count(text) > 1 else text
        for number, text in enumerate(labels, 1)
    ]
