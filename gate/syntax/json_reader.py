"""JSON with positions. The standard parser reads it, and a position is found when asked for."""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from gate.errors import InputError, Location, Problem
from gate.syntax import limits
from gate.syntax.located import Document, Position, Steps, duplicate_key
from gate.syntax.trees import Step

_SPACE = re.compile(r"[ \t\n\r]*")
_GAP = re.compile(r"[ \t\n\r,:]*")
_WORD = re.compile(r"[-+.\w]+")
_SKIP = json.JSONDecoder().raw_decode
_STRING = r'"(?:[^"\\]|\\.)*+"'


def read_json(text: str, file: str) -> list[Document]:
    """Return each value in `text`: one for JSON, and one per line for JSON Lines."""
    return list(_JsonReader(text, file).documents())


class _JsonReader:
    def __init__(self, text: str, file: str) -> None:
        self._text, self._file = text, file
        self._items: dict[int, dict[Step, tuple[int, int]]] = {}
        self._repeats = False
        self._values = 0
        # An export of traces may be larger than a gate's own files, and hold more in proportion.
        self._most_values = limits.VALUES * math.ceil(len(text) / limits.FILE_BYTES)

    def documents(self) -> Iterator[Document]:
        decoder = json.JSONDecoder(
            object_pairs_hook=self._mapping, parse_constant=_finite, parse_float=_finite
        )
        end = 0
        while (start := self._after(_SPACE, end)) < len(self._text):
            self._repeats = False
            try:
                data, end = decoder.raw_decode(self._text, start)
            except RecursionError:
                raise limits.too_deep(self._at(start)) from None
            except ValueError as error:
                raise InputError(self._syntax_problem(error, start)) from None
            self._require_within_limits(data, start)
            self._require_whole_characters(data, start, end)
            yield self._document(data, start)

    def _require_within_limits(self, data: Any, start: int) -> None:
        level = [data] if isinstance(data, (dict, list)) else []
        self._values += 1
        for _ in range(limits.DEPTH):
            if max(map(len, level), default=0) > limits.ITEMS:
                raise limits.too_many_items(self._at(start))
            self._values += sum(map(len, level))
            if self._values > self._most_values:
                raise limits.too_many_values(self._at(start))
            level = [
                item
                for value in level
                for item in (value.values() if isinstance(value, dict) else value)
                if isinstance(item, (dict, list))
            ]
            if not level:
                return
        raise limits.too_deep(self._at(start))

    def _mapping(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            self._repeats = True
        return mapping

    def _syntax_problem(self, error: ValueError, start: int) -> Problem:
        if not isinstance(error, json.JSONDecodeError):
            odd = re.compile(rf"{_STRING}|(NaN|Infinity|[eE]\+?[0-9]{{3}}|[0-9]{{309}})")
            at = next((m.start() for m in odd.finditer(self._text, start) if m[1]), start)
            message = "a number is not finite, or is too long"
            return Problem("syntax", message, "put it in quotes, or write null", self._at(at))
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        message = f"this is not valid JSON: {cause[0].lower()}{cause[1:]}"
        advice = "check the commas, quotes and brackets here; JSON has no comments and no comma "
        return Problem("syntax", message, advice + "after the last item", self._at(error.pos))

    def _require_whole_characters(self, data: Any, start: int, end: int) -> None:
        """Refuse half of a surrogate pair, which is legal JSON but cannot be written as UTF-8."""
        if escape := re.compile(r"\\u[dD][89a-fA-F]").search(self._text, start, end):
            try:
                json.dumps(data, ensure_ascii=False).encode()
            except UnicodeEncodeError:
                message, where = "an escape holds half a character", self._at(escape.start())
                raise InputError(Problem("syntax", message, "remove it", where)) from None

    def _document(self, data: Any, start: int) -> Document:
        def find(path: Steps) -> Position:
            place = value = start
            for step in path:
                if value not in self._items:
                    self._items[value] = {key: (at, to) for key, at, to in self._scan(value)}
                if step not in self._items[value]:
                    break
                place, value = self._items[value][step]
            word = _WORD.match(self._text, value)
            return Position(self._at(place), word[0] if word else None)

        return Document(data, find, list(self._duplicates(start, 0)) if self._repeats else ())

    def _scan(self, start: int) -> Iterator[tuple[Step, int, int]]:
        """Yield each key or index in the value at `start`, with its offset and its value's."""
        text, index = self._text, 0
        if text[start] not in "[{":
            return
        place = self._after(_GAP, start + 1)
        while text[place] not in "]}":
            key, end = _SKIP(text, place) if text[start] == "{" else (index, place)
            value = self._after(_GAP, end)
            yield key, place, value
            place, index = self._after(_GAP, _SKIP(text, value)[1]), index + 1

    def _duplicates(self, start: int, depth: int) -> Iterator[Problem]:
        if depth > limits.DEPTH:
            raise limits.too_deep(self._at(start))
        seen: dict[Step, int] = {}
        for key, place, value in self._scan(start):
            if seen.setdefault(key, place) != place:
                yield duplicate_key(str(key), self._at(seen[key]).line, self._at(place))
            yield from self._duplicates(value, depth + 1)

    def _after(self, pattern: re.Pattern[str], offset: int) -> int:
        found = pattern.match(self._text, offset)
        return found.end() if found else offset

    @cached_property
    def _lines(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self._text))]

    def _at(self, offset: int) -> Location:
        line = bisect_right(self._lines, offset)
        return Location(self._file, line, offset - self._lines[line - 1] + 1)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number
