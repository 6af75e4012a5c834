"""The sheets of an xlsx workbook, as text."""

import io
import re
import zipfile
import zlib
from datetime import datetime, time
from typing import Any
from xml.parsers import expat

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from gate.errors import InputError, Location, Problem
from gate.syntax import limits

# What zipfile, expat and calamine raise between them on a damaged file.
_READ_ERRORS = (zipfile.BadZipFile, zlib.error, expat.ExpatError, CalamineError, OSError, EOFError)
_CONTENT_ERRORS = (ValueError, LookupError, RuntimeError, OverflowError)


def read_sheets(data: bytes, file: str) -> dict[str, list[tuple[int, list[str]]]]:
    """Return each sheet's numbered rows, by the sheet's name. Empty sheets are left out."""
    try:
        _inspect(data, file)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {name: _rows(book.get_sheet_by_name(name)) for name in book.sheet_names}
    except BaseException as error:
        # A panic in calamine arrives as a BaseException whose class cannot be imported.
        if (
            not isinstance(error, _READ_ERRORS + _CONTENT_ERRORS)
            and type(error).__name__ != "PanicException"
        ):
            raise
        message = "this is not an xlsx workbook, or it is damaged or has a password"
        advice = "open it, and save it again as xlsx or CSV"
        raise InputError(Problem("workbook", message, advice, Location(file))) from None
    return {name: rows for name, rows in sheets.items() if rows}


def _rows(sheet: CalamineSheet) -> list[tuple[int, list[str]]]:
    if sheet.start is None:
        return []
    top, left = sheet.start
    grid = [[_text(value) for value in row] for row in sheet.to_python()]
    # A cell merged downwards is stored in its first row, and a reader sees it in all of them.
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if 0 <= first - top < len(grid) and 0 <= column - left < len(grid[0]):
            for row in grid[first - top + 1 : last - top + 1]:
                row[column - left] = grid[first - top][column - left]
    return list(enumerate(grid, top + 1))


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n").replace("\r", "\n").strip()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime | time):
        return re.sub(r"(:\d\d):00$", r"\1", str(value))
    return str(value)


def _inspect(data: bytes, file: str) -> None:
    """Refuse what calamine would exhaust memory on, or would read as an empty cell."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        # zipfile stops at a member's declared size, so a false size fails the checksum.
        if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
            raise _too_large(file)
        scanner = _WorkbookScanner(file)
        for member in archive.infolist():
            with archive.open(member) as stream:
                part = stream.read(member.file_size + 1)
            if b"<" in part[:8] or member.filename.lower().endswith(".xml"):
                scanner.read(part)
        archive.getinfo("xl/workbook.xml")
    scanner.finish()


def _too_large(file: str) -> InputError:
    limit, advice = f"{limits.UNPACKED_BYTES // 2**20} MB", "save the cases alone in a new file"
    return limits.too_much("the workbook's unpacked size", limit, advice, Location(file))


class _WorkbookScanner:
    """A pass over a workbook's XML that checks its size and formulas before calamine reads it.

    calamine allocates the whole rectangle around the cells, so one far cell can exhaust memory.
    """

    def __init__(self, file: str) -> None:
        self._file = file
        self._area = 0
        self._shared: list[int] = []  # The length of each shared text.
        self._used: list[int] = []  # The shared text that each cell uses.
        self._problems: list[Problem] = []

    def read(self, part: bytes) -> None:
        self._row = self._column = self._height = self._width = 0
        self._type, self._text, self._formula = "", "", False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        parser.StartDoctypeDeclHandler = self._doctype
        parser.Parse(part, True)
        self._area += self._height * self._width

    def finish(self) -> None:
        shared = self._shared
        if sum(shared[at] for at in self._used if at < len(shared)) > limits.UNPACKED_BYTES:
            raise _too_large(self._file)
        if self._problems:
            raise InputError(*self._problems)

    def _doctype(self, *_: object) -> None:
        raise ValueError("a workbook declares no entities")

    def _characters(self, text: str) -> None:
        self._text += text

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        if name == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif name == "c":
            self._type, self._formula = attributes.get("t", ""), False
            self._column += 1
            if place := re.fullmatch(r"([A-Z]{1,7})([0-9]+)", attributes.get("r", "").upper()):
                digits = enumerate(reversed(place[1]))
                self._column = sum((ord(letter) - 64) * 26**power for power, letter in digits)
                self._row = int(place[2])
        elif name == "f":
            self._formula = True
        elif name == "sst" and int(attributes.get("uniqueCount", 0)) > limits.CELLS:
            raise limits.too_many_cells(self._file)
        if name in ("c", "v", "si"):
            self._text = ""

    def _end(self, name: str) -> None:
        name = name.rpartition(":")[2]
        if name == "si":
            self._shared.append(len(self._text))
        elif name == "v" and self._type == "s" and self._text:
            self._used.append(abs(int(self._text)))
        elif name == "c" and (self._type == "e" or self._lacks_result()):
            message = "a formula in this cell has an error, or no saved result"
            advice = "open the workbook, fix the formula or paste its value, and save"
            where = Location(self._file, self._row, self._column)
            self._problems.append(Problem("formula", message, advice, where))
        if name in ("v", "is"):
            self._height, self._width = max(self._height, self._row), max(self._width, self._column)
            if self._area + self._height * self._width > limits.CELLS:
                raise limits.too_many_cells(self._file)
        elif name == "f":
            self._text = ""

    def _lacks_result(self) -> bool:
        return self._formula and not self._text.strip() and self._type != "str"
