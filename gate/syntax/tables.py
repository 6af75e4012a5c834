"""CSV, TSV and workbooks as rows of text under a header, however they were saved."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from gate.errors import InputError, Location, Problem
from gate.syntax import limits
from gate.syntax.lazy_patterns import lazy_pattern
from gate.syntax.scalars import cell_value
from gate.syntax.text import decode_with_warnings

if TYPE_CHECKING:
    from gate.syntax.workbooks import Worksheet

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
SHEET_SUFFIXES = (*SUFFIXES, ".txt")
"""For a file that must be a table. Excel's "Unicode text" ends in .txt."""
_TITLE_ROWS = 50
_TOTAL = lazy_pattern(
    r"((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|count|average)(:.*| .{0,30})?", re.IGNORECASE
)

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
    """One for each row that does not fit the header, which is left out, and each failed formula."""
    warnings: list[Problem] = field(default_factory=list)
    """What a reader should know of how the file was read."""
    sheet: str | None = None
    stored: dict[tuple[int, int], Any] = field(default_factory=dict)
    """By row and column, the values in a workbook that differ from what their text spells."""
    dates: set[tuple[int, int]] = field(default_factory=set)
    """The cells of a workbook that hold a date or a time."""

    def value(self, row: Row, index: int) -> Any:
        """Return a cell as a number, a boolean or text. A cell that shows 15% holds 0.15."""
        place = row.line, index + 1
        return self.stored[place] if place in self.stored else cell_value(row.cells[index])

    def locate(self, row: Row, index: int) -> Location:
        return Location(self.file, row.line, index + 1)


def read_tables(data: bytes, file: str, known: HeadingTest = bool) -> list[Table]:
    """Return the table in a text file, or one for each sheet of a workbook that is not empty.

    `known` says whether a cell is a heading that the caller expects. That finds the separator,
    and the header under any title rows.
    """
    if is_workbook(data, file):
        from gate.syntax.workbooks import read_sheets

        sheets = read_sheets(data, file)
        return [
            _sheet_table(sheet, file if len(sheets) == 1 else f"{file}[{sheet.name}]", known)
            for sheet in sheets
        ]
    text, warnings = decode_with_warnings(data, file)
    rows = [row for row in _text_rows(text, file, known) if any(row.cells)]
    return [replace(_table(file, rows, known), warnings=warnings)] if rows else []


def is_workbook(data: bytes, file: str) -> bool:
    signatures = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
    return data.startswith(signatures) or file.lower().endswith(WORKBOOK_SUFFIXES)


def is_total(row: Row) -> bool:
    """Return whether a row starts with a word such as "Total"."""
    return bool(_TOTAL.fullmatch(next(filter(None, row.cells), "")))


def heading(text: str) -> str:
    """Normalise a heading: "Must-Not ", "mustNot" and "must not" all become `must_not`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID\b)", " ", text)
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


def _sheet_table(sheet: "Worksheet", file: str, known: HeadingTest) -> Table:
    table = _table(file, [Row(*row) for row in sheet.rows()], known)
    for place in sorted(sheet.failed):
        if place[0] >= table.header.line:
            message = "a formula in this cell has an error, or no saved result"
            advice = "open the workbook, fix the formula or paste its value, and save"
            table.problems.append(Problem("formula", message, advice, Location(file, *place)))
    if sheet.hidden:
        message, advice = "this sheet is hidden, and is read", "show it, or delete it"
        table.warnings.append(Problem("hidden-sheet", message, advice, Location(file), "warning"))
    if not sheet.has_formats:
        message = "in xls and ods, 15% is read as 0.15, and a formula's error as an empty cell"
        advice = "save it as xlsx"
        table.warnings.append(Problem("plain-cells", message, advice, Location(file), "warning"))
    return replace(table, sheet=sheet.name, stored=sheet.values, dates=sheet.dates)


def _text_rows(text: str, file: str, known: HeadingTest) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))
    # Excel lets the first line name the separator, as in `sep=;`.
    if declared := re.match(r'"?sep=([^\n"])"?[,;\t]*\n', text, re.IGNORECASE):
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        separator = _separator(text, file, known)
    if text.count(separator) + text.count("\n") > limits.CELLS:
        raise limits.too_many_cells(file)
    return list(_split(text, separator, file))


def _separator(text: str, file: str, known: HeadingTest) -> str:
    """Sniff the header's line alone, since titles and lists in cells mislead the sniffer."""
    usual = "\t,;|" if file.lower().endswith((".tsv", ".txt")) else ",;\t|"
    lines = (line[:2000] for line in text[:65536].split("\n") if line.strip())
    header = max(
        islice(lines, 1 if known is bool else _TITLE_ROWS),
        key=lambda line: _count_headings(re.split(r'[,;\t|"]', line), known),
        default="",
    )
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(usual, key=header.count, reverse=True)
    try:
        return sniffer.sniff(header, usual).delimiter
    except csv.Error:  # It has one column.
        return usual[0]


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
