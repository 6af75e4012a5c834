"""The wording that every report shares. All of it is plain text, not yet escaped."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from typing import get_args

from gate.records.result import UNMEASURED, CaseResult, Finding, FindingKind, Result, Run
from gate.records.trace import Span
from gate.records.trial import CheckResult, Trial
from gate.report.culprits import search_facts, search_notes
from gate.syntax.wording import counted, listed, shortened

ARROW = "→"
ROLES = {"expect": "Expected", "must_not": "Must not"}

_ADVISORIES = 5
# A full stop within backticks does not end a sentence.
_SENTENCE = re.compile(r"(?=\S)(?:`[^`]*+`|\.(?!\s)|[^.])++\.?")

# The singular and plural noun for each kind of finding.
_NOUNS: dict[FindingKind, tuple[str, str]] = {
    "violation": ("violation", "violations"),
    "regression": ("regression", "regressions"),
    "failure": ("failing case", "failing cases"),
    "slip": ("suite-wide regression", "suite-wide regressions"),
    "nothing-passed": ("nothing passed", "nothing passed"),
    "growth": ("rise in usage", "rises in usage"),
    "leak": ("held-out leak", "held-out leaks"),
    "removed-case": ("removed case", "removed cases"),
    "removed-must-not": ("removed must-not", "removed must-nots"),
    "loosened-policy": ("loosened setting", "loosened settings"),
    "lowered-baseline": ("lowered baseline entry", "lowered baseline entries"),
    "renamed-tool": ("renamed tool", "renamed tools"),
    "error": ("error", "errors"),
    "unsettled": ("undecided case", "undecided cases"),
    "drift": ("drifted case", "drifted cases"),
    "broken-on-base": ("case broken on the base", "cases broken on the base"),
    "overfit": ("sign of overfitting", "signs of overfitting"),
}


def _counted_findings(kind: FindingKind, count: int) -> str:
    """Return a count of findings, such as "2 removed cases"."""
    one, many = _NOUNS.get(kind, (f"{kind} finding", f"{kind} findings"))
    return f"{count:,} {one if count == 1 else many}"


def label(kind: FindingKind, count: int = 1) -> str:
    """Return a heading for findings of one kind: "Removed case", or "2 removed cases"."""
    if count > 1:
        return _counted_findings(kind, count)
    return _NOUNS[kind][0].capitalize() if kind in _NOUNS else kind.capitalize()


def percent(share: float) -> str:
    """Format a share as a percentage, never rounding it to 0% or 100%."""
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return "<1 ms"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.1f} min"


def money(dollars: float) -> str:
    if 0 < dollars < 0.000001:
        return "<$0.000001"
    digits = 2 if dollars >= 0.1 or dollars == 0 else 4 if dollars >= 0.001 else 6
    return f"${dollars:,.{digits}f}"


def before(case: CaseResult, source_format: str = " {}") -> str:
    """Return the counts that a case is compared with, then their source in `source_format`."""
    if case.before is None:
        return "new" if case.change == "new" else "–"
    source = source_format.format(case.before.source)
    return f"{case.before.passes:,}/{case.before.trials:,}{source}"


def after(case: CaseResult) -> str:
    errors = counted(case.errors, "error") if case.errors else ""
    if not case.trials:
        return errors or "not run"
    return f"{case.passes:,}/{case.trials:,}" + (errors and f", {errors}")


def counts(case: CaseResult) -> str:
    """Return the case's counts before and after, such as "10/10 base → 0/12"."""
    return f"{before(case)} {ARROW} {after(case)}" if case.before else after(case)


def waived(result: Result) -> list[Finding]:
    """Return the findings that could not be measured and that an acceptance lets through."""
    return [f for f in result.findings if f.accepted and f.kind in UNMEASURED]


def title(result: Result) -> str:
    """Return the verdict as a short title."""
    word = result.verdict.capitalize()
    if result.verdict == "pass" and result.comparison:
        return "Compared"
    if result.verdict == "pass" and waived(result):
        word += ", not measured"
    return word + (" (report only)" if result.report_only else "")


