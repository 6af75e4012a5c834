"""`report.html`: a single file, which holds its data as JSON and renders it on demand."""

import base64
import hashlib
import json
from collections import defaultdict
from html import escape
from pathlib import Path
from string import Template
from typing import Any, get_args

from gate.records.result import CaseResult, Finding, Result, Run, Status
from gate.report import comparison, culprits, figures, manual, page_figures, replays, words
from gate.report.groups import (
    FindingEvidence,
    Statement,
    combined_case,
    group_similar,
    names,
    statements,
    with_evidence,
)
from gate.report.page_trials import TrialViews
from gate.report.trials import by_case

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = (
    "elements.js",
    "radar.js",
    "overview.js",
    "trial.js",
    "workspace.js",
    "search.js",
    "address.js",
    "cases.js",
    "start.js",
)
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
    saved = replays.savings(result)
    changes += [f"Differs: {line}" for line in replays.differences(result, '"{}"'.format)]
    changes += [
        f"Suite, {change.change} {change.what}: {change.name} {change.detail}".strip()
        for change in result.suite_changes
    ]
    failing = words.not_blocking(result, "`{}`".format, 5)
    live = replays.live_cases(result)
    return {
        "facts": words.footer_facts(result, run.trials),
        "url": result.run_url,
        "blamed": list(map(_blamed, culprits.blamed_lines(result))),
        "findings": [_finding(group) for part in parts for group in group_similar(part, _GROUPS)],
        "notes": list(
            filter(
                None,
                [
                    result.skipped,
                    *words.notes(run),
                    failing and f"Not blocking: {failing}.",
                    saved and f"Replayed: {saved}",
                ],
            )
        ),
        "advice": words.advice([item.finding for item in parts[0]])[:_GROUPS],
        "changes": changes,
        "small": figures.SMALL_SAMPLE_NOTE + (live and f" These are the figures of {live}."),
        **(page_figures.of_scorecard(result.scorecard) if result.scorecard else {}),
        **(page_figures.of_comparison(result.comparison) if result.comparison else {}),
    }


def _blamed(group: culprits.BlamedLines) -> dict[str, Any]:
    return {
        "heading": group.heading(),
        "share": group.share(),
        "quotes": [
            [culprits.place(q), culprits.label(q), culprits.diff_lines(q)] for q in group.quotes
        ],
        "evidence": list(group.evidence(len(group.findings))),
    }


def _finding(group: list[FindingEvidence]) -> dict[str, Any]:
    finding, case = group[0].finding, combined_case(group)
    shared, own = map(_said, statements(group))
    return {
        "label": words.label(finding.kind, len(group)),
        "help": manual.section_on(finding.kind).url,
        "state": "blocks" if finding.blocks else "accepted" if finding.accepted else "noted",
        "names": names(group),
        "counts": words.counts(case) if case else "",
        "shared": shared,
        "example": [group[0].name or "the first", own] if any(own) else None,
    }


def _said(said: Statement) -> list[str]:
    says = said.full_rule if said.role else " ".join(filter(None, [said.message, said.rule]))
    return [says, said.detail, said.acceptance]


def _cases(result: Result, cases: list[CaseResult], blocking: set[str | None]) -> list[list[Any]]:
    stale = set(result.scorecard.never_failed if result.scorecard else ())
    splits = comparison.named_counts(result.comparison) if result.comparison else {}
    findings: defaultdict[str | None, list[Finding]] = defaultdict(list)
    for finding in result.findings:
        findings[finding.case].append(finding)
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
        marks += ["differs"] * (case.id in splits and status != "differs")
        about = [case.id, case.set, case.type, case.tags, status]
        why = words.why_not_blocking(case, findings[case.id]) if result.command == "check" else ""
        rows.append([*about, counts, marks, case.note, where, command, why])
    return rows
