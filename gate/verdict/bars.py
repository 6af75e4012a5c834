"""When a baseline entry, a case's bar, may move."""

from gate.records.baseline import Entry


def materially_lower(old: Entry, new: Entry) -> bool:
    """Whether `new` would guard the case less well than `old`.

    The gate never lowers a bar on its own, so this need not allow for noise: any lower rate counts,
    as do more violations, and too few trials to prove a fall.
    """
    return (
        new.passes * old.trials < old.passes * new.trials
        or new.violations * old.trials > old.violations * new.trials
        or (old.passes > 0 and new.trials < min(old.trials, 5))
    )