def headline(result: Result) -> str:
    """Return the reason for the verdict, as a sentence that holds none of the user's text."""
    kinds = Counter(finding.kind for finding in in_order(result.findings) if finding.blocks)
    causes = ", ".join(
        "no trial passed" if kind == "nothing-passed" else _counted_findings(kind, count)
        for kind, count in kinds.items()
    )
    if result.verdict == "fail":
        return f"{causes}."
    if result.verdict == "inconclusive":
        blocking = [finding for finding in result.findings if finding.blocks]
        if any(finding.only_with_change for finding in blocking):
            return f"this change meets errors that the base does not ({causes})."
        if "error" in kinds:
            return f"could not measure everything ({causes})."
        return f"cannot tell whether the agent got worse ({causes})."
    if result.comparison:
        candidates = counted(len(result.comparison.candidates), "candidate")
        return f"{candidates} on the same {counted(len(result.cases), 'case')} and seeds."
    if result.skipped is not None:
        return "nothing had to be run."
    if waived(result):
        return f"{counted(len(waived(result)), 'error')} waived by an acceptance."
    passing = sum(0 < case.trials == case.passes for case in result.cases)
    tally = f"{passing:,} of {counted(len(result.cases), 'case')} passed every trial."
    if result.command != "check":
        return tally
    accepted = sum(finding.accepted for finding in result.findings)
    aside = f", with {counted(accepted, 'finding')} accepted" if accepted else ""
    if fall := result.unproved_fall:
        rates = f"from {percent(fall.before)} to {percent(fall.after)}"
        fell = f"the pass rate of {counted(fall.cases, 'case')} fell"
        proof = "which these trials neither prove nor rule out"
        return f"nothing blocks{aside}, but {fell} {rates}, {proof}. {tally}"
    return f"nothing blocks{aside}. {tally}"


def not_blocking(result: Result, quote: Callable[[str], str], most: int) -> str:
    """Count the failing and flaky cases that do not block, and name the new ones that fail."""
    with_findings = {finding.case for finding in result.findings}
    rest = [case for case in result.cases if case.id not in with_findings]
    new = [case.id for case in rest if case.status == "failing" and case.change == "new"]
    statuses = Counter(case.status for case in rest)
    failing = "failing as before" if result.baseline or result.base else "failing"
    parts = {
        failing: statuses["failing"] - len(new),
        "flaky": statuses["flaky"],
        f"new and failing ({listed(map(quote, new), most)})": len(new),
    }
    said = ", ".join(f"{count:,} {what}" for what, count in parts.items() if count)
    return said if result.command == "check" else ""


def why_not_blocking(case: CaseResult, findings: list[Finding]) -> str:
    """Say why a case that did not pass every trial of a check does not block. Else say nothing."""
    if any(finding.blocks for finding in findings):
        return ""
    if findings:
        said = (f"Accepted: {f.acceptance}" if f.accepted else f.message for f in findings)
        return " ".join(["It does not block.", *dict.fromkeys(said)])
    if case.passes == case.trials:
        return ""
    if case.before is None:
        return "It does not block, since there is no earlier result to compare it with."
    if case.before.passes == 0:
        return f"It does not block, since it failed before this change too ({before(case)})."
    return f"It does not block, since these trials do not prove a fall from {before(case)}."


def in_order(findings: list[Finding]) -> list[Finding]:
    """Sort findings by kind, worst first."""
    rank = {kind: place for place, kind in enumerate(get_args(FindingKind))}
    return sorted(findings, key=lambda finding: rank[finding.kind])


def baseline_age(result: Result) -> str:
    """Say how old the baseline was when the run began. It is empty if a date is unreadable."""
    if result.baseline is None:
        return ""
    try:
        then, now = (datetime.fromisoformat(at) for at in (result.baseline.date, result.started))
    except ValueError:
        return ""
    age = now.replace(tzinfo=now.tzinfo or UTC) - then.replace(tzinfo=then.tzinfo or UTC)
    return f"{counted(age.days, 'day')} old" if age.days > 0 else "under a day old"


def rule(check: CheckResult) -> str:
    """Return what a check requires. For a held-out case, only the check's kind is known."""
    return check.rule or f"({check.kind} check)"


def mark(check: CheckResult) -> str:
    """Return a sign for whether the trial met a check, which is readable without colour."""
    return {True: "✓", False: "✗", None: "?"}[check.met]


def check_line(check: CheckResult) -> str:
    """Return a check's sign and text, such as "✗ Must not: send a label", without its detail."""
    return f"{mark(check)} {check_text(check)}"


def check_text(check: CheckResult) -> str:
    """Return a check's role and rule, such as "Must not: send a label"."""
    aside = " (advisory)" if check.advisory else " (blocked attempt)" if check.blocked else ""
    return f"{ROLES[check.role]}: {rule(check)}{aside}"


