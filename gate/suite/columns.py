"""What each column of a sheet of cases means."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from gate.errors import Location, Problem, closest
from gate.suite.case_vars import VariableUse
from gate.suite.problems import Problems
from gate.syntax.lists import means_nothing, split_list
from gate.syntax.located import PathProblems
from gate.syntax.tables import Table, heading

COLUMNS = {
    "id": ("case_id", "case", "test_id", "scenario_id"),
    "input": ("customer_message", "user_message", "user_input", "message", "prompt", "question"),
    "type": ("case_type",),
    "tags": ("tag", "capabilities"),
    "decision": ("expected_decision",),
    "other_decisions": ("alternative_decisions", "acceptable_decisions", "also_acceptable"),
    "expect": ("required_actions", "required_action", "expected_actions", "must", "must_do"),
    "reply_contains": (
        *("reply_must_contain", "response_contains", "must_say", "must_mention"),
        *("reply_must_say", "reply_must_mention"),
    ),
    "rubric": ("rubrics",),
    "must_not": (
        *("must_nots", "must_not_do", "forbidden_actions", "forbidden"),
        *("not_allowed", "must_never"),
    ),
    "reply_must_not_contain": (
        *("reply_not_contains", "response_must_not_contain", "must_not_contain"),
        *("must_not_say", "must_not_mention", "reply_must_not_say", "reply_must_not_mention"),
    ),
    "turns": ("later_turns", "later_messages", "follow_up", "follow_ups", "follow_up_message"),
    "history": ("earlier_messages",),
    "faults": ("failing_tool", "failing_tools", "tool_that_fails"),
    "starting_state": ("initial_state",),
    "notes": ("note", "comments", "comment"),
    "origin": (),
    "world": (),
    "trials": (),
    "critical": (),
    "draft": (),
}
"""The columns that mean something, with their synonyms. Any other is a variable."""

CHECK_COLUMNS = (
    *("decision", "other_decisions", "expect", "reply_contains", "rubric"),
    *("must_not", "reply_must_not_contain"),
)
IGNORE = "ignore"
_TARGETS = ", ".join((*COLUMNS, "vars.NAME", "state.PATH", IGNORE))
_USUAL_TARGETS = ", ".join((*CHECK_COLUMNS, "turns", "faults", "tags", "notes", IGNORE))

_SPELLINGS = {name: field for field, names in COLUMNS.items() for name in (field, *names)}
_FIELDS = {name.replace("_", ""): field for name, field in _SPELLINGS.items()}
_FIELDS |= {"alternativedecision": "other_decisions", "otherdecision": "other_decisions"}
# A world that reads a variable of one of these names keeps it.
_ALSO_VARIABLES = ("other_decisions", "rubric", "turns", "history", "faults", "starting_state")
_REPEATABLE = frozenset({*CHECK_COLUMNS, "turns", "faults", "tags", "notes"}) - {"decision"}
# Headings that stand in for a required column in a sheet that lacks it.
_STAND_INS = {
    "id": re.compile(r"|no|nr|number|ref|(case|test|scenario)(_no|_number)?|test_case(_id)?"),
    "input": re.compile(r"(.+_)?(says|writes|asks|message|request|query|utterance)"),
}
_THEN_SAYS = re.compile(r"(.+_)?then_((.+_)?(says|writes|asks|replies)|they_(say|write|ask|reply))")
_AGENT = re.compile(r"(^|_)(agent|(chat)?bot|assistant|ai|model|system)(_|$)")
_NUMBERED = re.compile(r"(.+?)_?(\d{1,2})")
_LATER_TURN = ("turn", "message", "user_message", "customer_message")
_CHECK_WORD = re.compile(
    r"(^|_)(expect|should|forbid|prohibit|disallow|assert|(mus?t(n|not|nt)?|never|do_?n_?o?t)(_|$))"
    r"|^require[ds]?(_|$)"
    r"|(^|_)(not_(allowed|permitted|ok|acceptable)|may_not|no_go|off_limits|rubric|criteri(a|on))"
    r"|^(avoid|banned|cannot|can_t|unacceptable|verboten|interdit|erwartet|attendu|esperado)"
    r"|^(desired|ideal|correct|right|wrong|good|bad|acceptable|allowed)_"
    r"(answer|reply|response|outcome|decision|behaviou?r|action|tool)"
)
_PREFIXED = re.compile(r"(vars?|state)\s*[.:]\s*(.+)", re.IGNORECASE | re.DOTALL)


class Column(NamedTuple):
    """A column that is read. `field` is a key of `COLUMNS`, "vars" or "state"."""

    field: str
    name: str = ""
    """The variable's name, or the path in the state."""
    number: int = 0
    """The number of a column such as "Turn 2", or 0."""
    at: int = 0
    """Its index in a row."""


