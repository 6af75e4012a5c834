"""Which cases a change is proved not to reach, given how their recorded trials replayed."""

from collections.abc import Mapping, Sequence

_FEWEST_PARTLY_REACHED = 3
_SHARE_PARTLY_REACHED = 0.08


def unaffected_cases(replays: Mapping[str, Sequence[bool]]) -> set[str]:
    """Return the cases that need no live trial, given whether each of their trials was repeated.

    A change that reaches only some trials of a case can miss all the recorded trials of another.
    If it does that to many cases, no replay is trusted, since a small loss in each adds up.
    """
    partly_reached = sum(any(repeated) and not all(repeated) for repeated in replays.values())
    if partly_reached >= max(_FEWEST_PARTLY_REACHED, _SHARE_PARTLY_REACHED * len(replays)):
        return set()
    return {case for case, repeated in replays.items() if repeated and all(repeated)}
