"""A run's summary in the terminal. The verdict comes last, so that it stays on the screen."""

from collections import Counter

from gate.records.result import Finding, Result, Run, Verdict
from gate.records.scorecard import Comparison
from gate.report import comparison, culprits, figures, replays, words
from gate.report.groups import (
    FindingEvidence,
    Statement,
    combined_case,
    group_similar,
    names,
    statements,
    with_evidence,
)
from gate.report.terminal import TerminalText, Tone
from gate.syntax.wording import counted, listed, shortened

_TONES: dict[Verdict, Tone] = {"pass": "good", "fail": "bad", "inconclusive": "warn"}
_GROUPS = 20
_NAMES = 8


def draw_summary(terminal: TerminalText, run: Run) -> None:
    result = run.result
    found = with_evidence(run)
    blocking = [item for item in found if item.finding.blocks]
    for part in ([item for item in found if not item.finding.blocks], blocking):
        for group in group_similar(part, _GROUPS):
            _findings(terminal, group)
            terminal.gap()
    culprits.draw_culprits(terminal, result, _GROUPS)
    if result.comparison:
        _comparison(terminal, result.comparison)
    else:
        _changes(terminal, result)
    if result.scorecard and result.scorecard.overall.cases > 1:
        types = figures.worst_groups(result.scorecard.by_type, _GROUPS)
        named = [*types, *figures.sets(result.scorecard)]
        terminal.table(*figures.rates(named))
        terminal.add(
            figures.SMALL_SAMPLE_NOTE * any(group.directional for _, group in named), "faint"
        )
        terminal.gap()
    for note in filter(None, [result.skipped, *words.notes(run)]):
        terminal.add(note, first="Note: ")
    for advice in words.advice([item.finding for item in blocking])[:_NAMES]:
        terminal.add(advice, first="Next: ")
    terminal.gap()
    terminal.add(f"{words.title(result)}: {words.headline(result)}", _TONES[result.verdict])
    terminal.add(" · ".join(words.footer_facts(result, run.trials)), "faint")


def _findings(terminal: TerminalText, group: list[FindingEvidence]) -> None:
    first, case = group[0], combined_case(group)
    finding = first.finding
    head = words.label(finding.kind, len(group)) + " (accepted)" * finding.accepted
    head += f": {listed(names(group), _NAMES)}" if names(group) else ""
    if case:
        head += f"  [{', '.join(filter(None, [case.type, words.counts(case)]))}]"
    terminal.add(head, "bad" if finding.blocks else "warn", "✗ " if finding.blocks else "! ")
    shared, own = statements(group)
    earlier = all(item.finding.earlier for item in group)
    lines = ["This is the base's version of the case." * earlier, *_said(shared, finding)]
    example = [*_said(own, finding), first.trace_diff.explain() if first.trace_diff else ""]
    for line in dict.fromkeys(filter(None, lines)):
        terminal.add(shortened(line, 600), first="    ")
    indent = "    "
    if len(group) > 1 and (any(example) or (case and case.location)):
        terminal.add(f"In {first.name or 'the first'}:", first=indent)
        indent += "  "
    for line in dict.fromkeys(filter(None, example)):
        terminal.add(shortened(line, 600), first=indent)
    if case and case.location:
        terminal.add(str(case.location), "faint", indent)


def _said(statement: Statement, finding: Finding) -> list[str]:
    detail = statement.detail * (statement.detail not in statement.message)
    advice = "" if finding.blocks or finding.accepted else statement.help
    return [statement.message, statement.full_rule, detail, statement.acceptance, advice]


def _comparison(terminal: TerminalText, compared: Comparison) -> None:
    terminal.table(*comparison.candidates_table(compared, _GROUPS))
    terminal.add(f"Success, with its 95% interval. {figures.SMALL_SAMPLE_NOTE}", "faint")
    terminal.gap()
    terminal.add(comparison.disagreements_intro(compared, _GROUPS))
    if compared.disagreements:
        terminal.table(*comparison.disagreements_table(compared, _GROUPS))
    terminal.gap()
    for standing in comparison.ranking_lines(compared):
        terminal.add(standing, rest="  ")
    terminal.gap()


def _changes(terminal: TerminalText, result: Result) -> None:
    with_findings = {finding.case for finding in result.findings}
    for status in ("failing", "flaky", "fixed"):
        ids = [
            case.id
            for case in result.cases
            if case.status == status and case.id not in with_findings
        ]
        terminal.add(listed(ids, _NAMES), first=f"{status.capitalize()}: ")
    for change in result.agent_changes:
        terminal.add(f"{change.what} — {change.detail}", first="Agent: ")
    terminal.add(words.several_changes(result))
    terminal.add(replays.savings(result), first="Replayed: ")
    for difference in replays.differences(result, '"{}"'.format)[:_NAMES]:
        terminal.add(difference, first="Differs: ")
    for how, what in Counter((c.change, c.what) for c in result.suite_changes):
        named = [c.name for c in result.suite_changes if (c.change, c.what) == (how, what)]
        count = counted(len(named), f"{how} {what}")
        terminal.add(f"{count}: {listed(named, _NAMES)}", first="Suite: ")
    terminal.gap()
