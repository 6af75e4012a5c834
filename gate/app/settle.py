"""Giving the verdict rule the trials that it asks for, until it has decided."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gate.app.bench import Bench
from gate.app.history import History
from gate.records.baseline import Entry
from gate.records.case import BoundCase
from gate.records.evidence import CaseEvidence, Decision, Evidence, Observation, Request, observe
from gate.records.policy import Policy
from gate.records.trial import Trial
from gate.runner.trial import Job
from gate.verdict.rule import decide


@dataclass(slots=True)
class Contest:
    """One version of a case, on which the change is compared with what went before."""

    case: BoundCase
    """What the change's agent is given."""
    evidence: CaseEvidence
    formerly: BoundCase | None = None
    """What earlier agents are given, if that differs."""
    earlier: bool = False
    """Whether this is the base's version of a case that the change edits."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    change: Literal["new", "edited", "renamed"] | None = None
    stored_as: str | None = None
    """Its id in the baseline, which a renaming has not reached yet."""
    trials: list[Trial] = field(default_factory=list)
    """Of every side."""


def contest_of(case: BoundCase, stored: Entry | None) -> Contest:
    """A contest against stored counts alone."""
    evidence = CaseEvidence(
        case.id,
        case.set,
        stored,
        least_trials=case.case.trials or 1,
        critical=case.case.critical,
    )
    return Contest(case, evidence)


def settle(
    bench: Bench,
    contests: Sequence[Contest],
    policy: Policy,
    history: History | None = None,
    before_deciding: Callable[[], None] = lambda: None,
) -> Decision:
    """Run trials in waves until the rule decides. `history` supplies the anchors' agents."""
    by_id = {contest.evidence.id: contest for contest in contests}
    evidence = Evidence([contest.evidence for contest in contests], policy)
    while True:
        evidence.stopped = bench.stopped
        before_deciding()
        answer = decide(evidence)
        if isinstance(answer, Decision):
            return answer
        run_requests(bench, answer, by_id, history)


def run_requests(
    bench: Bench,
    requests: Sequence[Request],
    by_id: Mapping[str, Contest],
    history: History | None = None,
) -> None:
    """Run one wave and add it to the evidence.

    Trials go round by round and, within a round, case by case, so a case's sides run next to each
    other and a bad minute at the provider hits them alike.
    """
    places = {name: place for place, name in enumerate(dict.fromkeys(r.case for r in requests))}
    planned: list[tuple[int, int, Job, Contest]] = []
    for name, side, count in requests:
        contest = by_id[name]
        first = len(getattr(contest.evidence, side))
        by = _agent(contest, side, history)
        if by is None:
            contest.evidence.anchor += [Observation("error")] * count
            continue
        case, renamed = contest.case, contest.renamed
        if side != "change":
            case, renamed = contest.formerly or case, {}
        for offset in range(count):
            job = Job(case, side, first + offset, contest.earlier, renamed, by)
            planned.append((offset, places[name], job, contest))
    planned.sort(key=lambda item: item[:2])
    owners = {id(job): contest for _, _, job, contest in planned}
    for job, trial in bench.run([job for _, _, job, _ in planned]):
        owners[id(job)].trials.append(trial)
        getattr(owners[id(job)].evidence, job.side).append(observe(trial))


def _agent(contest: Contest, side: str, history: History | None) -> str | None:
    """Who plays this side. An anchor is exported only now, and may prove impossible to run."""
    if side != "anchor":
        return side
    stored = contest.evidence.stored
    return history.anchor(stored.anchor) if history and stored and stored.anchor else None
