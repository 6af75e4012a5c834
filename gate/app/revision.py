"""Which cases a baseline run measures, and what becomes of each entry."""

from collections.abc import Sequence
from datetime import UTC, datetime

from gate.app.bench import Bench
from gate.app.settle import Contest
from gate.app.standard import Books
from gate.baselines.entries import entry_of, extended, measured, moved_measures, revisited
from gate.records.baseline import Baseline, Entry
from gate.records.evidence import Observation
from gate.records.policy import Growth
from gate.records.result import Finding
from gate.trust.acceptances import accepts_growth, backing, in_force
from gate.verdict.bars import materially_lower

_NONE_YET = Baseline(date="", agent="", cases={})


class Revision:
    """A case with no bar, or one whose lowering is accepted, is measured anew. One whose agent,
    world, checks or judge changed is compared with its bar. The rest are left alone."""

    def __init__(
        self, bench: Bench, books: Books, contests: list[Contest], *, always: bool
    ) -> None:
        self._bench, self._contests = bench, contests
        self.old = books.baseline
        self._old = self.old or _NONE_YET
        self._acceptances = in_force(books.acceptances)
        self._new_agent = self._old.agent != bench.sides["change"].fingerprint
        self._grown = accepts_growth(books.acceptances, self._old)
        policy = bench.suite.config.policy
        self.policy = policy.model_copy(update={"growth": Growth()}) if self._grown else policy
        self.due: list[Contest] = []
        self.compared: list[Contest] = []
        self.raised: dict[str, list[Observation]] = {}
        """Fresh trials of each case that proved better than its bar."""
        self.earlier_commit: str | None = None
        """The commit of the old baseline's agent, if that was found."""
        self.notes: list[str] = []
        self._excused: set[str] = set()
        # A service can change with no trace in the repository.
        everything = always or self._grown or bench.suite.config.agent.kind == "http"
        for contest in contests:
            self._plan(contest, everything or self._new_agent)

    def trials_for(self, contest: Contest) -> int:
        config = self._bench.suite.config
        return max(config.baseline.trials, contest.case.case.trials or 1, config.policy.trials)

    def _plan(self, contest: Contest, everything: bool) -> None:
        evidence, wanted = contest.evidence, self.trials_for(contest)
        stored, backed = evidence.stored, self._is_backed(contest)
        if backed or self.old is None or (stored and stored.violations):
            self._excused.add(contest.case.id)
        # So that a fault which will not block cuts no other case's retests short.
        evidence.accepted = contest.case.id in self._excused or any(
            acceptance.across_cases for acceptance in self._acceptances
        )
        if stored is None or backed:
            evidence.stored, evidence.least_trials = None, wanted
        elif everything or stored.trials < wanted or self._is_edited(contest, stored):
            evidence.least_trials = max(evidence.least_trials, wanted - stored.trials)
            self.compared.append(contest)
        else:
            return
        self.due.append(contest)

    def _is_edited(self, contest: Contest, stored: Entry) -> bool:
        return stored.fingerprint != self._bench.fingerprints.case(contest.case)

    def _is_backed(self, contest: Contest) -> bool:
        name = contest.stored_as or contest.case.id
        return bool(backing(self._acceptances, self._old, name, contest.case.id))

    def compare_with_base(self, commit: str | None) -> None:
        """The side "base" now plays the agent that was last measured, at `commit`.

        An edited case stays with its stored counts: that both agents fail it would be no drift.
        """
        for contest in self.compared:
            evidence = contest.evidence
            if evidence.stored and not self._is_edited(contest, evidence.stored):
                anchor = evidence.stored.anchor
                evidence.base_runs = evidence.base_measured = True
                same = anchor in (None, commit)
                evidence.anchor_runs = "as-base" if same else "apart" if anchor else "no"

    def judged(self, finding: Finding) -> Finding | None:
        """A baseline run fails on what is news. What is known or accepted is only recorded."""
        if finding.kind == "nothing-passed" and len(self.due) < len(self._contests):
            return None
        if finding.kind in ("violation", "failure") and finding.case in self._excused:
            return finding.model_copy(update={"blocks": False})
        return finding

    def baseline(self, findings: Sequence[Finding]) -> Baseline:
        """The new baseline.

        While the agent falls short of a bar, the file does not take it for measured. The next run
        then looks again, and an acceptance of these findings still fits the file.
        """
        blocked = {found.case for found in findings if found.blocks}
        short = bool(self.compared) and bool(blocked & {None, *(c.case.id for c in self.compared)})
        entries = self._entries(blocked if short else set(), short)
        if short or (entries == self._old.cases and not (self._new_agent or self._grown)):
            return self._old.model_copy(update={"cases": entries})
        return Baseline(
            commit=self._bench.checkout.commit,
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            agent=self._bench.sides["change"].fingerprint,
            cases=entries,
        )

    def _entries(self, blocked: set[str | None], short: bool) -> dict[str, Entry]:
        anchor = self._bench.checkout.anchor() if self.due else None
        if anchor is None and short and self._new_agent:
            anchor = ""
        entries = {c.case.id: c.evidence.stored for c in self._contests if c.evidence.stored}
        met = [c for c in self.compared if c.case.id not in blocked and None not in blocked]
        trials = {c.case.id: measured(c.evidence.change) for c in met}
        moved = [] if short else moved_measures(entries, trials, self.policy.growth)
        for contest in met:
            name = contest.case.id
            entries[name] = self._kept(contest, entries[name], trials[name], moved, short)
        if self._new_agent and not short:
            for name, entry in entries.items():
                if entry.anchor is None:
                    entries[name] = entry.model_copy(update={"anchor": self.earlier_commit or ""})
        for contest in self.due:
            if fresh := self._fresh(contest, anchor):
                entries[contest.case.id] = fresh
        return self._with_corrections(entries)

    def _kept(
        self,
        contest: Contest,
        entry: Entry,
        trials: list[Observation],
        moved: list[str],
        short: bool,
    ) -> Entry:
        lacking = self.trials_for(contest) - entry.trials
        if lacking > 0:
            longer = extended(entry, trials[:lacking])
            if materially_lower(entry, longer):
                self.notes.append(
                    f"{contest.case.id} stays at {entry.passes}/{entry.trials}: more trials would "
                    f"lower it to {longer.passes}/{longer.trials}."
                )
            else:
                entry = longer
        edited = self._is_edited(contest, entry)
        if edited or self._grown:
            moved = list(Growth.model_fields)
        elif short or not self._new_agent:
            return entry
        fingerprint = self._bench.fingerprints.case(contest.case)
        return revisited(entry, trials, moved).model_copy(update={"fingerprint": fingerprint})

    def _fresh(self, contest: Contest, anchor: str | None) -> Entry | None:
        """A new bar, for a case that has none to keep or has risen above its own."""
        stored, wanted = contest.evidence.stored, self.trials_for(contest)
        listed = self.raised.get(contest.case.id, []) if stored else contest.evidence.change
        trials = measured(listed)[:wanted]
        if len(trials) < wanted or (stored and any(s.outcome == "violation" for s in listed)):
            return None
        entry = entry_of(trials, self._bench.fingerprints.case(contest.case), anchor)
        if stored and entry.passes * stored.trials <= stored.passes * entry.trials:
            return None
        was = self._old.cases.get(contest.stored_as or contest.case.id)
        failed = bool(was and (was.ever_failed or was.passes < was.trials))
        return entry.model_copy(update={"ever_failed": failed and entry.passes == entry.trials})

    def _with_corrections(self, entries: dict[str, Entry]) -> dict[str, Entry]:
        for name, minutes in self._bench.corrections.items():
            if name in entries:
                entries[name] = entries[name].model_copy(update={"correction_minutes": minutes})
        return entries
