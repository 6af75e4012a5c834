"""A spreadsheet's rows as cases."""

import difflib
import re
from collections.abc import Callable, Iterator
from typing import Any

from gate.errors import InputError, Location, Problem
from gate.suite.phrases import phrase_key
from gate.suite.problems import Problems
from gate.syntax.lists import split_list
from gate.syntax.located import Document, Spot, Steps
from gate.syntax.scalars import scalar
from gate.syntax.tables import Row, Table, heading, read_tables

COLUMNS = {
    "id": ("case_id", "case", "test_id", "scenario_id"),
    "input": ("customer_message", "user_message", "user_input", "message", "prompt", "question"),
    "type": ("case_type",),
    "tags": ("tag", "capabilities"),
    "decision": ("expected_decision",),
    "expect": ("required_actions", "required_action", "expected_actions", "must", "must_do"),
    "reply_contains": ("reply_must_contain", "response_contains"),
    "must_not": ("must_nots", "must_not_do", "forbidden_actions", "forbidden"),
    "notes": ("note", "comments", "comment"),
    "origin": (),
    "world": (),
    "trials": (),
    "critical": (),
    "draft": (),
}
"""The columns that mean something, with their synonyms. Any other is a variable."""

_CHECK_COLUMNS = ("decision", "expect", "reply_contains", "must_not")
_SPELLINGS = {name: field for field, names in COLUMNS.items() for name in (field, *names)}
_FIELDS = {name.replace("_", ""): field for name, field in _SPELLINGS.items()}
_CHECK_WORD = re.compile(
    r"(^|_)(expect|should|forbid|prohibit|disallow|assert|(mus?t(n|not|nt)?|never|do_?n_?o?t)(_|$))"
    r"|^require[ds]?(_|$)"
)
_VARIABLE = re.compile(r"vars?\s*[.:]\s*(.+)", re.IGNORECASE | re.DOTALL)
_FORMULA_ERROR = re.compile(r"#(REF!|DIV/0!|VALUE!|NUM!|NULL!|SPILL!|NAME\?|N/A)")
_LOCAL_FORMAT = re.compile(
    r"(?!0\d)-?[$€£]?\d{1,9}([,.'\s]\d{3}){0,4}([,.．]\d{1,9})?(\s?[$€£%])?"
    r"|\d{1,4}[/.]\d\d?[/.]\d{4}|\d{4}/\d\d?/\d\d?|\d\d?/\d\d?/\d\d"
)
_MOST_PARTS = 8

Knows = Callable[[str], bool]


def field_of(title: str) -> str | None:
    """The field that a column's heading names, if any."""
    return _FIELDS.get(heading(title).replace("_", ""))


def sheet_cases(data: bytes, file: str, knows: Knows, problems: Problems) -> Iterator[Document]:
    """Each row, in the shape of a YAML case. `knows` tells whether words are a phrase."""
    tables = read_tables(data, file, field_of)
    with_cases = [table for table in tables if _holds_cases(table)] or tables
    for table in tables:
        if table not in with_cases:
            where, advice = Location(table.file), 'a sheet of cases has "id" and "input" columns'
            problems.add(Problem("skipped", "this sheet is not read", advice, where, "warning"))
        elif columns := _columns(table, problems):
            problems.add(*table.problems)
            problems.add(*_cases_above(table, columns), *_doubtful_values(table, columns))
            yield from (_case(table.file, row, columns, knows, problems) for row in table.rows)


def _cases_above(table: Table, columns: dict[Steps, int]) -> Iterator[Problem]:
    """Title rows that could be cases, as when sorting a sheet has moved its header down."""
    for line, cells in table.above:
        filled = {key[0] for key, index in columns.items() if any(cells[index : index + 1])}
        if filled >= {"id", "input"} and not filled.isdisjoint(_CHECK_COLUMNS):
            message, advice = "a row above the header is not read", "if it is a case, move it down"
            yield Problem("skipped", message, advice, Location(table.file, line), "warning")


def _doubtful_values(table: Table, columns: dict[Steps, int]) -> Iterator[Problem]:
    """Cells that a spreadsheet's errors or local formats have spoilt. One warning a column."""
    for target, index in columns.items():
        warned = target[0] != "vars"
        for line, cells in table.rows:
            cell = cells[index]
            if _FORMULA_ERROR.fullmatch(cell):
                message, advice = f"this cell holds the error {cell}", "mend the formula, and save"
                yield Problem("formula", message, advice, Location(table.file, line, index + 1))
            elif not warned and _LOCAL_FORMAT.fullmatch(cell) and isinstance(scalar(cell), str):
                warned, where = True, Location(table.file, line, index + 1)
                message = f'"{cell}" is read as text, like any others of its form in this column'
                advice = "write a number like 1234.5, and a date like 2025-04-15"
                yield Problem("number-or-text", message, advice, where, "warning")


