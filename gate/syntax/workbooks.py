"""The sheets of a workbook: the text that each cell shows, and the value that it stores."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, time
from typing import Any

from gate.errors import InputError, Location, Problem
from gate.syntax import limits
from gate.syntax.number_formats import formatted, plain_number
from gate.syntax.scalars import cell_value, scalar

Place = tuple[int, int]
"""A row and a column, both from 1."""


@dataclass(slots=True)
class Worksheet:
    name: str
    hidden: bool
    texts: dict[Place, str] = field(default_factory=dict)
    values: dict[Place, Any] = field(default_factory=dict)
    """The value of each cell for which that is not `cell_value` of its text."""
    dates: set[Place] = field(default_factory=set)
    """The cells that hold a date or a time, whose text is in ISO form however they are shown."""
    failed: set[Place] = field(default_factory=set)
    """The cells whose formula has an error, or no saved result."""
    has_formats: bool = True
    """False if the file's reader shows neither number formats nor errors."""

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the numbered rows that hold anything, all of one width."""
        width = max((column for _, column in self.texts), default=0)
        for row in sorted({row for row, _ in self.texts}):
            yield row, [self.texts.get((row, column), "") for column in range(1, width + 1)]

    def area(self) -> int:
        return max((r for r, _ in self.texts), default=0) * max(
            (c for _, c in self.texts), default=0
        )

    def merge(self, ranges: list[tuple[int, int, int]]) -> None:
        """Copy each (first row, last row, column)'s top cell down, as a reader sees it."""
        bottom, covered = max((row for row, _ in self.texts), default=0), 0
        for first, last, column in ranges:
            top = first, column
            for row in range(first + 1, min(last, bottom) + 1) if top in self.texts else ():
                if (covered := covered + 1) > limits.CELLS:
                    raise ValueError("merged ranges overlap")
                self.texts[row, column] = self.texts[top]
                if top in self.values:
                    self.values[row, column] = self.values[top]


def read_sheets(data: bytes, file: str) -> list[Worksheet]:
    """Return the sheets of an xlsx, xls or ods workbook that are not empty."""
    sheets, area, characters = [], 0, 0
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl warns of parts that it could not write back.
            for sheet in _xlsx(data, file) if _is_xlsx(data, file) else _other(data, file):
                area += sheet.area()
                characters += sum(map(len, sheet.texts.values()))
                if area > limits.CELLS:
                    raise limits.too_many_cells(file)
                if characters > limits.UNPACKED_BYTES:
                    raise _too_large(file)
                sheets.append(sheet)
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # noqa: BLE001  A damaged file raises anything, even calamine's panic.
        message = "this is not a workbook, or it is damaged or has a password"
        advice = "open it, and save it again as xlsx or CSV"
        raise InputError(Problem("workbook", message, advice, Location(file))) from None
    return [sheet for sheet in sheets if sheet.texts]


def _is_xlsx(data: bytes, file: str) -> bool:
    """Return whether the workbook is xlsx. Refuse any that is too large once unpacked."""
    if not data.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        # zipfile stops at a member's declared size, so a false size fails the checksum.
        if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
            raise _too_large(file)
        return "content.xml" not in archive.namelist()


def _too_large(file: str) -> InputError:
    limit, advice = f"{limits.UNPACKED_BYTES // 2**20} MB", "save the cases alone in a new file"
    return limits.too_much("the workbook's unpacked size", limit, advice, Location(file))


def _xlsx(data: bytes, file: str) -> Iterator[Worksheet]:
    """Read with openpyxl's streaming parser.

    Its public readers would need three passes to give results, formulas and merged cells.
    """
    from openpyxl import load_workbook
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    class ResultParser(WorkSheetParser):
        def parse_cell(self, element: Any) -> Any:
            cell = super().parse_cell(element)
            is_unsaved = cell["value"] is None and cell["data_type"] != "str"
            if is_unsaved and element.find(FORMULA_TAG) is not None:
                cell["data_type"] = "e"
            return cell

    book: Any = load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
    for source in book.worksheets:
        sheet = Worksheet(source.title, source.sheet_state != "visible")
        parser: Any = ResultParser(
            source._get_source(),
            source._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        for _, cells in parser.parse():
            for cell in cells:
                place = cell["row"], cell["column"]
                if cell["data_type"] == "e":
                    sheet.failed.add(place)
                    sheet.texts[place] = cell["value"] or "#N/A"
                elif cell["value"] is not None and cell["style_id"]:
                    styled = ReadOnlyCell(source, **cell)
                    code = "@" if styled.style_array.quotePrefix else styled.number_format
                    _store(sheet, place, cell["value"], code or "General")
                elif cell["value"] is not None:
                    _store(sheet, place, cell["value"])
            if len(sheet.texts) > limits.CELLS:
                raise limits.too_many_cells(file)
        merged = parser.merged_cells.mergeCell if parser.merged_cells else ()
        sheet.merge([(one.min_row, one.max_row, one.min_col) for one in merged])
        yield sheet


def _other(data: bytes, file: str) -> Iterator[Worksheet]:
    """Read xls or ods, which openpyxl cannot."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for about in book.sheets_metadata:
        source = book.get_sheet_by_name(about.name)
        sheet = Worksheet(about.name, about.visible != SheetVisibleEnum.Visible, has_formats=False)
        top, left = source.start or (0, 0)
        if source.height * source.width > limits.CELLS:
            raise limits.too_many_cells(file)
        for row, values in enumerate(source.to_python(), top + 1):
            for column, value in enumerate(values, left + 1):
                _store(sheet, (row, column), value)
        merged = source.merged_cell_ranges or ()
        sheet.merge([(first + 1, last + 1, column + 1) for (first, column), (last, _) in merged])
        yield sheet


def _store(sheet: Worksheet, place: Place, value: Any, code: str = "General") -> None:
    """Put a cell's value in `sheet`. `code` is its number format, which is "@" for text."""
    if isinstance(value, str):
        text = _unescaped(value).replace("\r\n", "\n").replace("\r", "\n").strip()
        # Scripts write every cell as text, so "12" is a number unless the cell is marked as text.
        read = cell_value(text)
        if not isinstance(read, str) and (code == "@" or _loses_digits(text, read)):
            sheet.values[place] = text
    elif isinstance(value, bool):
        text = str(value).lower()
    elif isinstance(value, int | float):
        text = plain = plain_number(value)
        if code != "General" and (text := formatted(value, code)) != plain:
            # A number that is padded with zeros is a code.
            sheet.values[place] = text if re.fullmatch(r"0\d+", text) else scalar(plain)
    elif isinstance(value, date | time):
        sheet.dates.add(place)
        text = re.sub(r" 00:00:00$|(?<=\d\d:\d\d):00$", "", str(value))
    else:
        text = str(value)
    if text:
        sheet.texts[place] = text


def _loses_digits(text: str, read: float) -> bool:
    return not isinstance(read, bool) and str(read) != text


def _unescaped(text: str) -> str:
    """Return `text` with the control characters that xlsx stores as `_x000D_`."""
    if "_x00" not in text:
        return text
    return re.sub(r"_x(00[01][0-9A-Fa-f])_", lambda found: chr(int(found[1], 16)), text)
