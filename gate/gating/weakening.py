"""Edits that make the gate easier to pass. Each blocks until it is accepted."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf
from pathlib import PurePosixPath
from typing import Any

from gate.gating.entries import baseline_trials
from gate.gating.finding_ids import FindingId, content_hash, entry_hash
from gate.gating.pairing import CasePair, new_renames
from gate.records.baseline import Baseline, Entry
from gate.records.case import BoundCase, Suite
from gate.records.checks import Check, with_tools_renamed
from gate.records.config import Config
from gate.records.policy import Growth
from gate.records.result import Finding, FindingKind
from gate.repo.fingerprints import Fingerprints

SOLO = "policy.solo"

_Looser = Callable[[Any, Any], bool]


def _higher(old: float | None, new: float | None) -> bool:
    return old is not None and (new is None or new > old)


def _lower(old: float, new: float) -> bool:
    return new < old


def _narrower(old: list[str] | None, new: list[str] | None) -> bool:
    """Return whether `new` watches less. With no `watch`, everything is watched."""
    if not (old and new):
        return bool(new)
    kept = set(map(PurePosixPath, new))
    return any(kept.isdisjoint([path, *_folders_of(path)]) for path in map(PurePosixPath, old))


def _folders_of(path: PurePosixPath) -> list[PurePosixPath]:
    """Return the folders that contain `path`. `..` is not inside `.`."""
    return [up for up in path.parents if ".." not in path.relative_to(up).parts]


_SETTINGS: dict[str, _Looser] = {
    # A smaller share of false reds asks for more evidence, and so catches less.
    "policy.false_red": _lower,
    "policy.trials": _lower,
    "policy.critical": _lower,
    **{f"policy.growth.{measure}": _higher for measure in ("cost", "tokens", "turns", "seconds")},
    SOLO: _higher,
    "policy.report_only": _higher,
    "baseline.trials": _lower,
    **{f"limits.{limit}": _higher for limit in ("turns", "calls", "seconds")},
    "watch": _narrower,
    # Once the list is empty, the next change could fill it with its own key.
    "holdout.recipients": lambda old, new: bool(old) and not (new and set(new) <= set(old)),
}


def setting(config: Config, path: str) -> Any:
    value: Any = config
    for name in path.split("."):
        value = getattr(value, name)
    return value


def shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(str, value))}]"
    if isinstance(value, float):
        return f"{value:g}"
    return (
        "unset" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )


def _finding(
    kind: FindingKind,
    content: Any,
    message: str,
    *,
    case: str | None = None,
    subject: str = "",
    entry: str = "",
    rule: str = "",
) -> Finding:
    name = str(FindingId(case or subject, kind, content_hash(content), entry))
    return Finding(
        kind=kind, case=case, subject=subject, blocks=True, id=name, message=message, rule=rule
    )


def loosened_settings(base: Config, change: Config) -> Iterator[Finding]:
    for path, looser in _SETTINGS.items():
        old, new = setting(base, path), setting(change, path)
        if path == "baseline.trials" and "trials" in change.baseline.model_fields_set:
            old = baseline_trials(base)
        if looser(old, new):
            message = f"{path} goes from {shown(old)} to {shown(new)}."
            yield _finding("loosened-policy", [old, new], message, subject=path)
    repriced = sorted(
        name for name, price in base.prices.items() if change.prices.get(name) != price
    )
    repriced += [
        name for name in change.prices.keys() - base.prices.keys() if name == base.agent.model
    ]
    if repriced and base.policy.growth.cost is not None:
        message = f"The price of {', '.join(repriced)} changes under a limit on cost."
        prices = {name: price.data() for name, price in change.prices.items()}
        yield _finding("loosened-policy", prices, message, subject="prices")
    if renamed := new_renames(base, change):
        pairs = ", ".join(f"{old} to {new}" for old, new in renamed.items())
        message = f"The base's checks are carried over to renamed tools: {pairs}."
        yield _finding("renamed-tool", renamed, message, subject="renamed_tools")


class Removals:
    """Cases and must-nots that the base has and the change lacks."""

    def __init__(
        self,
        base: Suite,
        change: Suite,
        fingerprints: Fingerprints,
        describe: Callable[[Check], str],
    ) -> None:
        self._base, self._fingerprints, self._describe = base, fingerprints, describe
        self._renamed = new_renames(base.config, change.config)
        self._shared = {fingerprints.rule(check, change.root) for check in change.config.must_not}

    def _lost(self, checks: list[Check], kept: set[str]) -> Iterator[tuple[str, Check]]:
        root = self._base.root
        for check in checks:
            if self._fingerprints.rule(with_tools_renamed(check, self._renamed), root) not in kept:
                yield self._fingerprints.rule(check, root), check

    def of_shared_must_nots(self) -> dict[str, Finding]:
        """Return a finding for each lost must-not of `gate.yaml`, by its fingerprint."""
        message = "A must-not for every case is removed or changed."
        return {
            rule: _finding(
                "removed-must-not",
                rule,
                message,
                subject="must_not",
                rule=check.says or self._describe(check),
            )
            for rule, check in self._lost(self._base.config.must_not, self._shared)
        }

    def of_cases(self, pairs: Sequence[CasePair]) -> Iterator[Finding]:
        for pair in pairs:
            if pair.before and pair.now:
                yield from self._within(pair.before, pair.now)
            elif pair.before:
                content = self._fingerprints.own(pair.before)
                yield _finding("removed-case", content, "The case is removed.", case=pair.before.id)

    def _within(self, before: BoundCase, now: BoundCase) -> Iterator[Finding]:
        old, new = before.case, now.case
        if old.must_not:
            kept = self._shared | {
                self._fingerprints.rule(check, now.root) for check in new.must_not
            }
            for rule, check in self._lost(old.must_not, kept):
                is_open = before.set == now.set == "scenarios"
                words = (check.says or self._describe(check)) if is_open else ""
                message = f"A must-not of kind {check.kind} is removed or changed."
                yield _finding(
                    "removed-must-not", [old.input, rule], message, case=now.id, rule=words
                )
        demands = (
            ("critical", old.critical, new.critical),
            ("trials", old.trials or 1, new.trials or 1),
        )
        for name, was, after in demands:
            if after < was:
                message = f"The case's {name} goes from {shown(was)} to {shown(after)}."
                yield _finding("loosened-policy", [name, was, after], message, case=now.id)


def lowered_entries(
    old: Baseline,
    new: Baseline | None,
    cases: Mapping[str, CasePair],
    fingerprints: Fingerprints,
    is_lower: Callable[[Entry, Entry], bool],
) -> Iterator[tuple[str, Finding]]:
    """Yield the id and a finding for each baseline entry that the change drops or lowers.

    `cases` holds the base's cases by that id. A pair of two Nones is an unopened sealed case.
    """
    entries = new.cases if new else {}
    for name, was in old.cases.items():
        pair = cases.get(name)
        if pair is None or (pair.before and not pair.now):
            continue
        names = [*(case.id for case in (pair.now, pair.before) if case), name]
        after = next((entries[each] for each in names if each in entries), None)
        if after != was and (how := _lowering(was, after, pair, fingerprints, is_lower)):
            content, entry = after.data() if after else None, entry_hash(old, name)
            yield name, _finding("lowered-baseline", content, how, case=names[0], entry=entry)


def raised_means(old: Baseline, new: Baseline | None, limits: Growth) -> Iterator[Finding]:
    """Yield a finding if stored means under a growth limit rise or vanish, which loosens it.

    A baseline run only lowers these, unless a case was edited or measured from scratch.
    """
    entries = new.cases if new else {}
    kept = [
        (was, after)
        for name, was in old.cases.items()
        if (after := entries.get(name))
        and (after.fingerprint, after.anchor) == (was.fingerprint, was.anchor or after.anchor)
        and after.passes * was.trials <= was.passes * after.trials
    ]
    for measure, limit in limits:
        pairs = [(getattr(was, measure), getattr(after, measure)) for was, after in kept]
        known = [(was, inf if now is None else now) for was, now in pairs if was is not None]
        old_sum, new_sum = sum(was for was, _ in known), sum(now for _, now in known)
        if limit is not None and new_sum > old_sum * (1 + limit):
            message = f"The baseline's figures for {measure} are raised past the limit, or removed."
            yield _finding("lowered-baseline", pairs, message, subject=measure)


def added_suite_drift(old: Baseline | None, new: Baseline | None) -> Iterator[Finding]:
    """Yield a finding if the change records that the whole suite has drifted, or further.

    The record excuses a fall in later checks, and a few trials could not confirm it.
    """
    was, now = (each.drifted_rate if each else None for each in (old, new))
    if now is not None and (was is None or now < was):
        message = f"The baseline now says that the whole suite has drifted to {now:.0%}."
        yield _finding("lowered-baseline", [old and old.date, now], message, subject="drift")


def _lowering(
    was: Entry,
    after: Entry | None,
    pair: CasePair,
    fingerprints: Fingerprints,
    is_lower: Callable[[Entry, Entry], bool],
) -> str | None:
    if after is None:
        return f"Its baseline entry, {was.passes}/{was.trials}, is removed."
    versions = [fingerprints.case(case) for case in (pair.before, pair.now) if case]
    if versions and after.fingerprint not in (was.fingerprint, *versions):
        return "Its baseline entry no longer describes the case."
    if is_lower(was, after):
        counts = (f"{entry.passes}/{entry.trials}" for entry in (was, after))
        return "Its baseline entry falls from {} to {}.".format(*counts)
    no_higher = after.passes * was.trials <= was.passes * after.trials
    if was.passes and was.anchor and after.anchor != was.anchor and no_higher:
        return "Its baseline entry moves to another anchor."
    return None
