"""The pull request comment, which is also the job summary."""

from collections import Counter, defaultdict
from typing import NamedTuple

from gate.records.result import UNMEASURED, Result, Run, SuiteChange
from gate.records.scorecard import Comparison, Scorecard
from gate.report import comparison, culprits, figures, replays, words
from gate.report import markdown as md
from gate.report.comment_failures import evidence, failure_table
from gate.report.groups import (
    FAILURE_KINDS,
    FindingEvidence,
    combined_case,
    group_similar,
    names,
    with_evidence,
)
from gate.syntax.wording import counted, listed

_SIGNS = {"pass": "✅", "fail": "❌", "inconclusive": "⚠️"}
_SEE_FULL_REPORT = "`report.html` and `result.json` have everything."


class _SizeLimits(NamedTuple):
    """The most that a comment shows: table rows, collapsed sections, and names in a list."""

    rows: int
    sections: int
    names: int


# Tried in turn until the comment fits.
_SIZE_LIMITS = (
    _SizeLimits(12, 12, 10_000),
    _SizeLimits(12, 12, 500),
    _SizeLimits(12, 12, 40),
    _SizeLimits(10, 4, 15),
    _SizeLimits(4, 1, 4),
    _SizeLimits(1, 0, 1),
)


def render_comment(run: Run, limit: int = 65000) -> str:
    """Return the comment for `run`, in at most `limit` bytes. The verdict is cut last."""
    return _joined(comment_blocks(run, limit)).encode()[:limit].decode(errors="ignore")


def comment_blocks(run: Run, limit: int) -> list[str]:
    """Return the comment's Markdown blocks, shortened to fit `limit` bytes once joined.

    The first block is the verdict. It is there even if it alone exceeds the limit.
    """
    result = run.result
    verdict = f"### {_SIGNS[result.verdict]} {words.title(result)}: {words.headline(result)}"
    found = with_evidence(run)
    for limits in _SIZE_LIMITS:
        blocks = [verdict, *_body(run, found, limits), _footer(run)]
        if limits != _SIZE_LIMITS[0]:
            blocks.insert(-1, f"<sub>Shortened to fit. {_SEE_FULL_REPORT}</sub>")
        blocks = [block.encode(errors="replace").decode() for block in blocks if block]
        if len(_joined(blocks).encode()) <= limit:
            return blocks
    return [verdict, f"The details were left out to fit. {_SEE_FULL_REPORT}"]


def _joined(blocks: list[str]) -> str:
    return "\n\n".join(blocks) + "\n"


def _body(run: Run, found: list[FindingEvidence], limits: _SizeLimits) -> list[str]:
    result = run.result
    blocking = [item for item in found if item.finding.blocks]
    accepted = [item for item in found if item.finding.accepted and not item.finding.blocks]
    rest = [item for item in found if not (item.finding.blocks or item.finding.accepted)]
    fixed = [case.id for case in result.cases if case.status == "fixed"]
    remarks = [
        *_findings(rest, limits),
        *_capped([md.prose(n, 1500) for n in words.notes(run)], limits.rows),
    ]
    return [
        md.prose(result.skipped or ""),
        "Report-only mode is on, so this verdict blocks nothing." * result.report_only,
        *(_comparison(result.comparison, limits) if result.comparison else []),
        *culprits.comment_sections(result, limits.rows),
        *_blockers(blocking, result, limits),
        _section("Accepted", _findings(accepted, limits)),
        _section("Worth knowing", remarks) if found else md.bullets(remarks),
        f"**Fixed:** {listed(map(md.code, fixed), min(limits.names, 20))}" if fixed else "",
        _not_blocking(result, limits),
        _agent_changes(result, limits),
        *_replays(result, limits),
        _suite_changes(result.suite_changes, limits),
        *(_scorecard(result, result.scorecard, limits) if result.scorecard else []),
    ]


def _section(heading: str, lines: list[str]) -> str:
    return f"**{heading}**\n\n{md.bullets(lines)}" if lines else ""


