"""The cells of a sheet of cases that hold more than one value."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from gate.errors import InputError, Problem, closest
from gate.suite.phrases import phrase_key
from gate.syntax.lazy_patterns import lazy_pattern
from gate.syntax.lists import means_nothing, split_lines, split_list
from gate.syntax.normalising import plain
from gate.syntax.scalars import cell_value
from gate.syntax.tables import Row, Table, heading

PhraseTest = Callable[[str], bool]

_MOST_PARTS = 8
_FORMULA_ERROR = lazy_pattern(r"#(REF!|DIV/0!|VALUE!|NUM!|NULL!|SPILL!|NAME\?|N/A)")
_LOCAL_FORMAT = lazy_pattern(
    r"(?!0\d)-?[$€£]?\d{1,9}([,.'\s]\d{3}){0,4}([,.．]\d{1,9})?(\s?[$€£%])?"
    r"|\d{1,4}[/.]\d\d?[/.]\d{4}|\d{4}/\d\d?/\d\d?|\d\d?/\d\d?/\d\d"
    r"|(\d\d?[ -][A-Z][a-z]{2,8}|[A-Z][a-z]{2,8} \d\d?,)[ -]\d{4}"
)
_CODE_LIKE = lazy_pattern(r"\d+[eE]\d+|\d+\.(\d*[1-9])?0")
_CODE_COLUMN = lazy_pattern(r"(^|_)(version|release|section|code|sku|id)$")
_DATE_COLUMN = lazy_pattern(r"(^|_)(date|day|due|deadline|since|until|on|at)(_|$)")
_DATE_SERIAL = lazy_pattern(r"[345]\d{4}(\.\d+)?")
_ALTERNATIVES = lazy_pattern(r",? +or +| *[/|;,\n] *", re.IGNORECASE)
_SPEAKER = lazy_pattern(r"(\w+): *(.*)", re.DOTALL)
_ROLES = {
    **dict.fromkeys(("user", "customer", "client", "human"), "user"),
    **dict.fromkeys(("agent", "assistant", "bot", "ai"), "assistant"),
}
_FAULT = lazy_pattern(
    r"(?P<tool>.+?)(?: (?:fails|is down|is unavailable|(?P<slow>times out)))?"
    r"(?: (?P<times>once|twice))?(?:: +(?P<error>.+))?",
    re.IGNORECASE | re.DOTALL,
)
_SETTING = lazy_pattern(r"([^\s=:][^=:]*?) *[=:] *(.+)")
_TIMEOUT_SECONDS = 30


def is_blank(cell: str) -> bool:
    """Return whether a cell that would hold a list says that there is none."""
    return means_nothing(cell) or phrase_key(cell) in ("none", "nothing")


def phrases(cell: str, is_phrase: PhraseTest) -> list[str]:
    """Return the items of a cell, rejoining any defined phrase that was split at its commas."""
    items, found, start = split_list(cell), [], 0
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
    return [item for item in found if not is_blank(item) or is_phrase(item)]


def alternatives(cell: str) -> list[str]:
    """Return the decisions in a cell such as "refund or credit"."""
    return [part for part in _ALTERNATIVES.split(cell) if part]


def spelt_as(word: Any, names: Collection[Any]) -> Any:
    """Return the one of `names` that differs from `word` only in case and spacing, or `word`."""
    if not isinstance(word, str) or word in names:
        return word
    key = heading(plain(word))
    same = [name for name in names if isinstance(name, str) and heading(plain(name)) == key]
    return same[0] if len(same) == 1 and key else word


def history(cell: str) -> list[dict[str, str]]:
    """Return the messages of a cell whose lines start with "User:" or "Agent:"."""
    messages: list[dict[str, str]] = []
    for line in split_lines(cell):
        spoken = _SPEAKER.fullmatch(line)
        if spoken and spoken[1].lower() in _ROLES:
            messages.append({"role": _ROLES[spoken[1].lower()], "content": spoken[2]})
        elif messages and not spoken:
            messages[-1]["content"] += f"\n{line}"
        else:
            advice = 'start each message with "User:" or "Agent:". If the column is a variable, '
            advice += 'name it "vars.history"'
            raise InputError(Problem("bad-cell", f'who says "{line[:40]}"?', advice))
    return messages


def faults(cell: str, tools: Collection[str]) -> Iterator[dict[str, Any]]:
    """Yield the faults of a cell such as "refund fails once: Try later"."""
    for item in split_lines(cell) if ": " in cell else split_list(cell):
        found = _FAULT.fullmatch(item if ": " in item else item.rstrip(".") or item)
        assert found
        fault: dict[str, Any] = {"tool": spelt_as(found["tool"], tools)}
        if found["times"]:
            fault["nth"] = 1 if found["times"].lower() == "once" else [1, 2]
        if found["slow"]:
            yield fault | {"timeout": _TIMEOUT_SECONDS}
        else:
            yield fault | {"error": found["error"] or "The service is unavailable."}


def settings(cell: str) -> Iterator[tuple[str, Any]]:
    """Yield each path and value of a cell such as "rides.R-1.status = cancelled"."""
    for item in split_lines(re.sub(r"; *(?=[^\s=:;]+ *[=:])", "\n", cell)):
        found = _SETTING.fullmatch(item.rstrip(";"))
        if not found or re.search(r", *[^\s=]+ *(=|: )|^[{\[]", found[2]) or "{" in found[1]:
            advice = "write one on each line, such as orders.A-1.status = lost"
            raise InputError(
                Problem("bad-cell", f'"{item[:40]}" is not one path and value', advice)
            )
        is_quoted = re.fullmatch(r'["“].*["”]', found[2])
        yield found[1], found[2][1:-1] if is_quoted else cell_value(found[2])


def path_doubts(path: Sequence[str], value: Any, state: Any) -> Iterator[Problem]:
    """Report a setting that does not fit the world's `state`, since no tool would see it."""
    for depth, key in enumerate(path):
        if not isinstance(state, dict):
            if state is not None:
                message = f'"{".".join(path[:depth])}" is not a mapping, so it has no "{key}"'
                yield Problem("bad-cell", message, "write this case in YAML")
            return
        # An id that the world lacks is a new record, whose keys should be those of the others.
        records = [one for one in state.values() if isinstance(one, dict)]
        if key not in state and depth and depth < len(path) - 1 and records:
            state = records[0]
        elif key not in state:
            if (near := closest(key, state)) or not depth:
                advice = f'did you mean "{near}"?' if near else "give it a value in the world"
                message = f'the world\'s state has no "{".".join(path[: depth + 1])}"'
                yield Problem("unknown-state", message, advice, severity="warning")
            return
        else:
            state = state[key]
    if isinstance(value, str) and isinstance(state, int | float):
        wanted = "true or false" if isinstance(state, bool) else "a number"
        message = f'"{value}" is read as text, and the world has {wanted} there'
        yield Problem("number-or-text", message, f"write {wanted}", severity="warning")


