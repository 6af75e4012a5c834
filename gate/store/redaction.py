"""Replacing the values of secret variables with their names, in any text or record."""

import itertools
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from gate.process.environment import granted, reserved_secrets
from gate.records.base import Record
from gate.records.config import Config

R = TypeVar("R", bound=Record)

_SHORTEST_SECRET = 8
_SHORTEST_PIECE = 16
_SHORTEST_PIECE_AT_A_CUT = 4
_CUT_MARKS = ("…", "...")
# Any piece that is long enough holds one whole block, so only blocks need to be searched for.
_BLOCK = _SHORTEST_PIECE // 2
# Stored keys that hold the gate's own words and hashes, which a secret can match only by accident.
_NOT_FREE_TEXT = frozenset(
    {"outcome", "role", "kind", "ending", "op", "case", "side", "id", "key", "verdict", "status"}
    | {"set", "command", "change", "what", "source"}
)


def rewritten(record: R, change: Callable[[str], str]) -> R:
    """Return `record` with `change` applied to all its free text."""

    def visit(value: Any) -> Any:
        if isinstance(value, str):
            return change(value)
        if isinstance(value, Record):
            return rewritten(value, change)
        if isinstance(value, dict):
            return {visit(key): visit(item) for key, item in value.items()}
        if isinstance(value, tuple):
            return tuple(map(visit, value))
        return [visit(item) for item in value] if isinstance(value, list) else value

    fields = {name: visit(value) for name, value in record if name not in _NOT_FREE_TEXT}
    return record.model_copy(update=fields)


class Redactor:
    """Redacts the gate's own secrets, and any that are added.

    Text may have been cut before it gets here, so pieces of a secret are redacted too: any 16
    characters of it, and as few as 4 of its start or end where an ellipsis marks the cut.
    """

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        """The variable of each value."""
        self._blocks: set[str] = set()
        self._ends: set[str] = set()
        self._configs: dict[int, Config] = {}
        self.add(reserved_secrets())

    def add(self, variables: Mapping[str, str]) -> None:
        """Redact these values too: whole, line by line, and as they are written in JSON."""
        self._names = self._names | {
            form: name
            for name, value in variables.items()
            for part in map(str.strip, (value, *value.splitlines()))
            if len(part) >= _SHORTEST_SECRET
            for form in (part, _escaped(part))
        }
        self._blocks = {_escaped(part) for each in self._names for _, part in _blocks_of(each)}
        self._ends = {_escaped(part) for each in self._names for _, part in _ends_of(each)}

    def add_variables_of(self, config: Config) -> None:
        """Redact the value of every variable that `config` names."""
        if id(config) not in self._configs:
            self._configs[id(config)] = config
            models = (config.judge, config.user)
            keys = [name for model in models if model for name in model.required_variables]
            self.add(
                granted(
                    [
                        *config.agent.variables,
                        *config.agent.proxy_keys,
                        *keys,
                        *config.export.variables,
                    ]
                )
            )

    def finds_secret(self, json_text: str) -> bool:
        """Return whether the text may hold a secret. This is much quicker than redacting it."""
        return any(block in json_text for block in self._blocks) or (
            any(end in json_text for end in self._ends) and _has_cut(json_text)
        )

    def redact_record(self, record: R) -> R:
        if self._names and self.finds_secret(record.model_dump_json()):
            return rewritten(record, self.redact)
        return record

    def redact(self, text: str) -> str:
        found = [
            (start, end, name)
            for value, name in self._names.items()
            for start, end in _pieces(value, text)
        ]
        parts, done = [], 0
        for start, end, name in sorted(found, key=lambda piece: (piece[0], -piece[1])):
            if start >= done:
                parts += [text[done:start], f"[{name}]"]
            done = max(done, end)
        return "".join([*parts, text[done:]])


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _has_cut(text: str) -> bool:
    return any(mark in text for mark in _CUT_MARKS)


def _blocks_of(secret: str) -> list[tuple[int, str]]:
    return [(at, secret[at : at + _BLOCK]) for at in range(0, len(secret) - _BLOCK + 1, _BLOCK)]


def _ends_of(secret: str) -> list[tuple[int, str]]:
    length = _SHORTEST_PIECE_AT_A_CUT
    return [(0, secret[:length]), (len(secret) - length, secret[-length:])]


def _pieces(secret: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each piece of `secret` that must be redacted from `text`."""
    for offset, part in [(0, secret), *_blocks_of(secret), *_ends_of(secret)]:
        at = text.find(part)
        while at >= 0:
            before = _common_length(text[max(0, at - offset) : at][::-1], secret[:offset][::-1])
            after = _common_length(text[at : at + len(secret) - offset], secret[offset:])
            start, end = at - before, at + after
            if (
                end - start >= min(_SHORTEST_PIECE, len(secret))
                or (before == offset and text.startswith(_CUT_MARKS, end))
                or (offset + after == len(secret) and text.endswith(_CUT_MARKS, 0, start))
            ):
                yield start, end
                at = end - 1
            at = text.find(part, at + 1)


def _common_length(one: str, other: str) -> int:
    """Return the length of the longest prefix that two texts share."""
    pairs = zip(one, other, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
