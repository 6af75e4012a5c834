"""A spreadsheet's rows as cases."""

import difflib
import re
from collections.abc import Callable, Iterator
from typing import Any

from gate.errors import InputError, Location, Problem
from gate.suite.phrases import phrase_key
from gate.suite.problems import Problems
from gate.syntax.lists import split_list
from gate.syntax.located import Document, Position, Steps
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

PhraseTest = Callable[[str], bool]


def field_of(title: str) -> str | None:
    """Return the case field that a column's heading names, or None."""
    return _FIELDS.get(heading(title).replace("_", ""))


def sheet_cases(
    data: bytes, file: str, is_phrase: PhraseTest, problems: Problems
) -> Iterator[Document]:
    """Yield each row in the shape of a YAML case. `is_phrase` tests for a defined phrase."""
    tables = read_tables(data, file, field_of)
    with_cases = [table for table in tables if _holds_cases(table)] or tables
    for table in tables:
        if table not in with_cases:
            where, advice = Location(table.file), 'a sheet of cases has "id" and "input" columns'
            problems.add(Problem("skipped", "this sheet is not read", advice, where, "warning"))
        elif columns := _columns(table, problems):
            problems.add(*table.problems)
            problems.add(*_cases_above(table, columns), *_cell_problems(table, columns))
            yield from (_case(table.file, row, columns, is_phrase, problems) for row in table.rows)


def _cases_above(table: Table, columns: dict[Steps, int]) -> Iterator[Problem]:
    """Warn of rows above the header that look like cases, as when sorting moved the header."""
    for line, cells in table.above:
        filled = {key[0] for key, index in columns.items() if any(cells[index : index + 1])}
        if filled >= {"id", "input"} and not filled.isdisjoint(_CHECK_COLUMNS):
            message, advice = "a row above the header is not read", "if it is a case, move it down"
            yield Problem("skipped", message, advice, Location(table.file, line), "warning")


def _cell_problems(table: Table, columns: dict[Steps, int]) -> Iterator[Problem]:
    """Report formula errors, and warn once per column of numbers or dates in a local format."""
    for target, index in columns.items():
        warned = target[0] != "vars"
        for line, cells in table.rows:
            cell = cells[index]
            if _FORMULA_ERROR.fullmatch(cell):
                message, advice = f"this cell holds the error {cell}", "fix the formula, and save"
                yield Problem("formula", message, advice, Location(table.file, line, index + 1))
            elif not warned and _LOCAL_FORMAT.fullmatch(cell) and isinstance(scalar(cell), str):
                warned, where = True, Location(table.file, line, index + 1)
                message = f'"{cell}" is read as text, like any others of its form in this column'
                advice = "write a number like 1234.5, and a date like 2025-04-15"
                yield Problem("number-or-text", message, advice, where, "warning")


def _holds_cases(table: Table) -> bool:
    return not {"id", "input", *_CHECK_COLUMNS}.isdisjoint(map(field_of, table.header.cells))


def _columns(table: Table, problems: Problems) -> dict[Steps, int] | None:
    """Map each path in a case to the index of its column, or return None if rows cannot be read."""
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
        advice = f"name a column one of: {', '.join(names)}"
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
    """Return advice if this heading looks like a misspelt column of checks, or else ""."""
    names = [one for one, field in _SPELLINGS.items() if field in (*_CHECK_COLUMNS, "critical")]
    if near := difflib.get_close_matches(name, names, n=1, cutoff=0.8):
        return f'did you mean "{near[0]}"?'
    return f"use one of: {', '.join(_CHECK_COLUMNS)}." if _CHECK_WORD.search(name) else ""


def _case(
    file: str, row: Row, columns: dict[Steps, int], is_phrase: PhraseTest, problems: Problems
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
                checks = _checks(field, cell, checks, is_phrase)
            for check in checks:
                places[role, len(case.setdefault(role, []))] = index
                case[role].append(check)
        elif cell:
            case[field] = split_list(cell) if field == "tags" else cell

    def find(path: Steps) -> Position:
        index = places.get(path[:2], places.get(path[:1]))
        return Position(Location(file, row.line, None if index is None else index + 1))

    return Document(case, find)


def _check_order(column: tuple[Steps, int]) -> int:
    """Return a sort key that fixes the order of checks, so moving a column changes no case."""
    field = column[0][0]
    return _CHECK_COLUMNS.index(field) if field in _CHECK_COLUMNS else -1


def _checks(field: str, cell: str, items: list[str], is_phrase: PhraseTest) -> list[Any]:
    if field == "decision":
        return [{"decision": scalar(cell)}]
    if field == "reply_contains":
        return [{"reply": {"$contains": cell}}]
    return _phrases(cell, items, is_phrase)


def _phrases(cell: str, items: list[str], is_phrase: PhraseTest) -> list[str]:
    """Return the items of a cell, rejoining any defined phrase that was split at its commas."""
    found = []
    start = 0
    while start < len(items):
        end = start + 1
        for stop in range(min(len(items), start + _MOST_PARTS), end, -1):
            parts = items[start:stop]
            if not is_phrase(joined := ", ".join(parts)):
                continue
            if not all(map(is_phrase, parts)):
                end = stop
                break
            if phrase_key(joined) in phrase_key(cell):
                message = f'"{joined}" is one phrase, and also a list of others'
                advice = "put the phrase in double quotes, or separate the others by semicolons"
                raise InputError(Problem("ambiguous-list", message, advice))
        found.append(", ".join(items[start:end]))
        start = end
    return found
