"""The pull request comment, which is also the job summary."""

import re
from collections import defaultdict
from typing import NamedTuple

from gate.records.result import UNMEASURED, Finding, Result, Run, SuiteChange
from gate.records.scorecard import Comparison, Scorecard
from gate.report import comparison, culprits, figures, manual, replays, words
from gate.report import markdown as md
from gate.report.comment_failures import evidence, failure_table
from gate.report.groups import (
    FAILURE_KINDS,
    FindingEvidence,
    Statement,
    combined_case,
    group_similar,
    names,
    statements,
    with_evidence,
)
from gate.syntax.wording import counted, listed

_SIGNS = {"pass": "✅", "fail": "❌", "inconclusive": "⚠️"}
_SEE_FULL_REPORT = "`report.html` and `result.json` have everything."
_LONG_COMMAND = re.compile(r"`(gate accept [^`]{50,})`")
_REASON_LAST = re.compile(r'^(gate accept)(.*)( --reason "why")$')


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
    failures = [item for item in blocking if item.finding.kind in FAILURE_KINDS and item.case]
    others = [item for item in blocking if not (item.finding.kind in FAILURE_KINDS and item.case)]
    groups = group_similar(failures, limits.rows)
    explained = list({group[0].name: group for group in reversed(groups)}.values())[::-1]
    grouped = (
        f"<sub>{len(failures):,} findings are grouped by how they fail, with one example of each "
        f"and the other cases left out. {_SEE_FULL_REPORT}</sub>"
    )
    remarks = [
        *_findings(rest, limits),
        *_capped([md.prose(n, 1500) for n in words.notes(run)], limits.rows),
        *_capped(_differences(result, changing=True), min(limits.rows, 5)),
    ]
    return [
        md.prose(result.skipped or ""),
        "Report-only mode is on, so this verdict blocks nothing." * result.report_only,
        *(_comparison(result.comparison, limits) if result.comparison else []),
        *culprits.comment_sections(result, limits.rows),
        failure_table(groups),
        grouped if len(groups) < len(failures) else "",
        _section("Also blocking" if failures else "What blocks", _findings(others, limits)),
        *_advice(blocking, result, limits),
        # What could make a green false comes before anything that is collapsed.
        _section("Accepted", _findings(accepted, limits)),
        _section("Worth knowing", remarks) if found else md.bullets(remarks),
        _suite_changes(result.suite_changes, limits),
        _other_cases(result, limits),
        _replays(result, limits),
        *(evidence(group, result) for group in explained[: limits.sections]),
        _agent_changes(result, limits),
        _scorecard(result, result.scorecard, limits) if result.scorecard else "",
    ]


def _section(heading: str, lines: list[str]) -> str:
    return f"**{heading}**\n\n{md.bullets(lines)}" if lines else ""


def _capped(lines: list[str], most: int) -> list[str]:
    return lines[:most] + [f"and {len(lines) - most:,} more"] * (len(lines) > most)


def _findings(found: list[FindingEvidence], limits: _SizeLimits) -> list[str]:
    """Return a line for each finding, or for each group of similar ones."""
    lines = []
    for group in group_similar(found, limits.rows):
        finding, case = group[0].finding, combined_case(group)
        label = words.label(finding.kind, len(group))
        head = f"**{manual.section_on(finding.kind).linked(label)}**"
        head += " (not measured)" * (finding.accepted and finding.kind in UNMEASURED)
        most = min(limits.names, 3 if finding.kind in UNMEASURED else 30)
        head += f" {listed(map(md.code, names(group)), most)}".rstrip()
        head += f" ({words.counts(case)})" if case and case.trials else ""
        shared, own = (_said(each, finding) for each in statements(group))
        first = md.code(group[0].name) or "the first"
        said = " ".join(filter(None, [shared, own and f"In {first}: {own}"]))
        lines.append(head + (said and f": {said}"))
    return lines


def _said(statement: Statement, finding: Finding) -> str:
    parts = [
        md.prose(statement.message),
        md.code(statement.full_rule) if statement.rule not in statement.message else "",
        md.code(statement.detail, 300) if statement.detail not in statement.message else "",
        f"— {md.prose(statement.acceptance)}" if statement.acceptance else "",
        md.prose(statement.help) if not (finding.blocks or finding.accepted) else "",
    ]
    return " ".join(filter(None, parts))