def _capped(lines: list[str], most: int) -> list[str]:
    return lines[:most] + [f"and {len(lines) - most:,} more"] * (len(lines) > most)


def _blockers(blocking: list[FindingEvidence], result: Result, limits: _SizeLimits) -> list[str]:
    failures = [item for item in blocking if item.finding.kind in FAILURE_KINDS and item.case]
    others = [item for item in blocking if not (item.finding.kind in FAILURE_KINDS and item.case)]
    groups = group_similar(failures, limits.rows)
    explained = list({group[0].name: group for group in reversed(groups)}.values())[::-1]
    grouped = (
        f"{len(failures):,} findings are grouped by how they fail, with one example of each and "
        f"the other cases left out. {_SEE_FULL_REPORT}"
    )
    return [
        failure_table(groups),
        grouped if len(groups) < len(failures) else "",
        *(evidence(group, result) for group in explained[: limits.sections]),
        _section("Also blocking" if failures else "What blocks", _findings(others, limits)),
        _advice(blocking, limits),
    ]


def _findings(found: list[FindingEvidence], limits: _SizeLimits) -> list[str]:
    """Return a line for each finding, or for each group of similar ones."""
    lines = []
    for group in group_similar(found, limits.rows):
        finding, case = group[0].finding, combined_case(group)
        head = f"**{words.label(finding.kind, len(group))}**"
        head += " (not measured)" * (finding.accepted and finding.kind in UNMEASURED)
        most = min(limits.names, 3 if finding.kind in UNMEASURED else 30)
        head += f" {listed(map(md.code, names(group)), most)}".rstrip()
        head += f" ({words.counts(case)})" if case and case.trials else ""
        parts = [
            md.prose(finding.message),
            md.code(finding.rule) if finding.rule not in finding.message else "",
            md.code(finding.detail, 300) if finding.detail not in finding.message else "",
            f"— {md.prose(finding.acceptance)}" if finding.acceptance else "",
            md.prose(finding.help) if not (finding.blocks or finding.accepted) else "",
        ]
        varied = len({(item.finding.message, item.finding.detail) for item in group}) > 1
        which = ", the first" if varied else ", each"
        said = " ".join(filter(None, parts))
        lines.append(head + (said and f"{which if len(group) > 1 else ''}: {said}"))
    return lines


def _advice(blocking: list[FindingEvidence], limits: _SizeLimits) -> str:
    awaiting_approval = [i.finding.acceptance for i in blocking if i.finding.kind in FAILURE_KINDS]
    advice = words.advice([item.finding for item in blocking])
    lines = [md.prose(line, 1500) for line in dict.fromkeys([*awaiting_approval, *advice]) if line]
    if len(lines) == 1:
        return f"**Next:** {lines[0]}"
    return _section("Next", _capped(lines, min(limits.rows, 6)))


def _not_blocking(result: Result, limits: _SizeLimits) -> str:
    """Count the failing and flaky cases that do not block, and name the new ones that fail."""
    with_findings = {finding.case for finding in result.findings}
    rest = [case for case in result.cases if case.id not in with_findings]
    new = [case.id for case in rest if case.status == "failing" and case.change == "new"]
    statuses = Counter(case.status for case in rest)
    parts = {
        "failing as before" if result.baseline or result.base else "failing": statuses["failing"]
        - len(new),
        "flaky": statuses["flaky"],
        f"new and failing ({listed(map(md.code, new), min(limits.names, 5))})": len(new),
    }
    said = ", ".join(f"{count:,} {what}" for what, count in parts.items() if count)
    return f"**Not blocking:** {said}." if said and result.command == "check" else ""


def _agent_changes(result: Result, limits: _SizeLimits) -> str:
    lines = [f"{change.what} — {md.prose(change.detail, 300)}" for change in result.agent_changes]
    if len(lines) == 1:
        return f"**Changed in the agent:** {lines[0]}"
    listed = _section("Changed in the agent", _capped(lines, limits.rows))
    return f"{listed}\n\n{words.several_changes(result)}".strip()


