"""The lines to blame, as each report words and shows them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gate.records.culprits import Culprit, CulpritSearch, QuotedPart, TrialTally
from gate.records.result import Finding, Result
from gate.report import markdown as md
from gate.report.terminal import TerminalText
from gate.syntax.wording import counted, listed, shortened

_QUOTED_LINES, _WIDTH = 6, 300
_CASES_IN_COMMENT = 3
_VIOLATES = "violates a must-not in"
_HOW = {"together": " They break it only together.", "each": " Each breaks it on its own."}


class BlamedLines(NamedTuple):
    """Lines of the change, and the blocking findings that they cause."""

    findings: list[Finding]
    searches: list[CulpritSearch]

    @property
    def quotes(self) -> list[QuotedPart]:
        return self.searches[0].quotes

    def heading(self) -> str:
        """Return which cases the lines break, with their ids in backticks."""
        first, last = self.quotes[0].lines
        is_one = len(self.quotes) == 1 and first == last
        cases = dict.fromkeys(_ticked(finding.case or "") for finding in self.findings)
        return f"{'This line breaks' if is_one else 'These lines break'} {listed(cases, 5)}"

    def share(self) -> str:
        """Return how much of the change the lines are."""
        search = self.searches[0]
        if search.ending == "only-part":
            return "the only change to the agent"
        return f"{len(self.quotes)} of the change's {counted(search.parts, 'part')}"

    def evidence(self, most: int) -> Iterator[str]:
        """Yield a sentence on each case, with its counts, and then on the cases that were fixed."""
        for finding, search in list(zip(self.findings, self.searches, strict=True))[:most]:
            if not (search.with_lines and search.without_lines):
                continue
            verb = _VIOLATES if finding.kind == "violation" else "passes"
            kept, reverted = (_count(t, verb) for t in (search.with_lines, search.without_lines))
            said = f"{_ticked(finding.case or '')} {verb} {kept} with this, and {reverted} without."
            yield said + _HOW.get(search.breaks or "", "")
        if len(self.findings) > most:
            yield f"`report.html` has the counts of {len(self.findings) - most:,} more."
        states = {True: "Still fixed", False: "No longer fixed", None: "Unclear"}
        for stays, label in states.items():
            cases = [
                f"{_ticked(each.case)} ({_count(each.without_lines, 'passes')})"
                for each in self.searches[0].fixed
                if each.stays_fixed is stays
            ]
            if cases:
                yield f"{label} without this: {listed(cases, 5)}."


def blamed_lines(result: Result) -> list[BlamedLines]:
    """Return the blocking findings that have culprits, grouped by those."""
    groups: dict[tuple[QuotedPart, ...], BlamedLines] = {}
    for finding in result.findings:
        if finding.blocks and finding.search and finding.search.quotes:
            group = groups.setdefault(tuple(finding.search.quotes), BlamedLines([], []))
            group.findings.append(finding)
            group.searches.append(finding.search)
    return list(groups.values())


def place(culprit: Culprit) -> str:
    first, last = culprit.lines
    return f"{culprit.file}:{first}" + f"-{last}" * (last != first)


def label(quote: QuotedPart) -> str:
    """Return what a part edits, or why its text is missing."""
    is_hidden = not (quote.label or quote.added or quote.removed)
    return "not quoted, since it may hold held-out text" if is_hidden else quote.label


def diff_lines(quote: QuotedPart) -> list[str]:
    """Return a part's text as the lines of a diff."""
    shown = []
    for sign, text in (("-", quote.removed), ("+", quote.added)):
        lines = text.splitlines()
        for line in lines[:_QUOTED_LINES]:
            shown.append(f"{sign} {line if len(line) <= _WIDTH else shortened(line, _WIDTH)}")
        if len(lines) > _QUOTED_LINES:
            shown.append(f"{sign} … {counted(len(lines) - _QUOTED_LINES, 'more line')}")
    return shown


def search_notes(result: Result) -> list[str]:
    """Return how far each search got that named nothing, with like ones in one sentence."""
    cases: dict[str, list[str]] = {}
    for finding in result.findings:
        if finding.blocks and finding.search and not finding.search.quotes:
            cases.setdefault(_how_far(finding.search), []).append(_ticked(finding.case or ""))
    return [
        f"No line is blamed for {listed(dict.fromkeys(names), 5)}: {how_far}"
        for how_far, names in cases.items()
    ]


def search_facts(result: Result) -> tuple[int, float]:
    """Return the trials and the cost of all the searches."""
    searches = [finding.search for finding in result.findings if finding.search]
    return sum(each.trials for each in searches), sum(each.cost for each in searches)


def comment_sections(result: Result, most: int) -> list[str]:
    """Return the Markdown blocks with which the comment begins."""
    blocks = []
    for group in blamed_lines(result)[:most]:
        blocks.append(f"**{md.prose(group.heading())}** ({group.share()})")
        for quote in group.quotes:
            what = f" ({md.text(label(quote), 100)})" if label(quote) else ""
            lines = diff_lines(quote)
            blocks += [md.code(place(quote)) + what, md.fence(lines, "diff") if lines else ""]
        blocks.append(md.bullets(map(md.prose, group.evidence(min(most, _CASES_IN_COMMENT)))))
    return blocks


def draw_culprits(terminal: TerminalText, result: Result, most: int) -> None:
    for group in blamed_lines(result)[:most]:
        terminal.add(f"{group.heading()} ({group.share()})".replace("`", ""), "bad", "→ ")
        for quote in group.quotes:
            terminal.add(place(quote) + f" ({label(quote)})" * bool(label(quote)), "faint", "    ")
            for line in diff_lines(quote):
                terminal.add(line[2:], "strong", f"    {line[0]} ")
        for sentence in group.evidence(most):
            terminal.add(sentence.replace("`", ""), first="    ")
        terminal.gap()


def annotated_lines(result: Result) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the message and the properties of an annotation on each culprit."""
    for group in blamed_lines(result):
        title = shortened(group.heading().replace("`", ""), 200)
        for quote in group.quotes:
            first, last = map(str, quote.lines)
            said = [*diff_lines(quote), *(each.replace("`", "") for each in group.evidence(5))]
            yield (
                "\n".join(said),
                {"file": quote.file, "line": first, "endLine": last, "title": title},
            )


def _how_far(search: CulpritSearch) -> str:
    if search.ending == "not-found":
        return (
            f"no one or two of the change's {counted(search.parts, 'part')} were seen to cause it."
        )
    narrowed = f"{search.suspected} of the change's {counted(search.parts, 'part')}"
    narrowed += f" ({_places(search.suspects)})" if search.suspects else ""
    if search.ending == "inseparable" and search.suspected == search.parts:
        return "no part was ruled out, since too few versions of the agent could be run."
    if search.ending == "inseparable":
        return f"the suspects are {narrowed}, and no version that runs can tell more."
    ended = f"with the suspects narrowed to {narrowed}"
    ended = ended if search.suspected < search.parts else "before any part was ruled out"
    return f"the search stopped {ended}" + f", because {search.limit}" * bool(search.limit) + "."


def _places(suspects: Sequence[Culprit]) -> str:
    return listed(dict.fromkeys(_ticked(place(each)) for each in suspects), 8)


def _count(tally: TrialTally, verb: str) -> str:
    return f"{tally.trials - tally.good if verb == _VIOLATES else tally.good}/{tally.trials}"


def _ticked(name: str) -> str:
    return f"`{shortened(name, 100).replace('`', chr(39))}`"