def _holds_cases(table: Table) -> bool:
    return not {"id", "input", *_CHECK_COLUMNS}.isdisjoint(map(field_of, table.header.cells))


def _columns(table: Table, problems: Problems) -> dict[Steps, int] | None:
    """The index of each column by where its cells go, or None if the rows cannot be read."""
    columns: dict[Steps, int] = {}
    before = problems.errors
    for index, title in enumerate(table.header.cells):
        where = Location(table.file, table.header.line, index + 1)
        field, variable = field_of(title), _VARIABLE.fullmatch(title)
        target = (field,) if field else ("vars", heading(variable[1] if variable else title))
        if not target[-1]:
            if any(row.cells[index] for row in table.rows):
                message = f"column {index + 1} has values, and no heading"
                problems.add(Problem("bad-column", message, "name it, or delete it", where))
        elif target in columns:
            message = f'"{title}" and "{table.header.cells[columns[target]]}" are the same column'
            advice = f'merge them, or make one a variable by naming it "vars.{heading(title)}"'
            problems.add(Problem("duplicate-column", message, advice, where))
        else:
            columns[target] = index
            if not field and not variable and (advice := _misspelt(heading(title))):
                message = f'"{title}" looks like a column of checks, and is not one'
                advice += f' If it is a variable, name it "vars.{heading(title)}"'
                problems.add(Problem("unknown-column", message, advice, where))
    missing = [field for field in ("id", "input") if (field,) not in columns]
    for field in missing:
        names = (field, *COLUMNS[field])
        advice = f"head a column with one of: {', '.join(names)}"
        if near := difflib.get_close_matches(names[1], table.header.cells, n=1, cutoff=0.75):
            advice = f'is "{near[0]}" misspelt? {advice.capitalize()}'
        where = Location(table.file, table.header.line)
        problems.add(Problem("missing-column", f'there is no "{field}" column', advice, where))
    if problems.errors == before and not any((field,) in columns for field in _CHECK_COLUMNS):
        advice = f"add one of: {', '.join(_CHECK_COLUMNS)}"
        where = Location(table.file, table.header.line)
        problems.add(Problem("no-checks", "there is no column of checks", advice, where))
        return None
    return None if missing else dict(sorted(columns.items(), key=_check_order))


def _misspelt(name: str) -> str:
    """Advice, if ignoring a column of this name could silently drop a check."""
    names = [one for one, field in _SPELLINGS.items() if field in (*_CHECK_COLUMNS, "critical")]
    if near := difflib.get_close_matches(name, names, n=1, cutoff=0.8):
        return f'did you mean "{near[0]}"?'
    return f"use one of: {', '.join(_CHECK_COLUMNS)}." if _CHECK_WORD.search(name) else ""


def _case(
    file: str, row: Row, columns: dict[Steps, int], knows: Knows, problems: Problems
) -> Document:
    case: dict[str, Any] = {"id": "", "expect": []}
    places: dict[Steps, int] = dict(columns)
    for target, index in columns.items():
        field, cell = str(target[0]), row.cells[index]
        if field == "vars":
            case.setdefault("vars", {})[target[1]] = scalar(cell)
        elif cell and field in _CHECK_COLUMNS:
            role = "must_not" if field == "must_not" else "expect"
            checks = split_list(cell)
            with problems.catching(Location(file, row.line, index + 1)):
                checks = _checks(field, cell, checks, knows)
            for check in checks:
                places[role, len(case.setdefault(role, []))] = index
                case[role].append(check)
        elif cell:
            case[field] = split_list(cell) if field == "tags" else cell

    def find(path: Steps) -> Spot:
        index = places.get(path[:2], places.get(path[:1]))
        return Spot(Location(file, row.line, None if index is None else index + 1))

    return Document(case, find)


def _check_order(column: tuple[Steps, int]) -> int:
    """Moving a column changes no case."""
    field = column[0][0]
    return _CHECK_COLUMNS.index(field) if field in _CHECK_COLUMNS else -1


def _checks(field: str, cell: str, items: list[str], knows: Knows) -> list[Any]:
    if field == "decision":
        return [{"decision": scalar(cell)}]
    if field == "reply_contains":
        return [{"reply": {"$contains": cell}}]
    return _phrases(cell, items, knows)


def _phrases(cell: str, items: list[str], knows: Knows) -> list[str]:
    """The items of a cell, where a phrase that holds commas is put together again."""
    found = []
    start = 0
    while start < len(items):
        end = start + 1
        for stop in range(min(len(items), start + _MOST_PARTS), end, -1):
            parts = items[start:stop]
            if not knows(joined := ", ".join(parts)):
                continue
            if not all(map(knows, parts)):
                end = stop
                break
            if phrase_key(joined) in phrase_key(cell):
                message = f'"{joined}" is one phrase, and also a list of others'
                advice = "put the phrase in double quotes, or separate the others by semicolons"
                raise InputError(Problem("ambiguous-list", message, advice))
        found.append(", ".join(items[start:end]))
        start = end
    return found
