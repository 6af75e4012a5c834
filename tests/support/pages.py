"""The manual's pages as a list of fenced blocks, with the comments that say how to run them."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

_PIECE = re.compile(
    r"^[ ]*<!-- (?P<note>in|not run):(?P<text>.*?)-->"
    r"|^(?P<indent>[ ]*)(?P<fence>`{3,})(?P<language>[^\n`]*)\n"
    r"(?P<body>.*?)^(?P=indent)(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)
_FILE_NAME = re.compile(r"(?:#|//) ((?:[\w.-]+/)*(?:[\w.-]*\.[a-zA-Z]\w*|Dockerfile|CODEOWNERS))\n")


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    text: str
    moves_to: str | None
    """The place that an `in:` comment before it names."""
    excuse: str | None
    """Why it is not run."""

    @property
    def file(self):
        """The path in its first line, if it is a whole file."""
        named = _FILE_NAME.match(self.text)
        return named[1] if named else None


def blocks(page: Path):
    text = page.read_text(encoding="utf-8")
    notes = {}
    for piece in _PIECE.finditer(text):
        if piece["note"]:
            notes[piece["note"]] = piece["text"].strip()
            assert notes[piece["note"]], f"{page.name}: {piece[0]} says nothing"
            continue
        line, body = text.count("\n", 0, piece.start()) + 1, textwrap.dedent(piece["body"])
        yield Block(line, piece["language"].strip(), body, notes.get("in"), notes.get("not run"))
        notes = {}


def prose(page: Path):
    """The page without its fenced blocks."""
    return _PIECE.sub("", page.read_text(encoding="utf-8"))
