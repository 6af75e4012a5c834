"""The parts of an edited prompt: each line, or each sentence of a line."""

import re
from collections.abc import Set
from typing import NamedTuple

from gate.parts.alignment import aligned
from gate.parts.split import DiffPart, Locate, PartList, Render, either, fixed, lines_in

# A list's number and an abbreviation end no sentence. In a string of code, a written \n does.
_SENTENCE = re.compile(
    r"""(?:\d+[.)][ \t]+)?\S.*?
    (?: (?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?]["')\]*]*(?=\s)
      | [\u3002\uff01\uff1f] | (?<!\\)\\n | (?=\s*?$) )""",
    re.VERBOSE | re.MULTILINE,
)


class _Sentence(NamedTuple):
    text: str
    number: int
    start: int
    before: str
    after: str
    """The white space on each side."""

    @property
    def last(self) -> int:
        return self.start + len(self.text) - 1


class _Item(NamedTuple):
    old: _Sentence | None
    new: _Sentence | None
    part: DiffPart | None


def split_prose(
    found: PartList,
    old: str,
    new: str,
    locate: Locate,
    what: str = "",
    locate_old: Locate | None = None,
) -> Render[str]:
    """Add the parts to `found`. White space is a part only if nothing else differs.

    `locate_old` is for a text whose lines are not those of its file.
    """
    if old == new:
        return fixed(new)
    olds, news = _sentences(old), _sentences(new)
    items, following, locate_old = [], 0, locate_old or lines_in(old)
    kept: tuple[_Sentence, _Sentence] | None = None  # the last sentence that both texts have
    for a, b in aligned([each.text for each in olds], [each.text for each in news]):
        was, now = None if a is None else olds[a], None if b is None else news[b]
        part = None
        if now and not (was and was.text == now.text):
            lines = locate(now.start, now.start + len(now.text))
            part = found.add(lines, now.text, was.text if was else "", what)
        elif was and not now:
            rest = news[following].start if following < len(news) else len(new)
            if kept and len({*locate_old(kept[0].last, was.start + 1)}) == 1:
                rest = kept[1].last  # It was cut from a line that is still there.
            part = found.add(locate(rest, rest), "", was.text, what)
        kept = (was, now) if was and now else kept
        following += now is not None
        items.append(_Item(was, now, part))
    parts = {item.part for item in items if item.part}
    if not parts:
        return either(found.add(locate(0, len(new)), "", "", what or "white space"), new, old)

    def render(reverted: Set[DiffPart]) -> str:
        if parts.isdisjoint(reverted):
            return new
        return old if parts <= reverted else _joined(items, reverted, news or olds)

    return render


def _sentences(text: str) -> list[_Sentence]:
    spans = [found.span() for found in _SENTENCE.finditer(text)]
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    spaces = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    return [
        _Sentence(text[start:end], at, start, spaces[at], spaces[at + 1])
        for at, (start, end) in enumerate(spans)
    ]


def _joined(items: list[_Item], reverted: Set[DiffPart], frame: list[_Sentence]) -> str:
    """Return the text, with the white space of `frame` at its ends."""
    pieces = [frame[0].before]
    last: tuple[_Item, _Sentence] | None = None
    for item in items:
        if sentence := item.old if item.part in reverted else item.new:
            pieces += [_space_between(*last, item, sentence) if last else "", sentence.text]
            last = item, sentence
    return "".join([*pieces, frame[-1].after])


def _space_between(left: _Item, before: _Sentence, right: _Item, after: _Sentence) -> str:
    for first, second in ((left.new, right.new), (left.old, right.old)):
        if first and second and first.number + 1 == second.number:
            return first.after
    return max(before.after, after.before, key=lambda space: (space.count("\n"), len(space))) or " "
