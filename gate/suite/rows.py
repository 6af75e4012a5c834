"""One row of a sheet, in the shape of a YAML case."""

import re
from dataclasses import dataclass, replace
from typing import Any

from gate.errors import InputError, Location, Problem
from gate.records.world import World
from gate.suite import cells, reply_texts
from gate.suite.columns import CHECK_COLUMNS, Column
from gate.suite.problems import Problems
from gate.syntax.lists import means_nothing, split_lines, split_list
from gate.syntax.located import Document, Position, Steps
from gate.syntax.scalars import cell_value, yes_or_no
from gate.syntax.tables import Row, Table
from gate.syntax.trees import merged

_AS_WRITTEN = ("id", "input", "type", "origin")
_FREE_TEXT = ("reply_contains", "reply_must_not_contain", "rubric")
_STAND_IN = re.compile(
    r"((same )?as|see) (above|before|(row|case|test) #?\d+)\.?|ditto|idem|〃|tb[cd]", re.IGNORECASE
)
_ANYTHING_BUT = re.compile(r"any(?:thing)? (?:but|except|other than) (.+)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class RowSetting:
    """What a row's cells are read against."""

    is_phrase: cells.PhraseTest
    world: World | None
    """None if there is none yet, or if it has errors."""
    decisions: list[Any]
    """The decisions that the world allows, if it lists them."""


class RowReader:
    """A builder of one row's case, which remembers the column that each part came from."""

    def __init__(self, table: Table, row: Row, setting: RowSetting, problems: Problems) -> None:
        self._table, self._row, self._setting, self._problems = table, row, setting, problems
        self._case: dict[str, Any] = {"id": "", "expect": []}
        self._places: dict[Steps, int] = {}
        self._decisions: list[Any] = []

    def read(self, columns: list[Column]) -> Document:
        """Return the case. A cell that cannot be read adds a problem."""
        places, file, line = self._places, self._table.file, self._row.line
        for column in columns:
            places.setdefault((column.field,), column.at)
            try:
                self._read(column, self._row.cells[column.at])
            except InputError as error:
                self._report(column, *error.problems)
                if column.field in CHECK_COLUMNS:  # Or it would also be said to have no check.
                    self._add("expect", [{"ending": "finished"}], column)

        def find(path: Steps) -> Position:
            index = places.get(path[:2], places.get(path[:1]))
            return Position(Location(file, line, None if index is None else index + 1))

        return Document(self._case, find)

    def _read(self, column: Column, cell: str) -> None:
        field, case, world = column.field, self._case, self._setting.world
        if field == "vars":
            if cell or not (world and column.name in world.vars):
                case.setdefault("vars", {})[column.name] = self._table.value(self._row, column.at)
                self._places["vars", column.name] = column.at
        elif not cell:
            return
        elif field in _AS_WRITTEN:
            case[field] = cell
        elif field == "notes":
            case[field] = f"{case[field]}\n{cell}" if field in case else cell
        elif field in ("expect", "must_not"):
            self._add(field, cells.phrases(cell, self._setting.is_phrase), column)
        elif means_nothing(cell) and cell not in self._setting.decisions:
            return
        elif field in CHECK_COLUMNS:
            self._read_checks(column, cell)
        else:
            self._read_setup(column, cell)

    def _read_checks(self, column: Column, cell: str) -> None:
        if column.field in _FREE_TEXT and _STAND_IN.fullmatch(cell):
            advice = "write the check in full in each row, or put these words in double quotes"
            raise InputError(Problem("bad-cell", f'"{cell}" is not a check', advice))
        if column.field == "reply_contains":
            self._read_texts("expect", list(reply_texts.required(cell)), column)
        elif column.field == "reply_must_not_contain":
            self._read_texts("must_not", list(reply_texts.forbidden(cell)), column)
        elif column.field == "decision":
            self._decide(self._decision_cell(column, cell), column)
        elif cells.is_blank(cell) and cell not in self._setting.decisions:
            return
        elif column.field == "rubric":
            # The lines after one such as "Never:" would mean something else without it.
            texts = split_lines(cell)
            texts = [cell] if any(text.endswith(":") for text in texts) else texts
            self._add("expect", [{"rubric": text} for text in texts], column)
        else:
            parts = [part for item in split_list(cell) for part in self._split_decisions(item)]
            self._decide(parts, column)

    def _read_texts(self, key: str, found: list[dict[str, Any] | Problem], column: Column) -> None:
        self._add(key, [one for one in found if isinstance(one, dict)], column)
        self._report(column, *(one for one in found if isinstance(one, Problem)))
        if (self._row.line, column.at + 1) in self._table.dates:
            message = f'this date or time is looked for as "{self._row.cells[column.at]}"'
            advice = "write it in double quotes, in the words that a reply would use"
            self._report(column, Problem("date-as-text", message, advice, severity="warning"))

    def _read_setup(self, column: Column, cell: str) -> None:
        field, world = column.field, self._setting.world
        if field == "state":
            self._set(column.name, self._table.value(self._row, column.at), column)
        elif field in ("critical", "draft"):
            self._case[field] = cell if (answer := yes_or_no(cell)) is None else answer
        elif field == "trials":
            self._case[field] = str(self._table.value(self._row, column.at))
        elif field == "world":
            self._case[field] = cell
        elif field == "tags":
            self._add(field, split_list(cell), column)
        elif cells.is_blank(cell):
            return
        elif field == "turns":
            self._add(field, [cell] if column.number else split_lines(cell), column)
        elif field == "history":
            self._add(field, cells.history(cell), column)
        elif field == "faults":
            self._add(field, list(cells.faults(cell, world.tools if world else ())), column)
        else:
            for path, value in cells.settings(cell):
                self._set(path, value, column)

    def _decision_cell(self, column: Column, cell: str) -> list[Any]:
        """Return the decision in a cell, or all of them if it clearly holds several."""
        allowed, parts = self._setting.decisions, self._split_decisions(cell)
        whole = cells.spelt_as(self._table.value(self._row, column.at), allowed)
        if whole not in allowed and (ruled_out := _ANYTHING_BUT.fullmatch(cell)):
            message = f'"{cell}" is not a decision'
            advice = 'list those that pass in a column "other_decisions", or forbid a phrase that '
            advice += f'the config defines as {{decision: "{ruled_out[1]}"}}'
            raise InputError(Problem("bad-cell", message, advice))
        if len(parts) < 2 or not isinstance(whole, str):
            return [whole]
        if allowed or (self._setting.world is None and " or " in cell.lower()):
            return parts
        message = f'"{cell}" is read as one decision'
        advice = 'to accept any of several, put the rest in a column "other_decisions"'
        self._report(column, Problem("one-decision", message, advice, severity="warning"))
        return [whole]

    def _split_decisions(self, text: str) -> list[Any]:
        allowed = self._setting.decisions
        parts = [text] if cells.spelt_as(text, allowed) in allowed else cells.alternatives(text)
        return [cells.spelt_as(cell_value(part), allowed) for part in parts]

    def _decide(self, decisions: list[Any], column: Column) -> None:
        """Accept these decisions too. The columns of decisions are read before any other check."""
        self._decisions += [one for one in decisions if one not in self._decisions]
        if accepted := self._decisions:
            matcher = accepted[0] if len(accepted) == 1 else {"$one_of": accepted}
            self._case["expect"] = [{"decision": matcher}]
            self._places["expect", 0] = column.at

    def _set(self, path: str, value: Any, column: Column) -> None:
        steps, world = path.removeprefix("state.").split("."), self._setting.world
        if ("state", path) in self._places:
            raise InputError(Problem("bad-cell", f'"{path}" is set twice', "remove one"))
        self._places["state", path] = column.at
        if world and not world.python:
            self._report(column, *cells.path_doubts(steps, value, world.state))
        for step in reversed(steps):
            value = {step: value}
        self._case["state"] = merged(self._case.get("state"), value)

    def _add(self, key: str, items: list[Any], column: Column) -> None:
        for item in items:
            self._places[key, len(self._case.setdefault(key, []))] = column.at
            self._case[key].append(item)

    def _report(self, column: Column, *problems: Problem) -> None:
        where = self._table.locate(self._row, column.at)
        self._problems.add(*(replace(problem, location=where) for problem in problems))