def _advice(blocking: list[FindingEvidence], result: Result, limits: _SizeLimits) -> list[str]:
    """Return the way to green. A long command gets a block, which GitHub copies with one click."""
    awaiting_approval = [i.finding.acceptance for i in blocking if i.finding.kind in FAILURE_KINDS]
    advice = words.advice([item.finding for item in blocking])
    said = [line for line in dict.fromkeys([*awaiting_approval, *advice]) if line]
    if said and culprits.blamed_lines(result) and not any(awaiting_approval):
        said[0] = f"Fix or revert the lines above. {said[0]}"
    command = next(filter(None, map(_LONG_COMMAND.search, said)), None)
    if command:
        said = [line.replace(command[0], "the command below") for line in said]
    lines = _capped([md.prose(line, 1500) for line in said], min(limits.rows, 6))
    return [
        f"**Next:** {lines[0]}" if len(lines) == 1 else _section("Next", lines),
        # The reason is the one part to edit, so it comes before the ids, which scroll out of view.
        md.fence([_REASON_LAST.sub(r"\1\3\2", command[1])], "sh") if command else "",
    ]


def _other_cases(result: Result, limits: _SizeLimits) -> str:
    """Return one line on the cases that were fixed, and those that fail without blocking."""
    fixed = [md.code(case.id) for case in result.cases if case.status == "fixed"]
    failing = words.not_blocking(result, md.code, min(limits.names, 5))
    parts = [
        f"**Fixed:** {listed(fixed, min(limits.names, 5))}." if fixed else "",
        failing and f"**Not blocking:** {failing}.",
    ]
    return " ".join(filter(None, parts))


def _agent_changes(result: Result, limits: _SizeLimits) -> str:
    changes = result.agent_changes
    lines = [f"{change.what} — {md.prose(change.detail, 300)}" for change in changes]
    kinds = ", ".join(dict.fromkeys(change.what for change in changes))
    blocks = md.bullets(_capped(lines, limits.rows)), words.several_changes(result)
    return md.folded(f"<b>Changed in the agent:</b> {kinds}", *blocks) if changes else ""


def _replays(result: Result, limits: _SizeLimits) -> str:
    """Say how many cases were replayed. Which ones, and why the others were not, is collapsed."""
    differences = _capped(_differences(result, changing=False), min(limits.rows, 5))
    saved = replays.savings(result, md.code, md.text)
    if not differences:
        return saved and f"**Replayed:** {saved}"
    replayed = sum(case.replayed for case in result.cases)
    return md.folded(
        f"<b>Replayed:</b> {replayed:,} of {counted(len(result.cases), 'case')}",
        saved and f"Replayed {saved}",
        _section("Run live, since this differs from the baseline", differences),
    )


def _differences(result: Result, *, changing: bool) -> list[str]:
    """Return either the differences that every run will have, such as a date, or the others."""
    lines = replays.differences(result, lambda text: md.code(text, 220), md.text)
    found = result.replay.differences if result.replay else []
    return [
        line for line, each in zip(lines, found, strict=True) if bool(each.changing) == changing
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


def _scorecard(result: Result, card: Scorecard, limits: _SizeLimits) -> str:
    """Return the scorecard, collapsed under each set's success rate."""
    if not card.overall.cases:
        return ""
    named = [*figures.worst_groups(card.by_type, limits.rows * 2), *figures.sets(card)]
    headers, rows = figures.rates(named)
    small = figures.SMALL_SAMPLE_NOTE * any(group.directional for _, group in named)
    hidden = len(card.by_type) - limits.rows * 2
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
    totals = " · ".join(map(md.html, figures.totals(card)))
    live = replays.live_cases(result)
    summary = f"<b>Scorecard{live and f' of {live}'}:</b> {totals}"
    return md.folded(summary, *rates, table, never if stale else "")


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
    # With an address, each finding is its own link.
    if (first := manual.where_to_start(result)) and (
        first is manual.AFTER_A_MERGE or not first.url
    ):
        facts.append(first.pointer())
    return f"<sub>{' · '.join(facts)}</sub>" if facts else ""