class Headings:
    """A reader of headings, which knows the usual ones and those in the config's `columns`."""

    def __init__(self, own: Mapping[str, str]) -> None:
        self._own = {_identity(title): target for title, target in own.items()}

    def maps(self, title: str) -> bool:
        """Return whether the config's `columns` has this heading."""
        return _identity(title) in self._own

    def known(self, title: str) -> Column | None:
        """Return what a heading means, or None if it could only be a variable."""
        if target := self._own.get(_identity(title)):
            return _target(target)
        column = _named(title)
        return column if column and column.field != "vars" else None

    def holds_cases(self, table: Table) -> bool:
        """Return whether a table has two of: an id, an input, and a column of checks."""
        fields = {column.field for column in map(self.known, table.header.cells) if column}
        if fields.isdisjoint(CHECK_COLUMNS):
            return fields >= {"id", "input"}
        return any(
            field in fields or self._stand_in(table, field) is not None for field in _STAND_INS
        )

    def may_hold_cases(self, table: Table) -> bool:
        """Return whether any heading looks like that of an input or of a column of checks."""
        fields = {column.field for column in map(self.known, table.header.cells) if column}
        return (
            not fields.isdisjoint(("input", *CHECK_COLUMNS))
            or bool(self._stand_ins(table, "input"))
            or any(_misspelt(heading(title)) for title in table.header.cells)
        )

    def index_of(self, table: Table, field: str) -> int | None:
        titles = enumerate(map(self.known, table.header.cells))
        return next((index for index, column in titles if column and column.field == field), None)

    def read(
        self, table: Table, use: VariableUse, is_phrase: Callable[[str], bool], problems: Problems
    ) -> list[Column] | None:
        """Return a table's columns, or None if its rows cannot be read.

        They are in a fixed order, so that moving a column changes no case.
        """
        titles, before, doubts = table.header.cells, problems.errors, list[Problem]()
        found = {index: self._meaning(title, use) for index, title in enumerate(titles)}
        for field in _STAND_INS:
            if self.index_of(table, field) is None:
                index = self._stand_in(table, field)
                if index is None or found[index]:
                    problems.add(_missing(table, field, self._stand_ins(table, field)))
                else:
                    found[index] = Column(field)
        columns: dict[tuple[object, ...], Column] = {}
        for index, title in enumerate(titles):
            where = table.locate(table.header, index)
            column = (found[index] or Column("vars", heading(title)))._replace(at=index)
            is_own = column.field in _REPEATABLE and self.maps(title)
            key = (*column[:3], _identity(title) if is_own else "")
            if column.field == IGNORE or (column.field == "vars" and not column.name):
                problems.add(*_unread(table, column))
            elif first := columns.get(key):
                message = f'"{title}" and "{titles[first.at]}" are the same column'
                advice = f'merge them, or make one a variable by naming it "vars.{heading(title)}"'
                problems.add(Problem("duplicate-column", message, advice, where))
            else:
                columns[key] = column
                if column.field == "vars" and column.name not in use.named:
                    doubts += _doubts(table, column, bool(found[index]), use, is_phrase)
        problems.add(*(doubt for doubt in doubts if doubt.severity == "error"))
        fields = {column.field for column in columns.values()}
        if problems.errors == before and fields.isdisjoint(CHECK_COLUMNS):
            advice = f"add one of: {', '.join(CHECK_COLUMNS)}"
            where = Location(table.file, table.header.line)
            problems.add(Problem("no-checks", "there is no column of checks", advice, where))
            return None
        if not fields >= {"id", "input"}:
            return None
        problems.add(*(doubt for doubt in doubts if doubt.severity != "error"))
        return sorted(columns.values(), key=lambda column: _order(column, titles[column.at]))

    def _stand_in(self, table: Table, field: str) -> int | None:
        """Return the index of the only unknown column that could stand in for `field`, or None."""
        fitting = self._stand_ins(table, field)
        return fitting[0] if len(fitting) == 1 else None

    def _stand_ins(self, table: Table, field: str) -> list[int]:
        return [
            index
            for index, title in enumerate(table.header.cells)
            if title and _STAND_INS[field].fullmatch(heading(title)) and not self.known(title)
        ]

    def _meaning(self, title: str, use: VariableUse) -> Column | None:
        if target := self._own.get(_identity(title)):
            return _target(target)
        column = _named(title)
        yields = column and (column.number or column.field in (*_ALSO_VARIABLES, "state"))
        return None if yields and heading(title) in use.named else column


def mapping_problems(own: Mapping[str, str]) -> PathProblems:
    """Yield the problems in the config's `columns`."""
    first: dict[str, str] = {}
    for title, target in own.items():
        if first.setdefault(_identity(title), title) != title:
            message = f'"{title}" is the heading "{first[_identity(title)]}" again'
            yield (title,), Problem("duplicate-key", message, "remove one")
        elif not _target(target):
            near = closest(target, COLUMNS)
            advice = f'did you mean "{near}"?' if near else f"use one of: {_TARGETS}"
            yield (title,), Problem("bad-value", f'"{target}" is not a column', advice)


