"""The pull request comment, which is also the job summary."""

from collections import Counter, defaultdict
from typing import NamedTuple

from gate.records.result import UNMEASURED, Result, Run, SuiteChange
from gate.records.scorecard import Comparison, Scorecard
from gate.report import comparison, figures, words
from gate.report import markdown as md
from gate.report.faults import evidence, fault_table
from gate.report.groups import FAULTS, Item, alike, items, names, pooled
from gate.syntax.wording import counted, listed

_SIGNS = {"pass": "✅", "fail": "❌", "inconclusive": "⚠️"}
_REST = "`report.html` and `result.json` have everything."


class _Room(NamedTuple):
    """How much is shown: rows of a table, folds of evidence, and names in a list."""

    rows: int
    folds: int
    names: int


# Tried in turn until the comment fits.
_ROOMS = (
    _Room(12, 12, 10_000),
    _Room(12, 12, 500),
    _Room(12, 12, 40),
    _Room(10, 4, 15),
    _Room(4, 1, 4),
    _Room(1, 0, 1),
)


def render_comment(run: Run, limit: int = 65000) -> str:
    """The comment for `run`, in at most `limit` bytes. The verdict is the last thing to go."""
    result = run.result
    verdict = f"### {_SIGNS[result.verdict]} {words.title(result)}: {words.headline(result)}"
    found = items(run)
    for room in _ROOMS:
        blocks = [verdict, *_body(run, found, room), _footer(run)]
        if room != _ROOMS[0]:
            blocks.insert(-1, f"<sub>Shortened to fit. {_REST}</sub>")
        comment = "\n\n".join(filter(None, blocks)) + "\n"
        if len(data := comment.encode(errors="replace")) <= limit:
            return data.decode()
    bare = f"{verdict}\n\nThe details were left out to fit. {_REST}\n"
    return bare.encode()[:limit].decode(errors="ignore")


def _body(run: Run, found: list[Item], room: _Room) -> list[str]:
    result = run.result
    blocking = [item for item in found if item.finding.blocks]
    accepted = [item for item in found if item.finding.accepted and not item.finding.blocks]
    rest = [item for item in found if not (item.finding.blocks or item.finding.accepted)]
    fixed = [case.id for case in result.cases if case.status == "fixed"]
    remarks = [
        *_findings(rest, room),
        *_capped([md.prose(n, 1500) for n in words.notes(run)], room.rows),
    ]
    return [
        md.prose(result.skipped or ""),
        "Report-only mode is on, so this verdict blocks nothing." * result.report_only,
        *(_comparison(result.comparison, room) if result.comparison else []),
        *_blockers(blocking, result, room),
        _section("Accepted", _findings(accepted, room)),
        _section("Worth knowing", remarks) if found else md.bullets(remarks),
        f"**Fixed:** {listed(map(md.code, fixed), min(room.names, 20))}" if fixed else "",
        _tolerated(result, room),
        _agent_changes(result, room),
        _suite_changes(result.suite_changes, room),
        *(_scorecard(result, result.scorecard, room) if result.scorecard else []),
    ]


def _section(heading: str, lines: list[str]) -> str:
    return f"**{heading}**\n\n{md.bullets(lines)}" if lines else ""


def _capped(lines: list[str], most: int) -> list[str]:
    return lines[:most] + [f"and {len(lines) - most:,} more"] * (len(lines) > most)


def _blockers(blocking: list[Item], result: Result, room: _Room) -> list[str]:
    faults = [item for item in blocking if item.finding.kind in FAULTS and item.case]
    others = [item for item in blocking if not (item.finding.kind in FAULTS and item.case)]
    groups = alike(faults, room.rows)
    explained = list({group[0].name: group for group in reversed(groups)}.values())[::-1]
    grouped = (
        f"{len(faults):,} findings are grouped by how they fail, with one example of each and "
        f"the other cases left out. {_REST}"
    )
    return [
        fault_table(groups),
        grouped if len(groups) < len(faults) else "",
        *(evidence(group, result) for group in explained[: room.folds]),
        _section("Also blocking" if faults else "What blocks", _findings(others, room)),
        _advice(blocking, room),
    ]


def _findings(found: list[Item], room: _Room) -> list[str]:
    """A line for each finding, or for each group of them."""
    lines = []
    for group in alike(found, room.rows):
        finding, case = group[0].finding, pooled(group)
        head = f"**{words.label(finding.kind, len(group))}**"
        head += " (not measured)" * (finding.accepted and finding.kind in UNMEASURED)
        most = min(room.names, 3 if finding.kind in UNMEASURED else 30)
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


