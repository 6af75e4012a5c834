"""CSV, TSV and xlsx as rows of text under a header, however they were saved."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from gate.errors import InputError, Location, Problem
from gate.syntax import limits
from gate.syntax.text import decode

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
_TITLE_ROWS = 50

HeadingTest = Callable[[str], object]


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True, slots=True)
class Table:
    """A header and the rows under it that are not empty, all of one width. Cells are trimmed."""

    file: str
    """The file's name, followed by the sheet's if the workbook has several."""
    header: Row
    rows: list[Row]
    above: list[Row]
    """Title rows, of any width."""
    problems: list[Problem]
    """One for each row that was left out because it does not fit the header."""


def read_tables(data: bytes, file: str, known: HeadingTest = bool) -> list[Table]:
    """Return the table in a text file, or one for each sheet of a workbook that is not empty.

    `known` says whether a cell is a heading that the caller expects. That finds the separator,
    and the header under any title rows.
    """
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or file.lower().endswith(
        WORKBOOK_SUFFIXES
    ):
        from gate.syntax.workbooks import read_sheets

        sheets = read_sheets(data, file)
        grids = {
            file if len(sheets) == 1 else f"{file}[{name}]": [Row(*row) for row in rows]
            for name, rows in sheets.items()
        }
    else:
        grids = {file: _text_rows(decode(data, file), file, known)}
    filled = {name: [row for row in rows if any(row.cells)] for name, rows in grids.items()}
    return [_table(name, rows, known) for name, rows in filled.items() if rows]


def heading(text: str) -> str:
    """Normalise a heading: "Must-Not ", "mustNot" and "must not" all become `must_not`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID\b)", " ", text)
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


def _text_rows(text: str, file: str, known: HeadingTest) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))
    # Excel lets the first line name the separator, as in `sep=;`.
    if declared := re.match(r'"?sep=([^\n"])"?[,;\t]*\n', text, re.IGNORECASE):
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        order = "\t,;|" if file.lower().endswith(".tsv") else ",;\t|"
        separator = max(order, key=lambda one: _separator_score(text[:65536], one, known))
    if text.count(separator) + text.count("\n") > limits.CELLS:
        raise limits.too_many_cells(file)
    return list(_split(text, separator, file))


def _separator_score(text: str, separator: str, known: HeadingTest) -> tuple[int, int]:
    """Score a separator by the known headings, then the cells, in the best of the first rows."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = list(islice((row for row in reader if any(row)), 1 if known is bool else _TITLE_ROWS))
    best = max(rows, key=lambda cells: _count_headings(cells, known), default=[])
    return _count_headings(best, known), len(best)


def _count_headings(cells: list[str], known: HeadingTest) -> int:
    return len({found for cell in cells if len(cell) < 80 and (found := known(cell.strip()))})


def _split(text: str, separator: str, file: str) -> Iterator[Row]:
    # Spaces after a closing quote are padding, which the strict parser would refuse.
    edge = re.escape(separator)
    if '" ' in text and separator != " ":
        cell = rf'(?<![^{edge}\n])( *+"(?:[^"]|"")*+") *+(?=[{edge}\n]|\Z)'
        text = re.sub(cell, r"\1", text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield Row(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error:
        message = "a quoted cell in this row is never closed, or has text after its closing quote"
        advice = 'put the whole cell in quotes, and write a quote inside it twice ("")'
        raise InputError(Problem("syntax", message, advice, Location(file, line))) from None


def _table(file: str, rows: list[Row], known: HeadingTest) -> Table:
    scores = [_count_headings(row.cells, known) for row in rows[:_TITLE_ROWS]]
    start = next((at for at, score in enumerate(scores) if score > 1), scores.index(max(scores)))
    header, width = rows[start], len(rows[start].cells)
    named = max(at for at, cell in enumerate(header.cells) if cell) + 1
    kept, problems = [], []
    for row in rows[start + 1 :]:
        if row.cells == header.cells:
            continue
        if len(row.cells) < named or any(row.cells[width:]):
            message = f"this row has {len(row.cells)} cells, and the header has {width}"
            advice = "put a cell that holds the separator in quotes, and keep empty cells"
            problems.append(Problem("row-length", message, advice, Location(file, row.line)))
        else:
            kept.append(Row(row.line, (row.cells + [""] * (width - len(row.cells)))[:width]))
    return Table(file, header, kept, rows[:start], problems)
