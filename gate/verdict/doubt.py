"""Cases that are not proved worse, and not shown to be fine either. They are left undecided."""

from collections.abc import Callable, Sequence

from gate.verdict.cursor import CaseProgress, EvidenceCursor
from gate.verdict.e_values import NOTHING, PassCount, chance_of_fall

MOST_TRIALS = 80
"""How many fresh trials a case gets to show that it is not far below its baseline entry."""

RUN_THE_BASE = (
    "To settle it, let the base's agent run: pass `--base`, and give the agent `setup` if its "
    "packages changed or it needs a file that git ignores, or `start` if it is a service. List "
    "the variables of a .env file under `env`."
)
SHARED_OR_DRIFT = (
    "Either something outside the repository changed, such as the provider's model, or this change "
    "broke something that both versions use, such as a service, an index or an installed package."
)

# The chance of a fall below which a case is undecided, as a multiple of `policy.false_red` shared
# among all cases, and its bounds. Few cases are both unreliable and lucky in the baseline, so this
# stops far fewer harmless changes than its sum suggests.
_SHARE, _BOUNDS = 20.0, (0.001, 0.02)
_WORTH_SAYING = 0.05  # the chance of a fall below which it is reported, without blocking
_TRIALS_WITH_NO_ENTRY = 6


def shared_fault_help(cursor: EvidenceCursor) -> str:
    """Return what to do about a fall that is either drift or a fault that both versions share."""
    advice = "If the change broke it, fix it: `setup` and `start` give each version its own copy."
    if cursor.evidence.drift_can_be_recorded:
        advice += " If it is drift, run `gate baseline --all` on the default branch to record that."
    return advice


def doubt_threshold(cursor: EvidenceCursor) -> float:
    """Return how unlikely a fall below the stored counts must be to leave a case undecided."""
    low, high = _BOUNDS
    return min(max(_SHARE * cursor.policy.false_red / max(1, len(cursor.cases)), low), high)


def far_below_entries(
    cursor: EvidenceCursor,
    cases: Sequence[CaseProgress],
    counts: Callable[[CaseProgress], PassCount],
    threshold: float,
) -> list[CaseProgress]:
    """Return the cases whose `counts` are far below their entries, running more while unclear."""
    found, unclear = [], list(cases)
    while unclear:
        wanted = []
        for case in unclear:
            now = counts(case)
            chance, left = chance_of_fall(case.stored, now), MOST_TRIALS - now[1]
            at_limit = left <= 0 or case.change.read >= 2 * MOST_TRIALS or cursor.cut_short
            # Few trials can be unlucky, so an early answer needs a clear margin.
            if chance <= (threshold if at_limit else threshold / 3):
                found.append(case)
            elif not at_limit and _may_reach(case.stored, now, threshold):
                wanted.append((case, min(left, max(now[1], 10))))
            elif chance <= _WORTH_SAYING:
                case.looks_worse = True
        cursor.take([(case, "change", count) for case, count in wanted])
        unclear = [case for case, _ in wanted]
        if cursor.cut_short:
            return found + unclear
    return found


def _may_reach(stored: PassCount, now: PassCount, threshold: float) -> bool:
    """Return whether the limit could show a fall, if the trials left pass half as often."""
    passes = now[0] + round((MOST_TRIALS - now[1]) * now[0] / now[1] / 2)
    return chance_of_fall(stored, (passes, MOST_TRIALS)) <= threshold


def doubt_without_base(cursor: EvidenceCursor, cases: Sequence[CaseProgress]) -> None:
    """Leave undecided those of `cases` that are far below their entries, with no base to ask."""
    threshold = doubt_threshold(cursor)
    if not cursor.evidence.may_share_fault:
        # A model's base can lack no file, so its failures are proof even if it fails the controls.
        cases = [c for c in cases if c.base.crashes or 2 * c.base.passes >= c.base.trials]
    for case in far_below_entries(cursor, cases, lambda c: c.score(c.change), threshold):
        case.state, case.help = "unsettled", RUN_THE_BASE
        case.note = "That is far lower, but the stored counts are too few to prove a regression."


def doubt_without_entries(cursor: EvidenceCursor) -> None:
    """Leave undecided the cases that mostly fail, if nothing shows that they did so before."""
    unknown = [
        case
        for case in cursor.cases
        if case.evidence.unknown_before
        and case.state == "cleared"
        and case.change.passes < case.change.trials
        and not (case.change.violations or case.blame)
        and (not _base_answered(cursor, case) or _only_shared_failures(cursor, case))
    ]
    if not any(map(cursor.blocks, cursor.cases)):
        cursor.take([(c, "change", max(0, _TRIALS_WITH_NO_ENTRY - c.change.read)) for c in unknown])
    for case in unknown:
        if case.base_runs and not _base_answered(cursor, case):
            case.state = "unsettled" if 2 * case.change.passes <= case.change.trials else "cleared"
        elif case.base_runs and not case.change.passes:
            case.state = "unsettled"
            case.note = (
                "It has no baseline entry. Either it failed before, or this change broke something "
                "that both versions use, such as a service, an index or an installed package."
            )
            case.help = "Run `gate baseline` on the default branch, so that it has an entry."
        elif not case.base_runs and 2 * case.change.passes <= case.change.trials:
            entry = "out of date" if case.evidence.stored else "missing"
            case.state = "unsettled"
            case.note = (
                f"Nothing shows whether it passed before: its baseline entry is {entry}, and the "
                "base's agent was not run."
            )
            case.help = f"{RUN_THE_BASE} Or run `gate baseline` on the default branch."


def _base_answered(cursor: EvidenceCursor, case: CaseProgress) -> bool:
    """Return False if the base's agent cannot run, or the run stopped before its turn."""
    return case.base_runs and not (cursor.cut_short and not case.base.trials)


def _only_shared_failures(cursor: EvidenceCursor, case: CaseProgress) -> bool:
    """Return whether only the base's failures speak for a case, and the change may cause them."""
    never_passed = not (case.base.passes or case.change.passes)
    return cursor.evidence.may_share_fault and case.stored == NOTHING and never_passed
