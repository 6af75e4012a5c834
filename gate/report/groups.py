"""Findings with their evidence, grouped by cause so that a report of thousands stays short."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import asdict, dataclass
from functools import cached_property

from gate.records.result import CaseResult, Counts, Finding, Run
from gate.records.trial import CheckResult, Trial
from gate.report import words
from gate.report.trace_diff import TraceDiff, diff_with_passing
from gate.report.trials import by_case, did_not_finish, worst, worst_first
from gate.syntax.wording import counted, shortened

# The kinds of finding that a failing trial of the case explains.
FAILURE_KINDS = ("violation", "regression", "failure")
# A word with a digit in it, unless it is an HTTP status.
_IDS_AND_NUMBERS = re.compile(r"\b(?![45]\d\d\b)[^\W\d]*+\d\w*+")


@dataclass
class FindingEvidence:
    """A finding, with its case and that case's trials if it has one."""

    finding: Finding
    case: CaseResult | None
    trials: list[Trial]

    @property
    def name(self) -> str:
        return self.finding.case or self.finding.subject

    @cached_property
    def trial(self) -> Trial | None:
        """Return the change's trial that best shows the failure, or None."""
        if self.finding.kind not in FAILURE_KINDS:
            return None
        failed = [
            trial
            for trial in self.trials
            if trial.side == "change" and trial.outcome in ("violation", "fail")
        ]
        failed = [trial for trial in failed if trial.earlier == self.finding.earlier] or failed
        named = [
            t for t in failed if self._finding_rule[1] in (check.rule for check in failed_checks(t))
        ]
        return worst(named or failed)

    @cached_property
    def trace_diff(self) -> TraceDiff | None:
        """Return that trial compared with a passing one, or None if it has no trace.

        The traces of a held-out case are always empty.
        """
        return (
            diff_with_passing(self.trial, self.trials)
            if self.trial and self.trial.trace.spans
            else None
        )

    @property
    def rule(self) -> tuple[str, str]:
        """Return the broken rule's role ("Expected", "Must not" or empty) and its text."""
        if self.finding.rule or self.trial is None:
            return self._finding_rule
        if did_not_finish(self.trial):
            return words.ROLES["expect"], "the agent finishes"
        checks = failed_checks(self.trial)
        return (words.ROLES[checks[0].role], words.rule(checks[0])) if checks else ("", "")

    @property
    def _finding_rule(self) -> tuple[str, str]:
        finding = self.finding
        return (words.ROLES[finding.role], finding.check) if finding.role else ("", finding.rule)


def failed_checks(trial: Trial) -> list[CheckResult]:
    """Return the checks that `trial` did not pass, violations first."""
    return [check for check in worst_first(trial) if check.outcome != "pass"]


def with_evidence(run: Run) -> list[FindingEvidence]:
    """Return every finding, worst first: by kind, then by how far its case's pass rate fell."""
    if not run.result.findings:
        return []
    cases = {case.id: case for case in run.result.cases}
    trials = by_case(run.trials)

    def rate_change(finding: Finding) -> float:
        case = cases.get(finding.case or "")
        if not (case and case.before and case.trials and case.before.trials):
            return 0
        return case.passes / case.trials - case.before.passes / case.before.trials

    return [
        FindingEvidence(finding, cases.get(finding.case or ""), trials.get(finding.case or "", []))
        for finding in words.in_order(sorted(run.result.findings, key=rate_change))
    ]


def _without_ids(item: FindingEvidence, text: str) -> str:
    """Mask the request ids, waits and counts that make one outage read differently in each case."""
    if item.finding.kind != "error":
        return text
    # Some trials keep only the start of a long cause.
    return _IDS_AND_NUMBERS.sub("#", shortened(text, 250))


def _cause(item: FindingEvidence) -> Hashable:
    """Return a key for where the trace went wrong, and which kinds of check failed."""
    if item.trial is None or did_not_finish(item.trial):
        return _without_ids(item, item.finding.detail) or item.finding.rule, item.finding.acceptance
    kinds = tuple(sorted({(check.role, check.kind) for check in failed_checks(item.trial)}))
    return item.trace_diff and item.trace_diff.cause, kinds


