"""The last step of a red `gate check`: naming the lines to blame. It never changes the verdict."""

import contextlib
import logging
from functools import partial
from pathlib import Path

from gate.commands.running import ActiveRun
from gate.errors import Unmeasured
from gate.gating.culprits import BrokenFinding, CulpritFinder, place_of
from gate.gating.experiment import Measurements
from gate.gating.plan import Plan
from gate.gating.reverted_trials import RevertedTrials
from gate.process.reaper import scratch_folder
from gate.records.culprits import CulpritSearch, SearchedFinding
from gate.records.result import Finding, Result
from gate.repo.fingerprints import fingerprint_of
from gate.repo.line_numbers import lines_at
from gate.repo.reverting import AgentDiff
from gate.store.reusable import read_manifest, write_manifest

_Searches = dict[tuple[str, str, bool], CulpritSearch]

log = logging.getLogger(__name__)


def with_culprits(
    run: ActiveRun, plan: Plan, measurements: Measurements, result: Result, proposed: str | None
) -> Result:
    """Return the result with the culprits of its findings. A failure in the search is a note.

    Their lines are numbered as in the commit `proposed`, if there is one.
    """
    if plan.base is None:
        return result
    diff = AgentDiff(plan.base, plan.head)
    searches: _Searches = {}
    notes = []
    try:
        searches = _earlier_searches(run, diff)
        broken = [b for b in _broken(measurements, result) if _key(b.finding) not in searches]
        if broken and _can_search(run, plan):
            with scratch_folder() as folder:
                _search(run, plan, diff, measurements, result, broken, searches, folder)
            _store(run, diff, searches)
    except Exception as error:  # noqa: BLE001 - the verdict stands, whatever goes wrong here
        # Its text could quote any file, so only its kind is shown.
        notes.append(f"The search for the lines to blame failed ({type(error).__name__}).")
    if proposed:
        lines_of = partial(lines_at, plan.head, proposed, run.options.fetch)
        try:
            searches = {key: each.moved(lines_of) for key, each in searches.items()}
        except Unmeasured:
            notes.append("The lines to blame are numbered as in the merge with the base branch.")
    findings = [_with_search(finding, searches) for finding in result.findings]
    return result.model_copy(update={"findings": findings, "notes": [*result.notes, *notes]})


def _earlier_searches(run: ActiveRun, diff: AgentDiff) -> _Searches:
    """Return those of the check that is reused, but for any that a new budget may let finish."""
    then = run.earlier.manifest
    if not (then and then.searches) or len(then.parts) != len(diff.parts):
        return {}
    # The agent is the same, but an edit elsewhere in the config may have moved its lines.
    now = {(a.file, a.lines): b.lines for a, b in zip(then.parts, diff.parts, strict=True)}
    same_budget = then.budget == fingerprint_of(diff.head.suite.config.budget)
    return {
        (each.case, each.kind, each.earlier): each.search.moved(
            lambda place: now.get((place.file, place.lines), place.lines)
        )
        for each in then.searches
        if same_budget or each.search.ending != "unfinished"
    }


def _key(finding: Finding) -> tuple[str, str, bool]:
    return finding.case or "", finding.kind, finding.earlier


def _broken(measurements: Measurements, result: Result) -> list[BrokenFinding]:
    """Return the findings to search, starting with the clearest, which take the fewest trials."""
    cases = {(c.planned.case.id, c.planned.earlier): c for c in measurements.cases}
    broken = [
        BrokenFinding(finding, cases[finding.case, finding.earlier])
        for finding in result.findings
        if finding.kind in ("regression", "violation")
        and finding.case
        and finding.blocks
        and not finding.awaits_approval
    ]
    return sorted(
        (each for each in broken if each.is_from_change),
        key=lambda each: each.change[0] / max(1, each.change[1]),
    )


def _can_search(run: ActiveRun, plan: Plan) -> bool:
    config = plan.head.suite.config
    runs = config.agent.traits.runs_from_export and not run.options.agent_unavailable
    return bool(config.budget.culprit_trials and runs and not run.runner.interrupted)


def _search(
    run: ActiveRun,
    plan: Plan,
    diff: AgentDiff,
    measurements: Measurements,
    result: Result,
    broken: list[BrokenFinding],
    searches: _Searches,
    folder: Path,
) -> None:
    """Add to `searches`. Those of an earlier check that it holds count against the budget."""
    log.debug("The change to the agent has %d parts.", len(diff.parts))
    most = plan.head.suite.config.budget.culprit_trials - sum(s.trials for s in searches.values())
    with contextlib.closing(RevertedTrials(diff, run.runner, folder, most, plan.seed)) as trials:
        finder = CulpritFinder(diff, trials)
        keys = []
        for each in broken if diff.parts else ():
            searches[_key(each.finding)] = finder.find(each)
            keys.append(_key(each.finding))
        ids = {case.id for case in result.cases if case.status == "fixed"}
        fixed = [c for c in measurements.cases if c.planned.key in ids]
        for key in keys:
            searches[key] = finder.with_fixed(searches[key], fixed)


def _store(run: ActiveRun, diff: AgentDiff, searches: _Searches) -> None:
    """Keep the searches beside the trials, for a check that decides again from those."""
    if not run.runner.interrupted and (manifest := read_manifest(run.out.path)):
        kept = [
            SearchedFinding(case=case, kind=kind, earlier=earlier, search=search)
            for (case, kind, earlier), search in searches.items()
        ]
        kept = [run.out.redactor.redact_record(each) for each in kept]
        facts = {
            "searches": kept,
            "parts": list(map(place_of, diff.parts)),
            "budget": fingerprint_of(diff.head.suite.config.budget),
        }
        write_manifest(run.out.path, manifest.model_copy(update=facts))


def _with_search(finding: Finding, searches: _Searches) -> Finding:
    if (search := searches.get(_key(finding))) is None:
        return finding
    group = {
        key: each
        for key, each in searches.items()
        if search.quotes and each.quotes == search.quotes
    }
    shared = {
        "shared_with": list(dict.fromkeys(case for case, _, _ in group if case != finding.case)),
        "fixed": [case for each in group.values() for case in each.fixed],
    }
    found = {"culprits": search.culprits, "search": search.model_copy(update=shared)}
    return finding.model_copy(update=found)
