"""Replacing the values of secret variables with their names, in any text or record."""

import itertools
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from gate.process.environment import granted, reserved_secrets
from gate.records.base import Record
from gate.records.config import Config

R = TypeVar("R", bound=Record)

_SHORTEST_SECRET = 8
_PREFIX_LENGTH = 16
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
        return [visit(item) for item in value] if isinstance(value, list | tuple) else value

    fields = {name: visit(value) for name, value in record if name not in _NOT_FREE_TEXT}
    return record.model_copy(update=fields)


class Redactor:
    """Redacts the gate's own secrets, and any that are added.

    A secret that was cut short is still recognised by its first characters.
    """

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        """The variable of each value, longest value first."""
        self._prefixes: list[str] = []
        self._configs: dict[int, Config] = {}
        self.add(reserved_secrets())

    def add(self, variables: Mapping[str, str]) -> None:
        """Redact these values too, and each line of one that has several."""
        parts = self._names | {
            part.strip(): name
            for name, value in variables.items()
            for part in (value, *value.splitlines())
            if len(part.strip()) >= _SHORTEST_SECRET
        }
        self._names = dict(sorted(parts.items(), key=lambda item: -len(item[0])))
        self._prefixes = [
            json.dumps(part[:_PREFIX_LENGTH], ensure_ascii=False)[1:-1] for part in parts
        ]

    def add_variables_of(self, config: Config) -> None:
        """Redact the value of every variable that `config` names."""
        if id(config) not in self._configs:
            self._configs[id(config)] = config
            models = (config.judge, config.user)
            keys = [model.api_key_env for model in models if model and model.api_key_env]
            self.add(granted([*config.agent.variables, *keys, *config.export.variables]))

    def finds_secret(self, json_text: str) -> bool:
        """Return whether the text may hold a secret. This is much quicker than redacting it."""
        return any(prefix in json_text for prefix in self._prefixes)

    def redact_record(self, record: R) -> R:
        if self._names and self.finds_secret(record.model_dump_json()):
            return rewritten(record, self.redact)
        return record

    def redact(self, text: str) -> str:
        for value, name in self._names.items():
            text = text.replace(value, f"[{name}]")
        for value, name in self._names.items():
            head, *tails = text.split(value[:_PREFIX_LENGTH])
            rest = value[_PREFIX_LENGTH:]
            cut = (tail[_common_length(tail, rest) :] for tail in tails)
            text = f"[{name}]".join([head, *cut])
        return text


def _common_length(one: str, other: str) -> int:
    """Return the length of the longest prefix that two texts share."""
    pairs = zip(one, other, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
