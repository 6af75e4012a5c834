"""Text for a terminal, with control characters made harmless and lines wrapped to its width."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from gate.syntax.inert import for_terminal

Tone = Literal["plain", "strong", "faint", "good", "bad", "warn"]

# Follows each double-width character during wrapping, so that `len` counts both its columns.
_FILLER = "\0"
# Replaces a command's spaces during wrapping, so that it stays on one line and can be copied.
_UNBREAKABLE_SPACE = "\1"
_COMMAND = re.compile("`(gate [^`]+)`")
_SHELL_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")


class StyledLine(NamedTuple):
    text: str
    tone: Tone = "plain"


class TerminalText:
    """Collects the lines to print. It is safe to give it any text."""

    def __init__(self, width: int = 80) -> None:
        self.width = width
        self.lines: list[StyledLine] = []

    def add(
        self, text: str, tone: Tone = "plain", first: str = "", rest: str | None = None
    ) -> None:
        """Wrap `text`, with the prefix `first` on its first line and `rest` on the others."""
        rest = " " * len(first) if rest is None else rest
        # One column is spare, for the space that breaks up a wrapped line's leading `::`.
        room = max(self.width - len(rest) - 1, 20)
        for paragraph in _padded(text).splitlines():
            for line in _wrapped(paragraph, room):
                self._put(first + line, tone)
                first = rest

    def add_unwrapped(self, text: str, tone: Tone = "plain") -> None:
        """Add one line however long it is, so that a link in it can be clicked."""
        self._put(text, tone)

    def gap(self) -> None:
        if self.lines and self.lines[-1].text:
            self.lines.append(StyledLine(""))

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """Add a table. If it is too wide, cells wrap, starting with the widest column."""
        cells = [[_padded(" ".join(cell.split())) for cell in row] for row in (headers, *rows)]
        widths = [max(1, *map(len, column)) for column in zip(*cells, strict=True)]
        while sum(widths) + 2 * len(widths) > self.width and max(widths) > 4:
            widths[widths.index(max(widths))] -= 1
        for place, row in enumerate(cells):
            for line in zip_longest(*map(_wrapped, row, widths), fillvalue=""):
                self._put("  ".join(map(str.ljust, line, widths)), "plain" if place else "strong")

    def _put(self, line: str, tone: Tone) -> None:
        text = line.replace(_FILLER, "").replace(_UNBREAKABLE_SPACE, " ").rstrip()
        self.lines.append(StyledLine(for_terminal(text), tone))


def _padded(text: str) -> str:
    """Return `text` made safe to print, and padded so that its length is its width in columns."""
    safe = for_terminal(text).expandtabs(4)
    if safe.isascii():
        return safe
    return "".join(c + _FILLER * (unicodedata.east_asian_width(c) in "WF") for c in safe)


def _wrapped(line: str, width: int) -> list[str]:
    """Wrap a line. A command that does not fit is split with shell line continuations."""
    if len(line) <= width:
        return [line]
    lines, prose = [], ""
    for place, part in enumerate(_COMMAND.split(line)):
        if place % 2 == 0:
            prose += part
        elif len(part) + 3 < width:
            prose += f"`{part.replace(' ', _UNBREAKABLE_SPACE)}`"
        else:
            command = " ".join(
                word.replace(" ", _UNBREAKABLE_SPACE) for word in _SHELL_WORD.findall(part)
            )
            # A word that is cut in two would be two arguments, so a long one overflows instead.
            *opening, last = _filled(command, width - 4, cutting=False)
            lines += [*_filled(prose, width), *(f"  {each} \\" for each in opening), f"  {last}"]
            prose = ""
    return [*lines, *_filled(prose.lstrip() if lines else prose, width)] or [""]


def _filled(text: str, width: int, *, cutting: bool = True) -> list[str]:
    # Leave a column spare, since wrapping may separate a wide character from its filler.
    width = max(1, width - (_FILLER in text))
    return textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=cutting)
