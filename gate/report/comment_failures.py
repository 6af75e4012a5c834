"""The part of the comment about failing cases: their table, and a collapsed section for each."""

from gate.records.result import Result
from gate.records.trial import Trial
from gate.report import manual, steps, words, workspace
from gate.report import markdown as md
from gate.report.groups import FindingEvidence, combined_case, failed_checks, names, statements
from gate.report.trace_diff import TraceDiff
from gate.report.trials import offending_spans
from gate.syntax.wording import counted, listed, shortened

_HEADERS = ("Case", "Before", "After", "Rule broken", "What happened")
_STEPS_BEFORE = 3
_STEPS_AFTER = 6
_CHECKS = 8
_NAMES = 30


def failure_table(groups: list[list[FindingEvidence]]) -> str:
    return md.table(_HEADERS, map(_row, groups)) if groups else ""


def _row(group: list[FindingEvidence]) -> list[str]:
    first, case = group[0], combined_case(group)
    kind = first.finding.kind
    asides = [manual.section_on(kind).linked(words.label(kind, len(group)).lower())]
    asides += ["held out"] * (case is not None and case.set == "holdout")
    asides += ["the base's version of the case"] * all(item.finding.earlier for item in group)
    asides += ["also on the base"] * all(map(_base_violates, group))
    shared, own = statements(group)
    rule = md.text(shared.rule or shared.message)
    rule = f"**{shared.role}:** {rule}" if shared.role else rule
    detail = md.code(shared.detail, 160)
    if own.detail:
        detail = f"In {_name(first.name)}: {md.code(own.detail, 160)}"
    about = [", ".join(asides), md.text(case.type or "", 80) if case else ""]
    if case and case.set == "holdout":
        detail = detail or "not shown"
        about.append(listed(map(_tag, case.tags), 5))
    return [
        f"{listed(map(_name, names(group)), 2)}<br><sub>{' · '.join(filter(None, about))}</sub>",
        words.before(case, "<br><sub>{}</sub>") if case else "",
        f"**{words.after(case)}**" if case else "",
        rule,
        detail,
    ]


def _base_violates(item: FindingEvidence) -> bool:
    outcomes = {trial.outcome for trial in item.trials if trial.side == "base"}
    return item.finding.kind == "violation" and "violation" in outcomes


def _name(case: str) -> str:
    return md.code(case, 100)


def _tag(tag: str) -> str:
    return md.text(tag, 40)


def evidence(group: list[FindingEvidence], result: Result) -> str:
    """Return a collapsed section that explains the group's first case."""
    first = group[0]
    finding, found = first.finding, first.trace_diff
    summary = f"<code>{md.html(first.name, 100)}</code>"
    if len(cases := names(group)) > 1:
        summary += f", one of {len(cases):,}"
    why = found.explain(lambda text: f"<code>{md.html(text)}</code>") if found else ""
    sentences = dict.fromkeys([finding.message, first.case.note if first.case else ""])
    blocks = [" ".join(md.prose(sentence) for sentence in sentences if sentence)]
    if found:
        blocks += [_difference(found), _checks(found.trial)]
        blocks += workspace.comment_blocks(found, first.trials)
    if first.case and first.case.set == "holdout" and not found:
        summary += ": held out, so its trace is not shown"
        blocks.append("A maintainer can reveal it, but it is then no longer a blind test:")
    else:
        summary += f": {why}" if why else ": its trace" if found else ""
        blocks.append("Reproduce it:")
    blocks += (
        [md.fence([words.reproduction(result, first.case)[:1000]], "sh")] if first.case else []
    )
    if len(cases) > 1:
        blocks.append(f"Grouped with it: {listed(map(_name, cases[1:]), _NAMES)}.")
    return md.folded(summary, *blocks)


def _difference(found: TraceDiff) -> str:
    """Return a diff of the steps around the first difference, or else the offending step."""
    pairs, centre = found.pairs, found.first_difference
    if centre is None:
        offending = offending_spans(found.trial)
        places = (
            place for place, pair in enumerate(pairs) if pair.ours and pair.ours.id in offending
        )
        centre = next(places, len(pairs) - 1)
    start, end = max(0, centre - _STEPS_BEFORE), centre + _STEPS_AFTER
    lines = (
        [f"@@ - {found.reference_name}, + this change @@"]
        if found.first_difference is not None
        else []
    )
    lines += [f"  … {counted(start, 'earlier step')}"] if start else []
    lines += [f"{sign} {n} {steps.line(span, 110)}" for sign, n, span in found.diff(start, end)]
    lines += [f"  … {counted(len(pairs) - end, 'later step')}"] if end < len(pairs) else []
    trace = found.trial.trace
    if trace.ending != "finished":
        lines.append(f"! {trace.ending}: {shortened(trace.detail, 300)}")
    return md.fence(lines, "diff")


def _checks(trial: Trial) -> str:
    """List the failed checks, then the met expectations, which help to narrow down the cause."""
    met = [c for c in trial.checks if c.outcome == "pass" and c.role == "expect"]
    checks = [*failed_checks(trial), *met]
    lines = [
        md.text(words.check_line(check))
        + (f" — {md.code(check.detail)}" if check.detail and not check.met else "")
        for check in checks[:_CHECKS]
    ]
    more = [f"and {len(checks) - _CHECKS:,} more"] if len(checks) > _CHECKS else []
    return md.bullets([*lines, *more])
