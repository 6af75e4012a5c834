"""Taking one case out of a file, and leaving the rest as its author wrote it."""

import codecs
import json
from collections.abc import Callable, Iterator
from contextlib import suppress

from gate.errors import InputError
from gate.suite.cases import tidied
from gate.syntax.documents import JSON_SUFFIXES
from gate.syntax.located import Document
from gate.syntax.tables import is_workbook
from gate.syntax.text import decode
from gate.syntax.yaml_writer import write_yaml

EntryReader = Callable[[bytes], list[Document]]


def without_case(data: bytes, file: str, index: int, read: EntryReader) -> bytes | None:
    """Return a text file without its `index`th case, or None if that would change the others."""
    if is_workbook(data, file):
        return None
    entries = read(data)
    rest = [tidied(entry) for at, entry in enumerate(entries) if at != index]
    needs_bom = not data.isascii() and file.lower().endswith((".csv", ".tsv", ".txt"))
    for text in _attempts(decode(data, file), file, entries, index):
        edited = (text.replace("\n", "\r\n") if b"\r" in data else text).encode()
        # Without a byte-order mark, Excel would take the UTF-8 for its own code page.
        edited = codecs.BOM_UTF8 + edited if needs_bom else edited
        with suppress(InputError):
            if [tidied(entry) for entry in read(edited)] == rest:
                return edited
    return None


def _attempts(text: str, file: str, entries: list[Document], index: int) -> Iterator[str]:
    """Yield candidate edits, best first.

    Cutting out the case's lines keeps comments and layout. Rewriting the file is the last resort.
    """
    lines = text.split("\n")
    starts = [(entry.locate().line or 1) - 1 for entry in entries] + [len(lines)]
    start, end = starts[index], starts[index + 1]
    # Comments just above the next case belong to that case.
    kept = end
    while kept > start and lines[kept - 1].strip()[:1] in ("", "#"):
        kept -= 1
    for stop in (kept, end):
        yield "\n".join(lines[:start] + lines[stop:])
    rest = {"cases": [tidied(entry) for at, entry in enumerate(entries) if at != index]}
    if file.lower().endswith(JSON_SUFFIXES):
        yield json.dumps(rest, indent=2, ensure_ascii=False) + "\n"
    else:
        yield write_yaml(rest)