def _replays(result: Result, limits: _SizeLimits) -> list[str]:
    saved = replays.savings(result, md.code, md.text)
    differences = replays.differences(result, lambda text: md.code(text, 220), md.text)
    return [
        saved and f"**Replayed:** {saved}",
        _section(
            "Run live, since this differs from the baseline",
            _capped(differences, min(limits.rows, 5)),
        ),
    ]


def _suite_changes(changes: list[SuiteChange], limits: _SizeLimits) -> str:
    """List every change to the suite by name, starting with those that could weaken it."""
    kinds: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    order = ("removed", "edited", "renamed", "new")
    for change in sorted(changes, key=lambda change: order.index(change.change)):
        detail = f" ({md.prose(change.detail, 200)})" if change.detail else ""
        kinds[change.change, change.what].append(md.code(change.name) + detail)
    tallies = [counted(len(named), f"{how} {what}") for (how, what), named in kinds.items()]
    lines = [
        f"{count}: {listed(named, limits.names)}"
        for count, named in zip(tallies, kinds.values(), strict=True)
    ]
    if len(changes) > 8:
        return md.folded(f"<b>Changed in the suite:</b> {', '.join(tallies)}", md.bullets(lines))
    if len(lines) == 1:
        return f"**Changed in the suite:** {lines[0]}"
    return _section("Changed in the suite", lines)


def _scorecard(result: Result, card: Scorecard, limits: _SizeLimits) -> list[str]:
    """Return the scorecard's blocks. The success rates are collapsed only if the run passed."""
    if not card.overall.cases:
        return []
    types = list(card.by_type.items())
    named = [*types[: limits.rows * 2], *figures.sets(card)]
    headers, rows = figures.rates(named)
    small = figures.SMALL_SAMPLE_NOTE * any(group.directional for _, group in named)
    hidden = len(types) - limits.rows * 2
    small += f" {counted(hidden, 'more type')} left out." if hidden > 0 else ""
    rates = [
        _plain_table(headers, rows, strong=len(card.by_set)),
        small and f"<sub>{small.strip()}</sub>",
    ]
    measures = [[label, *cells[0]] for label, cells in figures.measures([card.overall])]
    width = 3 if any(row[2] for row in measures) else 2
    table = _plain_table(
        ["Figure", "This run", "Against baseline"][:width], [row[:width] for row in measures]
    )
    stale = card.never_failed
    never = f"Never failed, so possibly stale: {listed(map(md.code, stale), min(limits.names, 5))}."
    rest = [table, never if stale else ""]
    if result.verdict != "pass":
        return [*rates, md.folded("Scorecard", *rest)]
    totals = " · ".join(map(md.html, figures.totals(card)))
    return [md.folded(f"<b>Scorecard:</b> {totals}", *rates, *rest)]


def _comparison(compared: Comparison, limits: _SizeLimits) -> list[str]:
    most = limits.rows * 2
    blocks = [
        _plain_table(*comparison.candidates_table(compared, most)),
        f"<sub>Success, with its 95% interval. {figures.SMALL_SAMPLE_NOTE}</sub>",
        md.bullets(map(md.prose, comparison.ranking_lines(compared))),
        comparison.disagreements_intro(compared, most),
    ]
    return [*blocks, _plain_table(*comparison.disagreements_table(compared, most))]


def _plain_table(headers: list[str], rows: list[list[str]], strong: int = 0) -> str:
    """Return a table of plain text. The last `strong` rows are totals, labelled in bold."""
    head, *body = ([md.text(cell, 80) for cell in row] for row in (headers, *rows))
    for row in body[len(body) - strong :]:
        row[0] = f"**{row[0]}**"
    return md.table(head, body) if body else ""


def _footer(run: Run) -> str:
    result = run.result
    facts = [md.text(fact) for fact in words.footer_facts(result, run.trials)]
    facts += [md.code(result.config)] * (result.config != "gate.yaml")
    facts += filter(None, [md.link("Run and full report", result.run_url or "")])
    return f"<sub>{' · '.join(facts)}</sub>" if facts else ""
