"""Maximum bipartite matching, used to give each expected call its own executed call."""

from collections import deque
from collections.abc import Sequence


def maximum_matching(options: Sequence[Sequence[int]]) -> dict[int, int]:
    """Return as many pairs (i, one of `options[i]`) as possible, using no option twice.

    If not every i can be paired, earlier ones are preferred: an i that has a partner may get a
    different one, but never loses it.
    """
    chosen: dict[int, int] = {}
    owner: dict[int, int] = {}
    for start in range(len(options)):
        reached_from: dict[int, int] = {}
        queue, free = deque([start]), None
        while queue and free is None:
            item = queue.popleft()
            for option in options[item]:
                if option in reached_from:
                    continue
                reached_from[option] = item
                if option not in owner:
                    free = option
                    break
                queue.append(owner[option])
        while free is not None:
            item = owner[free] = reached_from[free]
            chosen[item], free = free, chosen.get(item)
    return chosen
