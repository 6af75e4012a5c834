"""Export questions to a spreadsheet for labelling, one per row, and read the answers back."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from gate.errors import InputError, Location, Problem
from gate.records.calibration import Question, TranscriptStep
from gate.syntax.inert import for_terminal
from gate.syntax.scalars import yes_or_no
from gate.syntax.tables import Row, Table, heading, read_tables

_Value = TypeVar("_Value")

_COLUMNS = ("id", "case", "transcript", "criterion", "holds", "minutes")
_NEEDED = ("id", "holds")
# Excel's cells end at 32,767 UTF-16 units.
_CELL_UNITS = 32_000
# A spreadsheet that expects semicolons or tabs starts a cell after each, and after each line.
_FORMULA = re.compile(r'(?:^|(?<=[\n;\t]))(?=[ "]*+[=+\-@＝＋－＠])')


class AnsweredRow(NamedTuple):
    question: Question
    holds: bool | None
    minutes: float | None


class _BadCell(Exception):
    def __init__(self, column: str, message: str, advice: str) -> None:
        self.column, self.message, self.advice = column, message, advice


def as_text(transcript: list[TranscriptStep]) -> str:
    """Format a transcript for a person. Further lines are indented, so none looks like a step."""
    steps = (f"{event.by}: {event.text}".replace("\n", "\n    ") for event in transcript)
    return for_terminal("\n".join(steps))


def read_holds(text: str) -> bool | None:
    """Parse yes or no. Return None for an empty answer, and raise `ValueError` for a bad one."""
    if text and yes_or_no(text) is None:
        raise ValueError(f'"{text[:40]}" is neither yes nor no')
    return yes_or_no(text)


def read_minutes(text: str) -> float | None:
    """Parse minutes. Return None for an empty answer, and raise `ValueError` for a bad one."""
    if text and not re.fullmatch(r"(?=[.,]?\d)\d{0,6}([.,]\d+)?([eE][+-]?0*\d)?", text):
        raise ValueError(f'"{text[:40]}" is not a number of minutes')
    return float(text.replace(",", ".")) if text else None


def write_sheet(questions: Iterable[Question]) -> str:
    """Return CSV in which no cell is a formula. The BOM makes Excel read it as UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(_COLUMNS)
    for one in questions:
        shown = (one.case, as_text(one.transcript), one.criterion.text if one.criterion else "")
        writer.writerow([one.id, *map(_cell, shown), "", ""])
    return "\ufeff" + text.getvalue()


def read_sheet(data: bytes, file: str, questions: Mapping[str, Question]) -> list[AnsweredRow]:
    """Return the rows that were filled in. Raise `InputError` with every problem in the sheet."""
    tables = read_tables(data, file, lambda cell: heading(cell) in _COLUMNS and heading(cell))
    tables = [table for table in tables if {*_NEEDED} <= {*map(heading, table.header.cells)}]
    if not tables:
        advice = "fill in a sheet written by `gate calibrate --export`, and keep its first row"
        message = 'it lacks the column "id" or "holds"'
        raise InputError(Problem("not-a-sheet", message, advice, Location(file, 1)))
    answers: list[AnsweredRow] = []
    if repeated := [problem for table in tables for problem in _repeated_columns(table)]:
        raise InputError(*repeated)
    problems = [problem for table in tables for problem in table.problems]
    given: dict[str, object] = {}
    for table, row in ((one, row) for one in tables for row in one.rows):
        try:
            for answer in _answer(table, row, questions):
                _refuse_conflicts(answer, given)
                answers.append(answer)
        except _BadCell as bad:
            where = table.locate(row, [*map(heading, table.header.cells)].index(bad.column))
            problems.append(Problem("bad-label", bad.message, bad.advice, where))
    if problems:
        raise InputError(*problems)
    return answers


def _repeated_columns(table: Table) -> Iterator[Problem]:
    names = [heading(cell) for cell in table.header.cells]
    for index, name in enumerate(names):
        if name in (*_NEEDED, "minutes") and name in names[:index]:
            message, advice = f'there are two "{name}" columns', "keep one, and rename the other"
            yield Problem("duplicate-column", message, advice, table.locate(table.header, index))


def _answer(table: Table, row: Row, questions: Mapping[str, Question]) -> Iterator[AnsweredRow]:
    cells = dict(zip(map(heading, table.header.cells), row.cells, strict=True))
    for index, name in enumerate(map(heading, table.header.cells)):
        if name in ("holds", "minutes") and (row.line, index + 1) in table.stored:
            cells[name] = str(table.value(row, index))
    holds, minutes = _read(read_holds, cells, "holds"), _read(read_minutes, cells, "minutes")
    # Minutes with no id are a total that someone added.
    if holds is None and (minutes is None or not re.fullmatch(r"[qQ]\w+", cells["id"])):
        return
    question = questions.get(cells["id"].lower())
    if question is None:
        advice = "leave the ids as they were, and import in the folder that exported the sheet"
        raise _BadCell("id", f'no exported question has the id "{cells["id"][:40]}"', advice)
    if holds is not None and question.criterion is None:
        raise _BadCell("holds", "this row has no criterion", 'fill in only its "minutes"')
    yield AnsweredRow(question, holds, minutes)


def _read(parse: Callable[[str], _Value], cells: Mapping[str, str], column: str) -> _Value:
    try:
        return parse(cells.get(column, ""))
    except ValueError as error:
        advice = 'write yes or no under "holds" and a number under "minutes", or nothing'
        raise _BadCell(column, str(error), advice) from None


def _refuse_conflicts(answer: AnsweredRow, given: dict[str, object]) -> None:
    for column, key, value, what in (
        ("holds", answer.question.id, answer.holds, "another answer to this question"),
        ("minutes", answer.question.trial, answer.minutes, "other minutes for this trial"),
    ):
        if value is not None and given.setdefault(key, value) != value:
            raise _BadCell(column, f"an earlier row gives {what}", "keep one of the two")


def _cell(text: str) -> str:
    units = _FORMULA.sub("'", for_terminal(text)).encode("utf-16-le", errors="replace")
    kept = units[: 2 * _CELL_UNITS].decode("utf-16-le", errors="ignore")
    cut = "\n[too long for a cell: label this one with `gate calibrate`]"
    return kept + (cut if len(units) > 2 * _CELL_UNITS else "")
