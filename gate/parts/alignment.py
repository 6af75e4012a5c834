"""Pairing the items of two lists: equal ones first, and then those that were edited."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import product

Pair = tuple[int | None, int | None]
"""An index in the old list and one in the new. None for an item that was added or removed."""

_SIMILAR = 0.5
_MOST_COMPARED = 400


def aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[Pair]:
    """Yield every item of both lists once, in order."""
    for tag, *ends in opcodes(old, new):
        olds, news = range(*ends[:2]), range(*ends[2:])
        yield from (
            zip(olds, news, strict=True) if tag == "equal" else _edited(old, new, olds, news)
        )


def opcodes(old: Sequence[str], new: Sequence[str]) -> Sequence[tuple[str, int, int, int, int]]:
    # Without `autojunk`, thousands of equal lines take quadratic time.
    return SequenceMatcher(None, old, new, autojunk=len(new) > 2000).get_opcodes()


def similarity(old: str, new: str) -> float:
    """Return the share of their words that two texts have in common, from 0 to 1."""
    return SequenceMatcher(None, old.split(), new.split()).ratio()


def _edited(old: Sequence[str], new: Sequence[str], olds: range, news: range) -> Iterator[Pair]:
    pairs = product(olds, news) if len(olds) * len(news) <= _MOST_COMPARED else ()
    scores = {(a, b): similarity(old[a], new[b]) for a, b in pairs}
    if scores and max(scores.values()) >= _SIMILAR:
        a, b = max(scores, key=scores.__getitem__)
        yield from _edited(old, new, range(olds.start, a), range(news.start, b))
        yield a, b
        yield from _edited(old, new, range(a + 1, olds.stop), range(b + 1, news.stop))
    elif len(olds) == len(news):
        yield from zip(olds, news, strict=True)
    else:
        yield from ((a, None) for a in olds)
        yield from ((None, b) for b in news)
