"""YAML to JSON data with positions, built straight from libyaml's events.

PyYAML's own composer recurses in C, and its constructor follows YAML 1.1, where `no` is false.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from gate.errors import InputError, Location, Problem
from gate.syntax import limits
from gate.syntax.located import Document, Position, Steps, duplicate_key
from gate.syntax.scalars import scalar

_Parser: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", f"{_TAG}str")
_PLAIN_TAGS = tuple(_TAG + name for name in ("int", "float", "bool", "null", "map", "seq"))
# Keys whose values are labels, where 1.10 is not 1.1. Under any other key, 12.50 is an amount.
_LABEL = re.compile(r"(^|[_-])(version|release|section|code|sku)$|_id$|^\$contains$", re.I)
_QUOTE = "put the text in quotes"
_ADVICE = {
    "mapping values are not allowed": f'if the text holds ": ", {_QUOTE}; else fix the indentation',
    "cannot start any token": f"indent with spaces, never tabs; if text starts here, {_QUOTE}",
    "tab character": "indent with spaces, never tabs",
    "escape": "write a backslash twice, or use single quotes",
    "end of stream": "close the quote or bracket",
    "expected ','": f"close the bracket; if text holds brackets or commas, {_QUOTE}",
    "expected ':'": 'write "key: value", with a space after the colon',
}


def read_yaml(text: str, file: str) -> list[Document]:
    """Return each document in `text` that is not empty."""
    try:
        _require_few_values(text, file)
        return [doc for doc in _YamlReader(text, file).documents() if doc.data is not None]
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and may get there first.
            raise limits.too_deep(Location(file)) from None
        raise InputError(_paste_problem(text, file) or _syntax_problem(error, file)) from None
    except (yaml.YAMLError, UnicodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        where = Location(file, text.count("\n", 0, found.start()) + 1 if found else None)
        advice = "remove it, or write it as an escape inside double quotes"
        raise InputError(
            Problem("syntax", "this line holds a control character", advice, where)
        ) from None


def _require_few_values(text: str, file: str) -> None:
    """Refuse too many values before any is built, since counting them is several times quicker."""
    # Every value comes with one of these characters, so an ordinary file needs no count.
    if sum(map(text.count, ",:-?[{")) < limits.ITEMS:
        return
    values = items = 0.0
    weight = 0.0  # Of one event in the open list or mapping. A key and its value count as one.
    outer: list[tuple[float, float]] = []
    for event in iter(_Parser(text).get_event, None):
        kind = type(event)
        if kind is yaml.SequenceEndEvent or kind is yaml.MappingEndEvent:
            items, weight = outer.pop()
            continue
        items += weight
        values += weight or kind is yaml.DocumentStartEvent
        if items > limits.ITEMS or values > limits.VALUES:
            refusal = limits.too_many_items if items > limits.ITEMS else limits.too_many_values
            raise refusal(Location(file, event.start_mark.line + 1))
        if kind is yaml.SequenceStartEvent or kind is yaml.MappingStartEvent:
            outer.append((items, weight))
            items, weight = 0, 1 if kind is yaml.SequenceStartEvent else 0.5
            if len(outer) > limits.DEPTH:
                raise limits.too_deep(Location(file, event.start_mark.line + 1))


def _paste_problem(text: str, file: str) -> Problem | None:
    """Return a problem for a code fence or a no-break space, which pasting often leaves behind.

    libyaml's own error for these points at something else.
    """
    if not (found := re.search(r"^ *(- +)?(-|[\w$]+:?)?\xa0|^```", text, re.MULTILINE)):
        return None
    where = Location(file, text.count("\n", 0, found.start()) + 1)
    if found[0] == "```":
        return Problem("syntax", "a Markdown fence is not YAML", "delete the ``` lines", where)
    return Problem("syntax", "this line has a no-break space", "type a plain space there", where)


def _syntax_problem(error: yaml.MarkedYAMLError, file: str) -> Problem:
    mark, opened = error.problem_mark, error.context_mark
    message = f"this is not valid YAML: {error.problem}"
    if opened and mark and opened.line != mark.line:
        message += f" ({error.context} from line {opened.line + 1})"
    advice = next((advice for sign, advice in _ADVICE.items() if sign in message), None)
    where = Location(file, mark.line + 1, mark.column + 1) if mark else Location(file)
    return Problem("syntax", message, advice or "check the indentation and the quotes here", where)


class _YamlReader:
    def __init__(self, text: str, file: str) -> None:
        self._file = file
        self._next = _Parser(text).get_event
        self._inline_hashes = _inline_hashes(text)
        self._marks: dict[int, Any] = {}  # By the id of a list or mapping: where its items start.
        self._spellings: dict[tuple[int, str | int], str] = {}
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # The value, its size, its depth.
        self._problems: list[Problem] = []
        self._size = 0  # Values so far, with aliases written out and long text counted by size.
        self._aliased = 0
        self._deepest = 0

    def documents(self) -> Iterator[Document]:
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self._problems, self._anchors = [], {}
                first = self._next()
                yield self._document(self._value(first, 0), first.start_mark)

    def _document(self, data: Any, start: Any) -> Document:
        def find(path: Steps) -> Position:
            value, mark, spelling = data, start, None
            for step in path:
                try:
                    mark = self._marks[id(value)][step]
                    value, spelling = value[step], self._spellings.get((id(value), step))
                except (LookupError, TypeError):
                    break
            return Position(self._at(mark), spelling)

        return Document(data, find, self._problems)

    def _at(self, mark: Any) -> Location:
        return Location(self._file, mark.line + 1, mark.column + 1)

    def _error(self, event: Any, message: str, advice: str) -> InputError:
        return InputError(Problem("syntax", message, advice, self._at(event.start_mark)))

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.tag and event.tag not in _TEXT_TAGS + _PLAIN_TAGS:
            raise self._error(event, f'the YAML tag "{event.tag}" is not supported', _QUOTE)
        if event.anchor:
            size, deepest, self._deepest = self._size, self._deepest, depth
        self._size += 1
        if kind is yaml.ScalarEvent:
            value = self._scalar(event)
        else:
            self._check_depth(depth + 1, event)
            value = (self._mapping if kind is yaml.MappingStartEvent else self._list)(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size, self._deepest - depth
            self._deepest = max(deepest, self._deepest)
        return value

    def _check_depth(self, depth: int, event: Any) -> None:
        if depth > self._deepest:
            self._deepest = depth
            if depth > limits.DEPTH:
                raise limits.too_deep(self._at(event.start_mark))

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            message = f'"*{event.anchor}" is an alias, but no anchor of that name ends before it'
            raise self._error(event, message, f"define it earlier, or {_QUOTE}")
        value, size, height = self._anchors[event.anchor]
        self._check_depth(depth + height, event)
        self._size += size
        self._aliased += size
        if self._aliased > limits.ALIASED_VALUES:
            limit, where = f"{limits.ALIASED_VALUES:,} values", self._at(event.start_mark)
            raise limits.too_much("the size of the expanded aliases", limit, "share a world", where)
        return value

    def _scalar(self, event: Any) -> Any:
        text = event.value
        self._size += len(text) // 64
        if event.tag in _TEXT_TAGS or (event.style and not event.tag):
            return text
        if (
            self._inline_hashes
            and (event.end_mark.line, event.end_mark.column) in self._inline_hashes
            and text
        ):
            message = f'the text ends at "{text[-40:]}", because " #" starts a comment'
            self._warn("cut-text", message, f'{_QUOTE}, or start a comment with "# "', event)
        return None if text in _NULLS else scalar(text)

    def _warn(self, code: str, message: str, advice: str, event: Any) -> None:
        self._problems.append(Problem(code, message, advice, self._at(event.start_mark), "warning"))

    def _list(self, depth: int) -> list[Any]:
        items: list[Any] = []
        marks = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            marks.append(event.start_mark)
            items.append(value := self._value(event, depth))
            if isinstance(value, (int, float)):
                self._keep_spelling(items, len(items) - 1, value, event)
        self._marks[id(items)] = marks
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        marks: dict[str, Any] = {}
        merges = []
        while type(start := self._next()) is not yaml.MappingEndEvent:
            if type(start) is not yaml.ScalarEvent:
                advice = f'if this is text, such as "{{{{ name }}}}", {_QUOTE}'
                raise self._error(start, "a key must be plain text", advice)
            key, event = start.value, self._next()
            self._size += len(key) // 64
            value = self._value(event, depth)
            if key == "<<" and not start.style:
                merges += [(start, one) for one in (value if isinstance(value, list) else [value])]
            elif key in mapping:
                where = self._at(start.start_mark)
                self._problems.append(duplicate_key(key, marks[key].line + 1, where))
            else:
                mapping[key], marks[key] = value, start.start_mark
                if isinstance(value, (int, float)):
                    self._keep_spelling(mapping, key, value, event)
        for start, other in merges:
            if not isinstance(other, dict):
                raise self._error(start, '"<<" merges only mappings', "give it a mapping's alias")
            for key in [key for key in other if key not in mapping]:
                mapping[key], marks[key] = other[key], self._marks[id(other)][key]
        self._marks[id(mapping)] = marks
        return mapping

    def _keep_spelling(self, container: Any, step: str | int, value: float, event: Any) -> None:
        if type(event) is yaml.ScalarEvent and (written := event.value) != str(value):
            self._spellings[id(container), step] = written
            if isinstance(value, float) and _LABEL.search(str(step)):
                message = f"{written} is read as the number {value}"
                self._warn("number-or-text", message, f"if it is text, {_QUOTE}", event)


def _inline_hashes(text: str) -> set[tuple[int, int]]:
    """Return the line and column of each " #" that has no space after it, as in "Order #12"."""
    if " #" not in text:
        return set()
    return {
        (number, found.start())
        for number, line in enumerate(re.split("[\n\x85\u2028\u2029]", text))
        if " #" in line and (found := re.search(r" #[^\s#]", line))
    }