def value_problems(table: Table, rows: list[Row], index: int, is_data: bool) -> Iterator[Problem]:
    """Report a column's formula errors and, if it `is_data`, its first doubtful value."""
    reported = {problem.location for problem in table.problems}
    for row in rows:
        cell = row.cells[index]
        if _FORMULA_ERROR.fullmatch(cell) and table.locate(row, index) not in reported:
            message, advice = f"this cell holds the error {cell}", "fix the formula, and save"
            yield Problem("formula", message, advice, table.locate(row, index))
    if is_data:
        yield from islice(_value_doubts(table, rows, index), 1)


def _value_doubts(table: Table, rows: list[Row], index: int) -> Iterator[Problem]:
    """Yield a warning for each cell that may be text for a number or date, or the reverse."""
    name = heading(table.header.cells[index])
    values = [(row, table.value(row, index)) for row in rows if row.cells[index]]
    is_numeric = 2 * sum(type(value) in (int, float) for _, value in values) > len(values)
    is_code, is_date = _CODE_COLUMN.search(name), _DATE_COLUMN.search(name)
    for row, value in values:
        cell, advice = row.cells[index], "write a number like 1234.5, and a date like 2025-04-15"
        if (row.line, index + 1) in table.stored or cell.startswith("#"):
            continue
        if isinstance(value, str):
            if not (_LOCAL_FORMAT.fullmatch(cell) or (is_numeric and not is_code)):
                continue
            message = f'"{cell[:40]}" is read as text, like any others of its form in this column'
            if cell.isdigit():
                advice = "if the column holds codes, use a workbook, and format all of it as text"
        elif is_date and _DATE_SERIAL.fullmatch(cell):
            message = f"{cell} is read as a number, and may be a date that lost its format"
        elif _CODE_LIKE.fullmatch(cell) and str(value) != cell and (is_code or "." not in cell):
            advice = "if it is text, use a workbook, and format the cell as text"
            message = f"{cell} is read as the number {value}"
        else:
            continue
        yield Problem("number-or-text", message, advice, table.locate(row, index), "warning")
