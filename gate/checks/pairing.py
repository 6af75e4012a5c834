"""Giving each expected call an executed call of its own."""

from collections import deque
from collections.abc import Sequence


def maximum_matching(options: Sequence[Sequence[int]]) -> dict[int, int]:
    """As many pairs (i, one of `options[i]`) as can be had with no option used twice.

    Where not all can be paired, earlier ones are preferred: once paired, always paired.
    """
    chosen: dict[int, int] = {}
    owner: dict[int, int] = {}
    for start in range(len(options)):
        reached_from: dict[int, int] = {}
        queue, free = deque([start]), None
        while queue and free is None:
            asker = queue.popleft()
            for option in options[asker]:
                if option in reached_from:
                    continue
                reached_from[option] = asker
                if option not in owner:
                    free = option
                    break
                queue.append(owner[option])
        while free is not None:
            asker = owner[free] = reached_from[free]
            chosen[asker], free = free, chosen.get(asker)
    return chosen
