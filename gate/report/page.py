"""`report.html`: a single file, which holds its data as JSON and renders it on demand."""

import base64
import hashlib
import json
from html import escape
from pathlib import Path
from string import Template
from typing import Any, get_args

from gate.records.result import CaseResult, Result, Run, Status
from gate.records.scorecard import Comparison, Figures, Scorecard
from gate.report import comparison, figures, replays, words
from gate.report.groups import FindingEvidence, combined_case, group_similar, names, with_evidence
from gate.report.page_trials import TrialViews
from gate.report.trials import by_case

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("elements.js", "radar.js", "overview.js", "trial.js", "cases.js", "start.js")
_GROUPS = 30
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def render_page(run: Run) -> str:
    """Return the page. It can load and send nothing, and it inserts all text as text nodes."""
    result = run.result
    blocking = {finding.case for finding in result.findings if finding.blocks}
    rank = {status: place for place, status in enumerate(get_args(Status))}
    cases = sorted(result.cases, key=lambda case: (case.id not in blocking, rank[case.status]))
    trials = by_case(run.trials)
    views = TrialViews()
    # A line for each case, which the page parses when that case is opened.
    lines = "\n".join(_script_safe_json(views.of_case(trials.get(case.id, []))) for case in cases)
    style = _asset("report.css")
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    summary = _summary(run) | {"cases": _cases(result, cases, blocking)}
    return Template(_asset("report.html")).substitute(
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; "
        f"script-src {_hash(script)}",
        verdict=result.verdict,
        title=escape(words.title(result)),
        headline=escape(words.headline(result)),
        style=style,
        script=script,
        summary=_script_safe_json(summary),
        trials=lines,
        texts=_script_safe_json(list(views.texts)),
    )


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _script_safe_json(data: Any) -> str:
    """Return `data` as JSON that cannot close the script element that holds it."""
    return _encode(data).replace("<", "\\u003c")


def _summary(run: Run) -> dict[str, Any]:
    result = run.result
    found = with_evidence(run)
    parts = ([i for i in found if i.finding.blocks], [i for i in found if not i.finding.blocks])
    changes = [f"Agent, {change.what}: {change.detail}" for change in result.agent_changes]
    changes += filter(None, [words.several_changes(result)])
    changes += [f"Replayed: {saved}"] if (saved := replays.savings(result)) else []
    changes += [f"Differs: {line}" for line in replays.differences(result, '"{}"'.format)]
    changes += [
        f"Suite, {change.change} {change.what}: {change.name} {change.detail}".strip()
        for change in result.suite_changes
    ]
    return {
        "facts": words.footer_facts(result, run.trials),
        "url": result.run_url,
        "findings": [_finding(group) for part in parts for group in group_similar(part, _GROUPS)],
        "notes": list(filter(None, [result.skipped, *words.notes(run)])),
        "advice": words.advice([item.finding for item in parts[0]])[:_GROUPS],
        "changes": changes,
        "small": figures.SMALL_SAMPLE_NOTE,
        **(_figures(result.scorecard) if result.scorecard else {}),
        **(_compared(result.comparison) if result.comparison else {}),
    }


def _finding(group: list[FindingEvidence]) -> dict[str, Any]:
    first, case = group[0], combined_case(group)
    finding = first.finding
    role, rule = first.rule
    return {
        "label": words.label(finding.kind, len(group)),
        "state": "blocks" if finding.blocks else "accepted" if finding.accepted else "noted",
        "names": names(group),
        "counts": words.counts(case) if case else "",
        "says": f"{role}: {rule}" if role else " ".join(filter(None, [finding.message, rule])),
        "detail": finding.detail * (finding.detail not in finding.message or bool(role)),
        "acceptance": finding.acceptance,
    }


def _cases(result: Result, cases: list[CaseResult], blocking: set[str | None]) -> list[list[Any]]:
    stale = set(result.scorecard.never_failed if result.scorecard else ())
    disagreements = result.comparison.disagreements if result.comparison else []
    splits = {found.case: " vs ".join(comparison.count_cells(found)) for found in disagreements}
    rows = []
    for case in cases:
        marks = ["blocks"] * (case.id in blocking) + ["accepted"] * case.accepted
        marks += ["never failed"] * (case.id in stale)
        marks += ["replayed"] * case.replayed
        marks += [case.change] if case.change else []
        counts = splits.get(case.id) or words.counts(case)
        where, command = (
            str(case.location or ""),
            "" if result.comparison else words.reproduction(result, case),
        )
        status = "differs" if case.id in splits and case.status == "flaky" else case.status
        about = [case.id, case.set, case.type, case.tags, status]
        rows.append([*about, counts, marks, case.note, where, command])
    return rows


def _figures(card: Scorecard) -> dict[str, Any]:
    if not card.overall.cases:
        return {}
    matrix = _matrix({"This run": card})
    shifts = [group.shifts.get("success") for group in figures.capabilities(card).values()]
    if any(shifts):
        cells = [s and {"value": s.before, "text": words.percent(s.before)} for s in shifts]
        matrix["series"].insert(0, {"name": "Baseline", "cells": cells, "past": True})
    groups = {
        "By set": [("All", card.overall), *figures.sets(card)],
        "By type": list(card.by_type.items()),
        "By tag": list(card.by_tag.items()),
    }
    tables = {by: figures.in_columns(named) for by, named in groups.items() if named}
    return {"matrix": matrix, "tables": tables, "stale": card.never_failed}


def _compared(compared: Comparison) -> dict[str, Any]:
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
    fullest = max(cards.values(), key=lambda card: card.overall.cases)
    return {
        "by": "Tag" if fullest.by_tag else "Type",
        "rows": [[name, group.cases] for name, group in figures.capabilities(fullest).items()],
        "series": [
            {"name": name, "cells": list(map(_cell, figures.capabilities(card).values()))}
            for name, card in cards.items()
        ],
    }


def _cell(group: Figures) -> dict[str, Any] | None:
    if group.success is None:
        return None
    return {
        "value": group.success,
        "text": figures.success(group),
        "interval": figures.interval(group),
        "violations": group.violations,
    }