def _advice(blocking: list[Item], room: _Room) -> str:
    awaited = [i.finding.acceptance for i in blocking if i.finding.kind in FAULTS]
    advice = words.advice([item.finding for item in blocking])
    lines = [md.prose(line, 1500) for line in dict.fromkeys([*awaited, *advice]) if line]
    if len(lines) == 1:
        return f"**Next:** {lines[0]}"
    return _section("Next", _capped(lines, min(room.rows, 6)))


def _tolerated(result: Result, room: _Room) -> str:
    """Why a check can be green with cases that do not pass. New ones are named: they are news."""
    blamed = {finding.case for finding in result.findings}
    rest = [case for case in result.cases if case.id not in blamed]
    new = [case.id for case in rest if case.status == "failing" and case.change == "new"]
    statuses = Counter(case.status for case in rest)
    parts = {
        "failing as before" if result.baseline or result.base else "failing": statuses["failing"]
        - len(new),
        "flaky": statuses["flaky"],
        f"new and failing ({listed(map(md.code, new), min(room.names, 5))})": len(new),
    }
    said = ", ".join(f"{count:,} {what}" for what, count in parts.items() if count)
    return f"**Not blocking:** {said}." if said and result.command == "check" else ""


def _agent_changes(result: Result, room: _Room) -> str:
    lines = [f"{change.what} — {md.prose(change.detail, 300)}" for change in result.agent_changes]
    if len(lines) == 1:
        return f"**Changed in the agent:** {lines[0]}"
    listed = _section("Changed in the agent", _capped(lines, room.rows))
    return f"{listed}\n\n{words.several_changes(result)}".strip()


def _suite_changes(changes: list[SuiteChange], room: _Room) -> str:
    """Every change by name, with what could weaken the suite first."""
    kinds: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    order = ("removed", "edited", "renamed", "new")
    for change in sorted(changes, key=lambda change: order.index(change.change)):
        detail = f" ({md.prose(change.detail, 200)})" if change.detail else ""
        kinds[change.change, change.what].append(md.code(change.name) + detail)
    tallies = [counted(len(named), f"{how} {what}") for (how, what), named in kinds.items()]
    lines = [
        f"{count}: {listed(named, room.names)}"
        for count, named in zip(tallies, kinds.values(), strict=True)
    ]
    if len(changes) > 8:
        return md.folded(f"<b>Changed in the suite:</b> {', '.join(tallies)}", md.bullets(lines))
    if len(lines) == 1:
        return f"**Changed in the suite:** {lines[0]}"
    return _section("Changed in the suite", lines)


def _scorecard(result: Result, card: Scorecard, room: _Room) -> list[str]:
    """The rates stand open in a red comment. A green one folds them away behind the totals."""
    if not card.overall.cases:
        return []
    types = list(card.by_type.items())
    named = [*types[: room.rows * 2], *figures.sets(card)]
    headers, rows = figures.rates(named)
    small = figures.SMALL_MEANS * any(group.directional for _, group in named)
    hidden = len(types) - room.rows * 2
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
    never = f"Never failed, so possibly stale: {listed(map(md.code, stale), min(room.names, 5))}."
    rest = [table, never if stale else ""]
    if result.verdict != "pass":
        return [*rates, md.folded("Scorecard", *rest)]
    totals = " · ".join(map(md.html, figures.totals(card)))
    return [md.folded(f"<b>Scorecard:</b> {totals}", *rates, *rest)]


def _comparison(compared: Comparison, room: _Room) -> list[str]:
    most = room.rows * 2
    blocks = [
        _plain_table(*comparison.candidates_table(compared, most)),
        f"<sub>Success, with its 95% interval. {figures.SMALL_MEANS}</sub>",
        md.bullets(map(md.prose, comparison.standings(compared))),
        comparison.differing(compared, most),
    ]
    return [*blocks, _plain_table(*comparison.disagreements_table(compared, most))]


def _plain_table(headers: list[str], rows: list[list[str]], strong: int = 0) -> str:
    """The last `strong` rows are totals, and are named in bold."""
    head, *body = ([md.text(cell, 80) for cell in row] for row in (headers, *rows))
    for row in body[len(body) - strong :]:
        row[0] = f"**{row[0]}**"
    return md.table(head, body) if body else ""


def _footer(run: Run) -> str:
    result = run.result
    facts = [md.text(fact) for fact in words.provenance(result, run.trials)]
    facts += [md.code(result.config)] * (result.config != "gate.yaml")
    facts += filter(None, [md.link("Run and full report", result.run_url or "")])
    return f"<sub>{' · '.join(facts)}</sub>" if facts else ""