def _finest_key(item: FindingEvidence) -> Hashable:
    """Return a key that keeps each failing trace apart, unless the agent did not finish.

    Other findings share a key if their text is the same.
    """
    if item.finding.kind not in FAILURE_KINDS:
        return _without_ids(item, item.finding.message), item.finding.rule, _cause(item)
    return _cause(item) if item.trial and did_not_finish(item.trial) else id(item)


# Keys by which findings of one kind are grouped, from the finest to the coarsest.
_GROUPING_KEYS: tuple[Callable[[FindingEvidence], Hashable], ...] = (
    _finest_key,
    lambda item: (item.finding.rule, _cause(item)),
    _cause,
    lambda item: (item.finding.rule, item.finding.acceptance),
    lambda item: (),
)


def group_similar(found: list[FindingEvidence], most: int) -> list[list[FindingEvidence]]:
    """Group `found` as finely as possible into at most `most` groups, or else by kind alone.

    The order is kept.
    """
    for key in _GROUPING_KEYS:
        groups: defaultdict[Hashable, list[FindingEvidence]] = defaultdict(list)
        for item in found:
            held_out = item.case is not None and item.case.set == "holdout"
            groups[item.finding.kind, held_out, key(item)].append(item)
            if len(groups) > most and key is not _GROUPING_KEYS[-1]:
                break
        else:
            break
    return list(groups.values())


def combined_case(group: list[FindingEvidence]) -> CaseResult | None:
    """Return the group's first case, with the counts of all its cases added up."""
    cases = list({item.case.id: item.case for item in group if item.case}.values())
    if len(cases) < 2:
        return next(iter(cases), None)
    earlier = [case.before for case in cases if case.before]
    before = None
    if earlier:
        source = earlier[0].source
        earlier = [counts for counts in earlier if counts.source == source]
        passes, trials = sum(c.passes for c in earlier), sum(c.trials for c in earlier)
        before = Counts(passes=passes, trials=trials, source=source)
    totals = {name: sum(getattr(c, name) for c in cases) for name in ("passes", "trials", "errors")}
    types = list(dict.fromkeys(case.type for case in cases if case.type))
    kind = ", ".join(types) if len(types) < 4 else f"{len(types):,} types"
    change = cases[0].change if len({case.change for case in cases}) == 1 else None
    tags = [tag for tag in cases[0].tags if all(tag in case.tags for case in cases)]
    return cases[0].model_copy(
        update=totals | {"before": before, "type": kind, "change": change, "tags": tags}
    )


def names(group: list[FindingEvidence]) -> list[str]:
    return list(dict.fromkeys(item.name for item in group if item.name))


@dataclass(frozen=True, slots=True)
class Statement:
    """What a report says of a finding, or of all the findings in a group."""

    message: str
    role: str
    rule: str
    detail: str
    acceptance: str
    help: str

    @classmethod
    def of(cls, item: FindingEvidence) -> "Statement":
        found = item.finding
        detail = found.detail * (found.detail not in found.message or bool(item.rule[0]))
        return cls(found.message, *item.rule, detail, found.acceptance, found.help)

    @property
    def full_rule(self) -> str:
        return f"{self.role}: {self.rule}" if self.role else self.rule


def statements(group: list[FindingEvidence]) -> tuple[Statement, Statement]:
    """Return what holds for the whole group, and the rest of what its first finding says."""
    every = list(dict.fromkeys(map(Statement.of, group)))
    first = asdict(every[0])
    varied = {name for name in first if any(getattr(each, name) != first[name] for each in every)}
    rules = len({each.full_rule for each in every})
    varied |= {"role", "rule"} if rules > 1 else set()
    shared = {name: "" if name in varied else text for name, text in first.items()}
    shared |= {"rule": counted(rules, "different rule")} if rules > 1 else {}
    own = {name: text if name in varied else "" for name, text in first.items()}
    return Statement(**shared), Statement(**own)
