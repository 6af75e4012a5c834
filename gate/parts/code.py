"""The parts of edited code: its hunks, and the lines and sentences of the prompts in it."""

import re
from collections.abc import Iterator
from itertools import accumulate

from gate.parts.alignment import aligned, opcodes
from gate.parts.prose import split_prose
from gate.parts.split import PartList, Render, either, fixed, lines_in

_LONG_STRING = re.compile(r'""".*?"""|\'\'\'.*?\'\'\'|(?<![`\w])`[^`]*`', re.DOTALL)
_QUOTED = r"""(?P<quote>"{3}|'{3}|["'`])(?P<text>(?:\\.|(?!(?P=quote))[^\\\n])*)(?P=quote)"""
_ONE_STRING = re.compile(rf"""[^"'`\n]*(?:["']\w+["']\s*:\s*\w?)?{_QUOTED}[^"'`]*""")
_STRING_LINE = re.compile(rf"\s*\+?\s*\w?{_QUOTED}[\s,+\\]*|\s*")
_SETTING = re.compile(r"""\s*((?:\w+ )*["']?[\w.-]+["']?)\s*[:=]\s*[^\s=].*(?<![(\[{:\\\s])\s*""")


def split_code(found: PartList, old: str, new: str) -> Render[str]:
    """Add the parts to `found`."""
    olds, news = _lines(old), _lines(new)
    old_strings, new_strings = _in_long_string(old, olds), _in_long_string(new, news)
    pieces: list[Render[str]] = []
    for tag, start, end, first, last in opcodes(olds, news):
        was, now = olds[start:end], news[first:last]
        if tag == "equal":
            pieces.append(fixed("".join(now)))
        elif all(old_strings[start : end + 1]) and all(new_strings[first : last + 1]):
            pieces += _prompt_lines(found, "".join(was), "".join(now), first + 1)
        else:
            pieces += _hunk(found, was, now, first + 1)
    return lambda reverted: "".join(piece(reverted) for piece in pieces)


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _in_long_string(text: str, lines: list[str]) -> list[bool]:
    """Return whether each line, and the end of the text, begins inside a string."""
    inside = bytearray(len(text) + 1)
    for string in _LONG_STRING.finditer(text):
        inside[string.start() + 1 : string.end()] = b"\1" * (len(string[0]) - 1)
    return [bool(inside[start]) for start in accumulate(map(len, lines), initial=0)]


def _prompt_lines(found: PartList, old: str, new: str, line: int) -> list[Render[str]]:
    if any(quotes in text for text in (old, new) for quotes in ('"""', "'''")):
        return [_whole(found, old, new, line)]  # One string ends in it, and another begins.
    return [split_prose(found, old, new, lines_in(new, line))]


def _hunk(found: PartList, olds: list[str], news: list[str], line: int) -> Iterator[Render[str]]:
    """Yield a hunk as one part, unless it edits a string or its lines stand on their own."""
    old, new = "".join(olds), "".join(news)
    if _edited_string(old, new) or not _are_independent(olds, news):
        yield _edit(found, old, new, line)
        return
    for a, b in aligned(olds, news):
        yield _edit(found, "" if a is None else olds[a], "" if b is None else news[b], line)
        line += b is not None


def _are_independent(olds: list[str], news: list[str]) -> bool:
    """Return whether the lines are all strings, or give new values to the same settings."""
    if all(map(_STRING_LINE.fullmatch, [*olds, *news])):
        return True
    old, new = (
        [(m := _SETTING.fullmatch(line)) and m[1] for line in each] for each in (olds, news)
    )
    return all(old) and old == new


def _edit(found: PartList, old: str, new: str, line: int) -> Render[str]:
    if not (spans := _edited_string(old, new)):
        return _whole(found, old, new, line)
    was, now = spans
    opening, closing = new[: now.start], new[now.stop :]
    text = split_prose(found, old[was], new[now], lines_in(new[now], line + opening.count("\n")))
    return lambda reverted: opening + text(reverted) + closing


def _edited_string(old: str, new: str) -> tuple[slice, slice] | None:
    """Return where the text of a string is in both, if it has words and is all that differs."""

    def inside(code: str) -> slice | None:
        if code.count('"""') == 2:
            return slice(code.index('"""') + 3, code.rindex('"""'))
        if code.count('"""') == 1 and code.rstrip().rstrip(",)").endswith('"""'):
            return slice(0, code.index('"""'))
        if code.count('"""') == 1:
            return slice(code.index('"""') + 3, len(code))
        string = _ONE_STRING.fullmatch(code)
        return string and slice(*string.span("text"))

    was, now = inside(old), inside(new)
    if was and now and " " in old[was] + new[now]:
        same = old[: was.start] == new[: now.start] and old[was.stop :] == new[now.stop :]
        return (was, now) if same else None
    return None


def _whole(found: PartList, old: str, new: str, line: int) -> Render[str]:
    if old == new:
        return fixed(new)
    lines = lines_in(new, line)(len(new) - len(new.lstrip("\n")), len(new.rstrip("\n")))
    added, removed = new.strip("\r\n"), old.strip("\r\n")
    what = "" if (old + new).strip() else "white space"
    part = found.add(lines if new.strip() else (line, line), added, removed, what)
    return either(part, new, old)
