"""A spreadsheet's rows as cases."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from gate.errors import Location, Problem
from gate.records.world import World
from gate.suite.case_vars import ANY_USE, VariableUse, variable_use
from gate.suite.cells import PhraseTest, value_problems
from gate.suite.columns import CHECK_COLUMNS, Column, Headings
from gate.suite.config import Rules
from gate.suite.context import LoadContext
from gate.suite.problems import Problems
from gate.suite.rows import RowReader, RowSetting
from gate.syntax.lists import means_nothing
from gate.syntax.located import Document, Position
from gate.syntax.tables import Row, Table, is_total, read_tables

_FIGURE = re.compile(r"[\d.,]*%?|#\S+")


class SheetReader:
    """A reader of sheets of cases that belong to no gate yet."""

    def __init__(self, is_phrase: PhraseTest, problems: Problems, own: Mapping[str, str]) -> None:
        """`is_phrase` tests for a defined phrase, and `own` is the config's `columns`."""
        self._is_phrase, self._problems, self._headings = is_phrase, problems, Headings(own)

    def cases(self, data: bytes, file: str) -> Iterator[Document]:
        """Yield each row in the shape of a YAML case."""
        for table in self.case_tables(data, file):
            self._problems.add(*table.warnings)
            settings = self._settings(table)
            use = self._use([setting.world for setting in settings.values()])
            if columns := self._headings.read(table, use, self._is_phrase, self._problems):
                named = next((column.at for column in columns if column.field == "world"), None)
                for row in self._case_rows(table, columns):
                    setting = settings["" if named is None else row.cells[named]]
                    yield RowReader(table, row, setting, self._problems).read(columns)

    def case_tables(self, data: bytes, file: str) -> list[Table]:
        """Return the tables that hold cases, and warn of any other that is not a world's data."""
        tables = read_tables(data, file, self._headings.known)
        tables = [table for table in tables if not self._is_data(table)]
        with_cases = (
            [*filter(self._headings.holds_cases, tables)]
            or [*filter(self._headings.may_hold_cases, tables)]
            or tables
        )
        for table in tables:
            if table not in with_cases:
                message, where = "this sheet is not read", Location(table.file)
                advice = 'a sheet of cases has "id" and "input" columns'
                if table.sheet:
                    source = f'{{file: "{file}", sheet: "{table.sheet}"}}'
                    advice += f"\nif it is data, add it to the world's state: NAME: {source}"
                self._problems.add(Problem("skipped", message, advice, where, "warning"))
        return with_cases

    def _is_data(self, table: Table) -> bool:
        return False

    def _setting(self, world: Document | None) -> RowSetting:
        return RowSetting(self._is_phrase, None, [])

    def _use(self, worlds: list[World | None]) -> VariableUse:
        return ANY_USE

    def _settings(self, table: Table) -> dict[str, RowSetting]:
        """Return the setting for each value in the column of worlds, and for none."""
        settings = {"": self._setting(None)}
        if (index := self._headings.index_of(table, "world")) is not None:
            for row in table.rows:
                if (name := row.cells[index]) not in settings:
                    position = Position(table.locate(row, index))
                    written = Document(name, lambda _, position=position: position)  # type: ignore[misc]
                    settings[name] = self._setting(None if means_nothing(name) else written)
        return settings

    def _case_rows(self, table: Table, columns: list[Column]) -> list[Row]:
        """Return the rows that are cases, after reporting the others and any unusable cell."""
        rows, passed = [], set()
        for row in table.rows:
            if what := self._not_a_case(row, columns):
                message = f'this row is not read: "{next(filter(None, row.cells))[:40]}" is {what}'
                advice = "if it is a case, give it an input and a check"
                where = Location(table.file, row.line)
                self._problems.add(Problem("skipped", message, advice, where, "warning"))
                passed.add(row.line)
            else:
                rows.append(row)
        read = {None, *(column.at + 1 for column in columns)}
        for problem in table.problems:
            where = problem.location or Location(table.file)
            if where.line == table.header.line or (
                where.line not in passed and where.column in read
            ):
                self._problems.add(problem)
        for column in columns:
            is_data = column.field in ("vars", "state")
            self._problems.add(*value_problems(table, rows, column.at, is_data))
        self._problems.add(*_cases_above(table, columns))
        return rows

    def _not_a_case(self, row: Row, columns: list[Column]) -> str:
        """Return what a row is if it is only a title or a total, or else ""."""
        filled = [cell for cell in row.cells if cell]
        if len(filled) > 1 and not is_total(row):
            return ""
        texts = [
            cell
            for column in columns
            if (column.field in CHECK_COLUMNS or column.field in ("input", "turns"))
            and not _FIGURE.fullmatch(cell := row.cells[column.at])
        ]
        if is_total(row) and texts in ([], filled[:1]):
            return "taken for a total"
        return "" if texts or len(filled) > 1 else "all that it holds"


class GateSheetReader(SheetReader):
    """A reader of a gate's sheets, which knows its config and its worlds."""

    def __init__(self, context: LoadContext, rules: Rules) -> None:
        super().__init__(rules.phrases.knows, context.problems, rules.columns)
        self._context, self._rules = context, rules

    def _is_data(self, table: Table) -> bool:
        # Naming a sheet as data must not take its cases out of the gate.
        is_named = table.file in self._context.data_files.tables
        return is_named and self._headings.index_of(table, "input") is None

    def _setting(self, world: Document | None) -> RowSetting:
        config = self._rules.config
        found = self._context.world(world) if world else config and (config.world or World())
        if not (config and found):
            return super()._setting(world)
        tool = found.tools.get(config.decision.tool or "")
        allowed: Any = tool and tool.parameters
        for key in ("properties", config.decision.arg or "decision", "enum"):
            allowed = allowed.get(key) if isinstance(allowed, dict) else None
        return RowSetting(self._is_phrase, found, allowed if isinstance(allowed, list) else [])

    def _use(self, worlds: list[World | None]) -> VariableUse:
        document = self._rules.document
        if not document or None in worlds:
            return ANY_USE
        checks = [document.data.get("phrases"), document.data.get("must_not")]
        return variable_use(filter(None, worlds), checks, self._context.folder)


def _cases_above(table: Table, columns: list[Column]) -> Iterator[Problem]:
    """Warn of rows above the header that look like cases, as when sorting moved the header."""
    for line, cells in table.above:
        filled = {column.field for column in columns if any(cells[column.at : column.at + 1])}
        if filled >= {"id", "input"} and not filled.isdisjoint(CHECK_COLUMNS):
            message, advice = "a row above the header is not read", "if it is a case, move it down"
            yield Problem("skipped", message, advice, Location(table.file, line), "warning")
