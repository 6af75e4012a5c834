"""The heart of a red comment: the table of broken cases, and the folded evidence for each."""

import re

from gate.records.result import Result
from gate.records.trial import Trial
from gate.report import markdown as md
from gate.report import steps, words
from gate.report.contrast import Contrast
from gate.report.groups import Item, broken, names, pooled
from gate.syntax.wording import counted, listed, shortened

_HEADERS = ("Case", "Type", "Before", "After", "Rule broken", "What happened")
_STEPS_BEFORE = 3
_STEPS_AFTER = 6
_CHECKS = 8
_NAMES = 30


def fault_table(groups: list[list[Item]]) -> str:
    return md.table(_HEADERS, map(_row, groups)) if groups else ""


def _row(group: list[Item]) -> list[str]:
    first, case = group[0], pooled(group)
    finding = first.finding
    asides = [words.label(finding.kind, len(group)).lower()]
    asides += ["held out"] * (case is not None and case.set == "holdout")
    asides += ["as the base wrote it"] * all(item.finding.earlier for item in group)
    asides += ["also on the base"] * all(map(_base_violates, group))
    role, rule = first.rule
    rule = f"**{role}:** {md.text(rule)}" if role else md.text(rule or finding.message)
    if (others := len({item.finding.rule for item in group}) - 1) > 0:
        rule += f", and {counted(others, 'other rule')}"
    detail = md.code(finding.detail, 160)
    if detail and any(item.finding.detail != finding.detail for item in group):
        detail = f"such as {detail}"
    kind = md.text(case.type or "", 80) if case else ""
    if case and case.set == "holdout":
        detail = detail or "not shown"
        kind += f"<br><sub>{listed(map(_tag, case.tags), 5)}</sub>" if case.tags else ""
    return [
        f"{listed(map(_name, names(group)), 2)}<br><sub>{', '.join(asides)}</sub>",
        kind,
        re.sub(r" (\w+)$", r"<br><sub>\1</sub>", words.before(case)) if case else "",
        f"**{words.after(case)}**" if case else "",
        rule,
        detail,
    ]


def _base_violates(item: Item) -> bool:
    outcomes = {trial.outcome for trial in item.trials if trial.side == "base"}
    return item.finding.kind == "violation" and "violation" in outcomes


def _name(case: str) -> str:
    return md.code(case, 100)


def _tag(tag: str) -> str:
    return md.text(tag, 40)


def evidence(group: list[Item], result: Result) -> str:
    """A fold that explains the group's first case."""
    first = group[0]
    finding, found = first.finding, first.contrast
    summary = f"<code>{md.html(first.name, 100)}</code>"
    if len(cases := names(group)) > 1:
        summary += f" and {len(cases) - 1:,} more"
    why = found.explain(lambda text: f"<code>{md.html(text)}</code>") if found else ""
    sentences = dict.fromkeys([finding.message, first.case.note if first.case else ""])
    blocks = [" ".join(md.prose(sentence) for sentence in sentences if sentence)]
    if found:
        blocks += [_difference(found), _checks(found.trial)]
    if first.case and first.case.set == "holdout" and not found:
        summary += ": held out, so its trace is not shown"
        blocks.append("A maintainer can see it, after which it is no longer unseen:")
    else:
        summary += f": {why}" if why else ": its trace" if found else ""
        blocks.append("Reproduce it:")
    blocks += (
        [md.fence([words.reproduction(result, first.case)[:1000]], "sh")] if first.case else []
    )
    if len(cases) > 1:
        blocks.append(f"Grouped with it: {listed(map(_name, cases[1:]), _NAMES)}.")
    return md.folded(summary, *blocks)


def _difference(found: Contrast) -> str:
    """The steps around the fork, or else around the offending one, as a diff."""
    pairs, centre = found.pairs, found.fork
    if centre is None:
        blamed = {check.span for check in broken(found.trial)}
        places = (place for place, pair in enumerate(pairs) if pair.ours and pair.ours.id in blamed)
        centre = next(places, len(pairs) - 1)
    start, end = max(0, centre - _STEPS_BEFORE), centre + _STEPS_AFTER
    lines = [f"@@ - {found.other}, + this change @@"] if found.fork is not None else []
    lines += [f"  … {counted(start, 'earlier step')}"] if start else []
    lines += [f"{sign} {n} {steps.line(span, 110)}" for sign, n, span in found.diff(start, end)]
    lines += [f"  … {counted(len(pairs) - end, 'later step')}"] if end < len(pairs) else []
    trace = found.trial.trace
    if trace.ending != "finished":
        lines.append(f"! {trace.ending}: {shortened(trace.detail, 300)}")
    return md.fence(lines, "diff")


def _checks(trial: Trial) -> str:
    """The expectations that were met help to place the fault, so they are listed too."""
    met = [c for c in trial.checks if c.outcome == "pass" and c.role == "expect"]
    checks = [*broken(trial), *met]
    lines = [
        md.text(words.check_line(check))
        + (f" — {md.code(check.detail)}" if check.detail and words.mark(check) != "✓" else "")
        for check in checks[:_CHECKS]
    ]
    more = [f"and {len(checks) - _CHECKS:,} more"] if len(checks) > _CHECKS else []
    return md.bullets([*lines, *more])
