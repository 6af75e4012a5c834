"""Lines for a terminal: harmless, and no wider than it."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from gate.syntax.inert import for_terminal

Tone = Literal["plain", "strong", "faint", "good", "bad", "warn"]

# Stands for the second column of a wide character, while text is measured by its length.
_FILLER = "\0"
# Keeps a command on one line, so that it can be copied.
_GLUE = "\1"
_COMMAND = re.compile("`(gate [^`]+)`")
_SHELL_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")


class Line(NamedTuple):
    text: str
    tone: Tone = "plain"


class Screen:
    """Collects lines. Any text may be given to it."""

    def __init__(self, width: int = 80) -> None:
        self.width = width
        self.lines: list[Line] = []

    def add(
        self, text: str, tone: Tone = "plain", first: str = "", rest: str | None = None
    ) -> None:
        """Wrap `text`, with the margin `first` on its first line and `rest` on the others."""
        rest = " " * len(first) if rest is None else rest
        # One column is spare, for the space that breaks up a wrapped line's leading `::`.
        room = max(self.width - len(rest) - 1, 20)
        for paragraph in _measured(text).splitlines():
            for line in _wrapped(paragraph, room):
                self._put(first + line, tone)
                first = rest

    def gap(self) -> None:
        if self.lines and self.lines[-1].text:
            self.lines.append(Line(""))

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """Cells wrap where they must, the widest column first."""
        cells = [[_measured(" ".join(cell.split())) for cell in row] for row in (headers, *rows)]
        widths = [max(1, *map(len, column)) for column in zip(*cells, strict=True)]
        while sum(widths) + 2 * len(widths) > self.width and max(widths) > 4:
            widths[widths.index(max(widths))] -= 1
        for place, row in enumerate(cells):
            for line in zip_longest(*map(_wrapped, row, widths), fillvalue=""):
                self._put("  ".join(map(str.ljust, line, widths)), "plain" if place else "strong")

    def _put(self, line: str, tone: Tone) -> None:
        text = line.replace(_FILLER, "").replace(_GLUE, " ").rstrip()
        self.lines.append(Line(for_terminal(text), tone))


def _measured(text: str) -> str:
    safe = for_terminal(text).expandtabs(4)
    if safe.isascii():
        return safe
    return "".join(c + _FILLER * (unicodedata.east_asian_width(c) in "WF") for c in safe)


def _wrapped(line: str, width: int) -> list[str]:
    """A command stays on one line, or else gets lines of its own that a shell joins again."""
    if len(line) <= width:
        return [line]
    lines, prose = [], ""
    for place, part in enumerate(_COMMAND.split(line)):
        if place % 2 == 0:
            prose += part
        elif len(part) + 3 < width:
            prose += f"`{part.replace(' ', _GLUE)}`"
        else:
            command = " ".join(word.replace(" ", _GLUE) for word in _SHELL_WORD.findall(part))
            # A word that is cut in two would be two arguments, so a long one overflows instead.
            *opening, last = _filled(command, width - 4, cutting=False)
            lines += [*_filled(prose, width), *(f"  {each} \\" for each in opening), f"  {last}"]
            prose = ""
    return [*lines, *_filled(prose.lstrip() if lines else prose, width)] or [""]


def _filled(text: str, width: int, *, cutting: bool = True) -> list[str]:
    # A column short, since a wide character may be parted from its filler.
    width = max(1, width - (_FILLER in text))
    return textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=cutting)
