"""Findings with their evidence, gathered so that thousands still read as a few causes."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

from gate.records.result import CaseResult, Counts, Finding, Run
from gate.records.trial import CheckResult, Trial
from gate.report import words
from gate.report.contrast import Contrast, by_case, contrast, cut_short, worst, worst_first

# The kinds of finding that a failing trial of the case explains.
FAULTS = ("violation", "regression", "failure")
# A word with a digit in it, unless it is an HTTP status.
_PARTICULARS = re.compile(r"\b(?![45]\d\d\b)[^\W\d]*+\d\w*+")


@dataclass
class Item:
    """A finding, with its case and that case's trials if it has one."""

    finding: Finding
    case: CaseResult | None
    trials: list[Trial]

    @property
    def name(self) -> str:
        return self.finding.case or self.finding.subject

    @cached_property
    def trial(self) -> Trial | None:
        """The change's trial that shows the fault best."""
        if self.finding.kind not in FAULTS:
            return None
        failed = [
            trial
            for trial in self.trials
            if trial.side == "change" and trial.outcome in ("violation", "fail")
        ]
        failed = [trial for trial in failed if trial.earlier == self.finding.earlier] or failed
        named = [t for t in failed if self._stated[1] in (check.rule for check in broken(t))]
        return worst(named or failed)

    @cached_property
    def contrast(self) -> Contrast | None:
        """Nothing for a held-out case, whose traces are empty."""
        return contrast(self.trial, self.trials) if self.trial and self.trial.trace.spans else None

    @property
    def rule(self) -> tuple[str, str]:
        """The role of the rule broken, if it has one, and the rule."""
        if self.finding.rule or self.trial is None:
            return self._stated
        if cut_short(self.trial):
            return words.ROLES["expect"], "the agent finishes"
        checks = broken(self.trial)
        return (words.ROLES[checks[0].role], words.rule(checks[0])) if checks else ("", "")

    @property
    def _stated(self) -> tuple[str, str]:
        finding = self.finding
        return (words.ROLES[finding.role], finding.check) if finding.role else ("", finding.rule)


def broken(trial: Trial) -> list[CheckResult]:
    """The checks that count against `trial`, violations first."""
    return [check for check in worst_first(trial) if check.outcome != "pass"]


def items(run: Run) -> list[Item]:
    """Every finding, worst first: by kind, then by how far its case fell."""
    if not run.result.findings:
        return []
    cases = {case.id: case for case in run.result.cases}
    trials = by_case(run.trials)

    def rise(finding: Finding) -> float:
        case = cases.get(finding.case or "")
        if not (case and case.before and case.trials and case.before.trials):
            return 0
        return case.passes / case.trials - case.before.passes / case.before.trials

    return [
        Item(finding, cases.get(finding.case or ""), trials.get(finding.case or "", []))
        for finding in words.in_order(sorted(run.result.findings, key=rise))
    ]


def _gist(item: Item, text: str) -> str:
    """One outage reads differently for each case, by its request ids, waits and counts."""
    return _PARTICULARS.sub("#", text) if item.finding.kind == "error" else text


def _cause(item: Item) -> Hashable:
    """Where the trace went wrong, and which kinds of check noticed."""
    if item.trial is None or cut_short(item.trial):
        return _gist(item, item.finding.detail) or item.finding.rule, item.finding.acceptance
    kinds = tuple(sorted({(check.role, check.kind) for check in broken(item.trial)}))
    return item.contrast and item.contrast.cause, kinds


def _own_story(item: Item) -> Hashable:
    """Each trace is worth telling, but for a crash. Other findings are alike if they read alike."""
    if item.finding.kind not in FAULTS:
        return _gist(item, item.finding.message), item.finding.rule, _cause(item)
    return _cause(item) if item.trial and cut_short(item.trial) else id(item)


# Ways to tell findings of one kind apart, from the finest to the coarsest.
_LIKENESSES: tuple[Callable[[Item], Hashable], ...] = (
    _own_story,
    lambda item: (item.finding.rule, _cause(item)),
    _cause,
    lambda item: (item.finding.rule, item.finding.acceptance),
    lambda item: (),
)


def alike(found: list[Item], most: int) -> list[list[Item]]:
    """`found` in order, in the finest grouping that makes at most `most`, or else by kind."""
    for likeness in _LIKENESSES:
        groups: defaultdict[Hashable, list[Item]] = defaultdict(list)
        for item in found:
            held_out = item.case is not None and item.case.set == "holdout"
            groups[item.finding.kind, held_out, likeness(item)].append(item)
            if len(groups) > most and likeness is not _LIKENESSES[-1]:
                break
        else:
            break
    return list(groups.values())


def pooled(group: list[Item]) -> CaseResult | None:
    """The group's first case, with the counts of all its cases added up."""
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


def names(group: list[Item]) -> list[str]:
    return list(dict.fromkeys(item.name for item in group if item.name))