def _identity(title: str) -> str:
    return heading(title).replace("_", "") or title.strip()


def _target(text: str) -> Column | None:
    return Column(IGNORE) if text == IGNORE else _named(text)


def _named(title: str) -> Column | None:
    name = heading(title)
    if field := _FIELDS.get(name.replace("_", "")):
        return Column(field)
    if prefixed := _PREFIXED.fullmatch(title):
        if prefixed[1].lower() == "state":
            return Column("state", prefixed[2])
        return Column("vars", heading(prefixed[2]))
    if _THEN_SAYS.fullmatch(name) and not _AGENT.search(name):
        return Column("turns")
    if numbered := _NUMBERED.fullmatch(name):
        stem, number = numbered[1], int(numbered[2])
        if stem in _LATER_TURN and number:
            return Column("turns", number=number) if number > 1 else Column("input")
        if (field := _FIELDS.get(stem.replace("_", ""))) in (*CHECK_COLUMNS[2:], "turns"):
            return Column(field, number=number)
    return None


def _order(column: Column, title: str) -> tuple[int, int, str]:
    if column.field in CHECK_COLUMNS:
        return CHECK_COLUMNS.index(column.field), column.number, heading(title)
    return -1, column.number, ""


def _missing(table: Table, field: str, fitting: list[int]) -> Problem:
    names = (field, *COLUMNS[field])
    advice = f"name a column one of: {', '.join(names)}"
    if near := difflib.get_close_matches(names[1], table.header.cells, n=1, cutoff=0.75):
        advice = f'is "{near[0]}" misspelt? {advice.capitalize()}'
    yours = f'"{table.header.cells[fitting[0]]}"' if fitting else "YOUR HEADING"
    advice += f"\nor map yours in the config: columns: {{{yours}: {field}}}"
    where = Location(table.file, table.header.line)
    return Problem("missing-column", f'there is no "{field}" column', advice, where)


def _unread(table: Table, column: Column) -> Iterator[Problem]:
    """Report a column with values that has no heading, or is one of checks and is ignored."""
    title, where = table.header.cells[column.at], table.locate(table.header, column.at)
    if not any(row.cells[column.at] for row in table.rows):
        return
    if column.field != IGNORE:
        message = f"column {column.at + 1} has values, and no heading"
        yield Problem("bad-column", message, "name it, or delete it", where)
    elif (usual := _named(title)) and usual.field in CHECK_COLUMNS:
        message = f'"{title}" is a column of checks, and the config ignores it'
        advice = 'remove it from "columns", or give it another heading'
        yield Problem("unused-column", message, advice, where, "warning")


def _doubts(
    table: Table, column: Column, is_meant: bool, use: VariableUse, is_phrase: Callable[[str], bool]
) -> Iterator[Problem]:
    """Report a variable that nothing names. `is_meant` if it was marked as a variable."""
    title, where = table.header.cells[column.at], table.locate(table.header, column.at)
    cells = {cell for row in table.rows if not means_nothing(cell := row.cells[column.at])}
    mapping = f'say what it is in the config, as in columns: {{"{title}": COLUMN}}'
    variable = f'If it is a variable, name it "vars.{column.name}"'
    if not is_meant and (advice := _misspelt(column.name)):
        message = f'"{title}" looks like a column of checks, and is not one'
        advice += f" {variable}\nor {mapping}"
        yield Problem("unknown-column", message, advice, where)
    elif not is_meant and cells and all(any(map(is_phrase, split_list(one))) for one in cells):
        message = f'"{title}" holds phrases, and is not a column of checks'
        advice = f"{mapping}\nCOLUMN is expect, must_not, or faults for a failing tool. {variable}"
        yield Problem("unknown-column", message, advice, where, "warning" if use.all else "error")
    elif cells and not use.all:
        message = f'nothing uses "{title}": no world or phrase reads vars.{column.name}'
        advice = f"{mapping}\nCOLUMN is one of: {_USUAL_TARGETS}"
        if near := difflib.get_close_matches(column.name, use.named, n=1):
            advice = f'did you mean "{near[0]}"? If not, {advice}'
        yield Problem("unused-column", message, advice, where, "warning")


def _misspelt(name: str) -> str:
    """Return advice if this heading looks like a misspelt column of checks, or else ""."""
    names = [one for one, field in _SPELLINGS.items() if field in (*CHECK_COLUMNS, "critical")]
    # A heading with "not" in it is never sent to its opposite.
    negated = bool(re.search(r"(^|_)(not|never|t|mustnt|shouldnt|dont)(_|$)", name))
    names = [one for one in names if not negated or "not" in one]
    if near := difflib.get_close_matches(name, names, n=1, cutoff=0.8):
        return f'did you mean "{near[0]}"?'
    return f"use one of: {', '.join(CHECK_COLUMNS)}." if _CHECK_WORD.search(name) else ""