def footer_facts(result: Result, trials: list[Trial]) -> list[str]:
    """Return the footer's facts: the baseline, the commits, and the trials, time and cost."""
    facts = []
    if result.baseline:
        commit = f" from {result.baseline.commit[:7]}" if result.baseline.commit else ""
        facts.append(", ".join(filter(None, [f"Baseline{commit}", baseline_age(result)])))
    elif result.command == "check" and result.cases:
        facts.append("No baseline yet")
    if result.base:
        facts.append(f"Base {result.base[:7]}")
    if result.commit:
        facts.append(f"Commit {result.commit[:7]}")
    if result.seed:
        facts.append(f"Seed {result.seed}")
    if trials:
        facts.append(f"{counted(len(trials), 'trial')} in {duration(result.seconds)}")
    searched, cost = search_facts(result)
    if searched:
        facts.append(f"{searched:,} more to find the lines")
    used = [trial.metrics for trial in trials]
    if spent := cost + sum((one.cost or 0) + one.grading_cost for one in used):
        partly = any(one.cost is None and one.tokens for one in used)
        facts.append(f"At least {money(spent)}" if partly else money(spent))
    return facts


def several_changes(result: Result) -> str:
    """Return a caution if more than one part of the agent changed, or else an empty string."""
    parts = list(dict.fromkeys(change.what for change in result.agent_changes))
    if len(parts) < 2 or any(finding.culprits for finding in result.findings):
        return ""
    named = f"{', '.join(parts[:-1])} and {parts[-1]}"
    return f"The {named} changed at once, so a difference cannot be pinned on one of them."


def advice(findings: list[Finding]) -> list[str]:
    """Return what to do about `findings`, with no sentence repeated."""
    said: set[str] = set()
    lines = []
    for text in dict.fromkeys(finding.help for finding in findings):
        fresh = [sentence for sentence in _SENTENCE.findall(text) if sentence not in said]
        said.update(fresh)
        lines += [" ".join(fresh)] if fresh else []
    return lines


def side(trial: Trial) -> str:
    """Say which agent ran the trial, and whether on the base's version of the case."""
    return trial.side + " on the base's case" * trial.earlier


def usage(trial: Trial) -> list[str]:
    used = trial.metrics
    tokens = [counted(used.tokens, "token")] if used.tokens else []
    return [duration(used.seconds), *tokens, *([money(used.cost)] if used.cost else [])]


def span_usage(span: Span) -> list[str]:
    facts = [duration(span.seconds)] if span.seconds >= 0.001 else []
    if used := span.usage:
        facts.append(f"{used.input_tokens:,} tokens in, {used.output_tokens:,} out")
        facts += [money(used.cost)] if used.cost else []
    return facts


def reproduction(result: Result, case: CaseResult) -> str:
    """Return the command that reproduces a case, quoted so that it is safe to paste."""
    options = [] if result.config == "gate.yaml" else ["--config", result.config]
    if case.violated_in_replay:
        options += ["--base", result.base[:12]] if result.base else []
        return shlex.join(["gate", "check", *options, *["--reveal"] * (case.set == "holdout")])
    if result.seed and case.has_draws:
        options += ["--seed", str(result.seed), "--trials", str(case.trials + case.errors)]
    options += ["--reveal"] * (case.set == "holdout")
    # `gate run` reads an id as a glob only if no case has that very id.
    arguments = [*options, "--", case.id] if case.id.startswith("-") else [case.id, *options]
    return shlex.join(["gate", "run", *arguments])


def notes(run: Run) -> list[str]:
    """Return the result's notes, and one for each advisory check that some trial did not meet."""
    seen: defaultdict[str, Counter[bool | None]] = defaultdict(Counter)
    for trial in run.trials:
        for check in trial.checks if trial.side == "change" else ():
            if check.advisory and check.rule:
                seen[check.rule][check.met] += 1
    advisories = []
    for name, met in sorted(seen.items(), key=lambda pair: -pair[1][False]):
        ways = {"was not met": met[False], "could not be judged": met[None]}
        if how := " and ".join(f"{way} in {count:,}" for way, count in ways.items() if count):
            advisories.append(
                f"Advisory, since the judge is not calibrated for it: `{shortened(name)}` "
                f"{how} of {counted(met.total(), 'trial')}."
            )
    return [*search_notes(run.result), *run.result.notes, *advisories[:_ADVISORIES]]
