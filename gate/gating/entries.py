"""Building baseline entries from trials."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from gate.records.baseline import Entry
from gate.records.case import BoundCase
from gate.records.config import Config
from gate.records.evidence import Observation
from gate.records.policy import Growth

_MEASURES = tuple(Growth.model_fields)
_MOST_PATHS = 4
_WITHOUT_BASE = 10  # the fewest stored trials that can prove a fall to 20% among 100 cases
_NOTABLE = 1.25  # the factor by which a suite's mean must move to be written again


def trials_for_entry(case: BoundCase) -> int:
    """Return how many trials the case's baseline entry should hold."""
    return max(baseline_trials(case.config), case.case.trials or 1, case.config.policy.trials)


def baseline_trials(config: Config) -> int:
    """Return `baseline.trials`, whose default is higher if the base's agent can never be run."""
    is_set = "trials" in config.baseline.model_fields_set
    return (
        config.baseline.trials if is_set or config.agent.traits.runs_from_export else _WITHOUT_BASE
    )


def measured(observations: Sequence[Observation]) -> list[Observation]:
    return [seen for seen in observations if seen.outcome != "error"]


def entry_of(trials: Sequence[Observation], fingerprint: str, anchor: str | None) -> Entry:
    """Return an entry for these trials, none of which may be an error."""
    return Entry.model_validate(
        {
            "fingerprint": fingerprint,
            "passes": sum(seen.outcome == "pass" for seen in trials),
            "trials": len(trials),
            "violations": sum(seen.outcome == "violation" for seen in trials),
            "anchor": anchor,
            "paths": _paths(trials),
            **means(trials),
        }
    )


def extended(entry: Entry, trials: Sequence[Observation]) -> Entry:
    """Return the entry with these trials added to its counts."""
    more = entry_of(trials, entry.fingerprint, entry.anchor)
    counts = ("passes", "trials", "violations")
    return entry.model_copy(update={n: getattr(entry, n) + getattr(more, n) for n in counts})


def with_new_means(entry: Entry, trials: Sequence[Observation], measures: Sequence[str]) -> Entry:
    """Return the entry with the same counts, but with paths and `measures` from newer trials."""
    paths = _paths(trials)
    update: dict[str, object] = {
        name: mean
        for name, mean in means(trials).items()
        if name in measures or getattr(entry, name) is None
    }
    if paths and set(paths).isdisjoint(entry.paths):
        update["paths"] = paths
    if entry.passes == entry.trials and any(seen.outcome != "pass" for seen in trials):
        update["ever_failed"] = True
    return entry.model_copy(update=update)


def outdated_measures(
    entries: Mapping[str, Entry], trials: Mapping[str, Sequence[Observation]], limits: Growth
) -> list[str]:
    """Return the measures whose stored means are out of date.

    A mean under a growth limit is only ever lowered, or else small rises would add up unseen.
    """
    now = {case: means(listed) for case, listed in trials.items()}
    moved = []
    for name in _MEASURES:
        pairs = [(getattr(entries[case], name), found.get(name)) for case, found in now.items()]
        known = [(old, new) for old, new in pairs if old is not None and new is not None]
        before, after = sum(old for old, _ in known), sum(new for _, new in known)
        grew = after > before * _NOTABLE and getattr(limits, name) is None
        if grew or after * _NOTABLE < before:
            moved.append(name)
    return moved


def means(trials: Sequence[Observation]) -> dict[str, float]:
    """Return the mean of each measure that is known for every trial that did not crash."""
    found = {}
    for name in _MEASURES:
        values = [getattr(seen, name) for seen in trials if not seen.crashed]
        if values and None not in values and (any(values) or name == "cost"):
            found[name] = float(f"{fmean(values):.{2 if name == 'seconds' else 4}g}")
    return found


def entry_status(entry: Entry) -> tuple[str | bool, ...]:
    """Return what a reviewer cares about in an entry: its fingerprint and its status."""
    counts = (entry.violations > 0, entry.passes > 0, entry.passes == entry.trials)
    return entry.fingerprint, *counts, entry.drifted is not None


def _paths(trials: Sequence[Observation]) -> list[str]:
    return sorted({seen.path for seen in trials if seen.outcome == "pass" and seen.path})[
        :_MOST_PATHS
    ]
