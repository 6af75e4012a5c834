"""A run in the terminal. The verdict comes last, where the eye lands."""

from collections import Counter

from gate.records.result import Result, Run, Verdict
from gate.records.scorecard import Comparison
from gate.report import comparison, figures, words
from gate.report.groups import Item, alike, items, names, pooled
from gate.report.screen import Screen, Tone
from gate.syntax.wording import counted, listed, shortened

_TONES: dict[Verdict, Tone] = {"pass": "good", "fail": "bad", "inconclusive": "warn"}
_GROUPS = 20
_NAMES = 8


def draw_summary(screen: Screen, run: Run) -> None:
    result = run.result
    found = items(run)
    blocking = [item for item in found if item.finding.blocks]
    for part in ([item for item in found if not item.finding.blocks], blocking):
        for group in alike(part, _GROUPS):
            _findings(screen, group)
            screen.gap()
    if result.comparison:
        _comparison(screen, result.comparison)
    else:
        _changes(screen, result)
    if result.scorecard and result.scorecard.overall.cases > 1:
        named = [*list(result.scorecard.by_type.items())[:_GROUPS], *figures.sets(result.scorecard)]
        screen.table(*figures.rates(named))
        screen.add(figures.SMALL_MEANS * any(group.directional for _, group in named), "faint")
        screen.gap()
    for note in filter(None, [result.skipped, *words.notes(run)]):
        screen.add(note, first="Note: ")
    for advice in words.advice([item.finding for item in blocking])[:_NAMES]:
        screen.add(advice, first="Next: ")
    screen.gap()
    screen.add(f"{words.title(result)}: {words.headline(result)}", _TONES[result.verdict])
    screen.add(" · ".join(words.provenance(result, run.trials)), "faint")


def _findings(screen: Screen, group: list[Item]) -> None:
    first, case = group[0], pooled(group)
    finding = first.finding
    head = words.label(finding.kind, len(group)) + " (accepted)" * finding.accepted
    head += f": {listed(names(group), _NAMES)}" if names(group) else ""
    if case:
        head += f"  [{', '.join(filter(None, [case.type, words.counts(case)]))}]"
    screen.add(head, "bad" if finding.blocks else "warn", "✗ " if finding.blocks else "! ")
    role, rule = first.rule
    lines = [
        finding.message,
        "This is the case as the base wrote it." * finding.earlier,
        f"{role}: {rule}" if role else rule,
        finding.detail * (finding.detail not in finding.message),
        first.contrast.explain() if first.contrast else "",
        finding.acceptance,
        "" if finding.blocks or finding.accepted else finding.help,
    ]
    for line in dict.fromkeys(filter(None, lines)):
        screen.add(shortened(line, 600), first="    ")
    if case and case.location:
        screen.add(str(case.location), "faint", "    ")


def _comparison(screen: Screen, compared: Comparison) -> None:
    screen.table(*comparison.candidates_table(compared, _GROUPS))
    screen.add(f"Success, with its 95% interval. {figures.SMALL_MEANS}", "faint")
    screen.gap()
    screen.add(comparison.differing(compared, _GROUPS))
    if compared.disagreements:
        screen.table(*comparison.disagreements_table(compared, _GROUPS))
    screen.gap()
    for standing in comparison.standings(compared):
        screen.add(standing, rest="  ")
    screen.gap()


def _changes(screen: Screen, result: Result) -> None:
    blamed = {finding.case for finding in result.findings}
    for status in ("failing", "flaky", "fixed"):
        ids = [case.id for case in result.cases if case.status == status and case.id not in blamed]
        screen.add(listed(ids, _NAMES), first=f"{status.capitalize()}: ")
    for change in result.agent_changes:
        screen.add(f"{change.what} — {change.detail}", first="Agent: ")
    screen.add(words.several_changes(result))
    for how, what in Counter((c.change, c.what) for c in result.suite_changes):
        named = [c.name for c in result.suite_changes if (c.change, c.what) == (how, what)]
        count = counted(len(named), f"{how} {what}")
        screen.add(f"{count}: {listed(named, _NAMES)}", first="Suite: ")
    screen.gap()
