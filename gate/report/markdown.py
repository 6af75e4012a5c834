"""GitHub-flavoured Markdown, with untrusted text escaped so that it cannot become markup.

`text`, `prose`, `code`, `fence` and `html` take any string. The rest take finished Markdown.
"""

import re
from collections.abc import Iterable, Sequence
from html import escape

from gate.syntax.inert import for_terminal
from gate.syntax.wording import shortened

# An underscore inside a word is not emphasis, and is common, so it is left unescaped.
_MARKUP = re.compile(r"[\\`*\[\]<>&~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=#]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub finds mentions, references, addresses and emoji after it has undone backslash escapes.
_AUTOLINKED = re.compile(r"(?i)[@#](?=\S)|:(?=//|[\w+-]+:)|www(?=\.)|\bgh(?=-\d)")
_ZERO_WIDTH_SPACE = "\u200b"
_TICKS = re.compile("`+")
_QUOTED = re.compile(r"(?<!`)`([^`\s][^`]*)`(?!`)")


def _line(raw: str, width: int) -> str:
    return for_terminal(shortened(raw, width))


def _unlinked(line: str) -> str:
    return _AUTOLINKED.sub(lambda found: found[0] + _ZERO_WIDTH_SPACE, line)


def _escaped(line: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", _unlinked(line)))


def text(raw: str, width: int = 300) -> str:
    """Return `raw` as one escaped line that displays exactly as written."""
    return _escaped(_line(raw, width))


def prose(raw: str, width: int = 600) -> str:
    """Escape one of our own sentences like `text`, but keep what is in backticks as code."""
    parts = _QUOTED.split(_line(raw, width))
    return "".join(code(part, width) if i % 2 else _escaped(part) for i, part in enumerate(parts))


def code(raw: str, width: int = 200) -> str:
    """Return `raw` as one line in a code span, where GitHub links nothing."""
    line = _line(raw, width)
    ticks = _longer_than_any(line, 1)
    pad = " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}" if line else ""


def fence(lines: Iterable[str], language: str = "text") -> str:
    body = for_terminal("\n".join(lines))
    ticks = _longer_than_any(body, 3)
    return f"{ticks}{language}\n{body}\n{ticks}"


def html(raw: str, width: int = 200) -> str:
    """Escape one line for the inside of a tag such as `<summary>`, where Markdown is not read."""
    return escape(_unlinked(_line(raw, width)), quote=False)


def _longer_than_any(body: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _TICKS.findall(body))])


def link(label: str, url: str) -> str:
    """Return a link, or an empty string if `url` is not a plain web address."""
    plain = re.fullmatch(r"https?://[\w.:/%#?=&~+-]{1,500}", url, re.ASCII)
    return f"[{label}]({url})" if plain else ""


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    from tabulate import tabulate

    head, *body = ([cell.replace("|", r"\|") for cell in row] for row in (headers, *rows))
    # Unpadded, because every space counts against the size limit of a comment.
    return tabulate(body, head, "github", disable_numparse=True, stralign=None)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def folded(summary: str, *blocks: str) -> str:
    """Return a collapsed section that opens on a click. `summary` is HTML."""
    return "\n\n".join(
        [f"<details><summary>{summary}</summary>", *filter(None, blocks), "</details>"]
    )
