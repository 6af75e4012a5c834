"""Parts of a starting state that are kept in a spreadsheet or another file."""

import os
from collections.abc import Callable
from typing import Any

from pydantic import Field

from gate.errors import InputError, Location, Problem, did_you_mean
from gate.records.base import Record
from gate.suite.folder import Folder
from gate.suite.problems import Problems
from gate.suite.shapes import build
from gate.syntax import documents, tables
from gate.syntax.located import Document
from gate.syntax.tables import Row, Table, heading

_SUFFIXES = (*tables.SHEET_SUFFIXES, *documents.SUFFIXES)


class DataFile(Record):
    """A part of the state that is read from a table, or from a YAML or JSON file."""

    file: str = Field(description="From the folder of gate.yaml.")
    sheet: str | None = Field(default=None, description="For a workbook that has several.")
    key: str | None = Field(
        default=None,
        description='The column of keys, by default "id" or else the first. Null gives a list.',
    )


class DataFiles:
    """A reader of the files that states name. Each is read once, and its data is shared."""

    def __init__(
        self, folder: Folder, problems: Problems, parse: Callable[[bytes, str], list[Document]]
    ) -> None:
        self._folder, self._problems, self._parse = folder, problems, parse
        self._read: dict[str, Any] = {}
        self.tables: set[str] = set()
        """The `Table.file` of each table that was read."""

    def resolved(self, owner: Document) -> dict[str, Any]:
        """Return `{"state": ...}` with the data of each file that it names, or {} if none."""
        state, found = owner.data.get("state"), {}
        if not isinstance(state, dict):
            return {}
        if _names_file(state):
            advice = "give the file's data a name, as in state: {orders: {file: orders.csv}}"
            message = "the whole state cannot come from a file"
            self._problems.add(owner.placed(Problem("bad-value", message, advice), "state"))
        for name, value in state.items():
            written = owner.part("state").part(name)
            if _names_file(value):
                with self._problems.catching(written.locate()):
                    found[name] = self._data(written)
            elif isinstance(value, dict):
                self._warn_of_deeper(written)
        return {"state": state | found} if found else {}

    def _warn_of_deeper(self, written: Document) -> None:
        for name in (name for name, value in written.data.items() if _names_file(value)):
            if os.path.isfile(self._folder.root / written.data[name]["file"]):  # noqa: PTH113
                message = 'this file is not read, because it is not directly under "state"'
                problem = Problem("skipped", message, "move it up", severity="warning")
                self._problems.add(written.placed(problem, name))

    def _data(self, written: Document) -> Any:
        if (key := repr(written.data)) in self._read:
            return self._read[key]
        data = {
            name: value if value is None else str(value) for name, value in written.data.items()
        }
        if not (source := build(DataFile, data, written, self._problems)):
            return {}
        name = os.path.normpath(source.file)
        is_held_out = self._folder.resolve(name).is_relative_to(self._folder.resolve("holdout"))
        if is_held_out:
            message = "data cannot come from holdout/, since traces would show it"
            raise InputError(Problem("bad-path", message, "move it to a file of its own"))
        content = self._folder.read(name)
        if name.lower().endswith(tables.SHEET_SUFFIXES):
            self._read[key] = self._records(_chosen(content, name, source), source)
        else:
            parsed = [document.data for document in self._parse(content, name)]
            is_lines = name.lower().endswith((".jsonl", ".ndjson"))
            self._read[key] = parsed[0] if len(parsed) == 1 and not is_lines else parsed
        return self._read[key]

    def _records(self, table: Table, source: DataFile) -> Any:
        """Return a table's rows as mappings, by their key or in a list."""
        from gate.suite.cells import value_problems

        self.tables.add(table.file)
        fields, rows = _fields(table), self._rows(table)
        for index in fields.values():
            self._problems.add(*value_problems(table, rows, index, True))
        records = [
            {name: table.value(row, at) if row.cells[at] else None for name, at in fields.items()}
            for row in rows
        ]
        if source.key is None and "key" in source.model_fields_set:
            return records
        column = heading(source.key or ("id" if "id" in fields else next(iter(fields))))
        if column not in fields:
            message = f'{table.file} has no column "{source.key}"'
            raise InputError(Problem("missing-column", message, did_you_mean(column, fields)))
        keyed: dict[str, Any] = {}
        for row, record in zip(rows, records, strict=True):
            if not (key := row.cells[fields[column]]) or key in keyed:
                message = f'the key "{key}" is used twice' if key else "this row has no key"
                advice = (
                    'correct it, name another column with "key:", or write "key: null" for a list'
                )
                self._problems.add(
                    Problem("bad-key", message, advice, table.locate(row, fields[column]))
                )
            keyed[key] = record
        return keyed

    def _rows(self, table: Table) -> list[Row]:
        """Return the rows that are records, after reporting the others."""
        rows, totals = [], set()
        for row in table.rows:
            if row is table.rows[-1] and tables.is_total(row):
                message, advice = "this row is taken for a total, and is not read", "delete it"
                where = Location(table.file, row.line)
                self._problems.add(Problem("skipped", message, advice, where, "warning"))
                totals.add(row.line)
            else:
                rows.append(row)
        for row in table.above:
            message, advice = "this row is taken for a title", "if it is the header, fill it in"
            where = Location(table.file, row.line)
            self._problems.add(Problem("skipped", message, advice, where, "warning"))
        problems = (
            one for one in table.problems if one.location and one.location.line not in totals
        )
        self._problems.add(*table.warnings, *problems)
        return rows


def _names_file(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(file := value.get("file"), str)
        and value.keys() <= DataFile.model_fields.keys()
        and file.lower().endswith(_SUFFIXES)
        and not file.lower().endswith(".txt")
    )


def _chosen(content: bytes, name: str, source: DataFile) -> Table:
    from gate.suite.cells import spelt_as

    found = tables.read_tables(content, name, str)
    if not found:
        raise InputError(Problem("empty-file", f'"{name}" is empty', "give it a header"))
    sheets = {table.sheet: table for table in found if table.sheet}
    if source.sheet is None and len(found) == 1:
        return found[0]
    if source.sheet is None:
        advice = f'name one with "sheet:"; {did_you_mean("", sheets)}'
        raise InputError(Problem("missing-key", f'"{name}" has several sheets', advice))
    if (sheet := spelt_as(source.sheet, sheets)) not in sheets:
        advice = did_you_mean(sheet, sheets) or 'remove "sheet"'
        raise InputError(Problem("bad-value", f'"{name}" has no sheet "{sheet}"', advice))
    return sheets[sheet]


def _fields(table: Table) -> dict[str, int]:
    """Return each column's index by its normalised heading."""
    fields: dict[str, int] = {}
    for index, name in enumerate(map(heading, table.header.cells)):
        where = table.locate(table.header, index)
        if name in fields:
            message = f'there are two "{name}" columns'
            raise InputError(Problem("duplicate-column", message, "rename one", where))
        if name:
            fields[name] = index
        elif table.header.cells[index] or any(row.cells[index] for row in table.rows):
            message = f"column {index + 1} has no heading in words"
            raise InputError(Problem("bad-column", message, "name it, or delete it", where))
    return fields
