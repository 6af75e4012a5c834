"""What every wire format offers, and the one shape that its answers are read into.

A conversation is a list of items in the provider's own format. Its turns go back as they came,
signatures and unknown fields included; only blank call ids and the encoding of arguments change.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn, Protocol

from gate.records.protocols import ToolResult, ToolSpec

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    args: Any
    """A mapping, or else whatever the model wrote, for the world to reject."""


@dataclass(slots=True)
class Turn:
    """One answer of a model."""

    items: list[Json]
    """What to add to the conversation."""
    text: str = ""
    aside: str = ""
    """What was said to the user ahead of `text`, where the format tells the two apart."""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)
    stop: Literal["done", "paused", "refused", "capped", "filtered"] = "done"
    used: Json = field(default_factory=dict)
    """Fields of `Usage`. Empty if the server counted nothing."""


class Garbled(Exception):
    """The provider's answer is not in the format that was asked for."""


class Wire(Protocol):
    """A module that speaks one API."""

    PATH: str
    HOME: str
    CAP: str
    """The name of the output cap."""

    def request(
        self, system: str, items: list[Json], tools: Sequence[ToolSpec], schema: Json | None
    ) -> Json:
        """The body, but for the model and the user's params."""

    def read(self, body: Json, position: int) -> Turn:
        """Read an answer. Ids made up for its calls differ with `position` in the conversation."""

    def results(self, answered: list[tuple[Call, ToolResult]]) -> list[Json]:
        """The items that answer all the calls of one turn."""


def repaired_call(holder: Json, given_id: Any, position: int, index: int) -> Call:
    """Read the call in `holder`, whose `arguments` are left as the string that servers expect."""
    name, written = holder.get("name"), holder.get("arguments")
    if not isinstance(name, str):
        raise Garbled("a tool call has no name")
    if not isinstance(written, str):
        written = "" if written is None else json.dumps(written)
    holder["arguments"] = written = written if written.strip() else "{}"
    try:
        args = json.loads(written, parse_constant=_refuse)
    except (ValueError, RecursionError):
        args = written
    return Call(given_id or made_up_id(position, index), name, args)


def made_up_id(position: int, index: int) -> str:
    # Mistral accepts only nine letters and digits.
    return f"c{position:04}n{index:03}"


def result_text(result: ToolResult) -> str:
    value = result.value if result.error is None else {"error": result.error}
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def joined(blocks: list[Json], kind: str, key: str = "text") -> str:
    """The text of all the blocks of one type."""
    return "".join(block.get(key) or "" for block in blocks if block.get("type") == kind)


def openai_usage(usage: Json | None, read: str, written: str) -> Json:
    """Both of OpenAI's APIs count alike, under different names for input and output."""
    if not usage or usage.get(f"{read}_tokens") is None:
        return {}
    inputs = usage.get(f"{read}_tokens_details") or {}
    outputs = usage.get(f"{written}_tokens_details") or {}
    input_tokens, output_tokens = usage[f"{read}_tokens"], usage.get(f"{written}_tokens") or 0
    # Gemini and xAI bill reasoning as output, yet count it only in the total.
    unlisted = max(0, (usage.get("total_tokens") or 0) - input_tokens - output_tokens)
    return {
        "input_tokens": input_tokens,
        "output_tokens": output_tokens + unlisted,
        "cached_tokens": inputs.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0,
        "cache_write_tokens": inputs.get("cache_write_tokens") or 0,
        "reasoning_tokens": outputs.get("reasoning_tokens") or unlisted,
        # OpenRouter states what it charged.
        "cost": usage.get("cost") if isinstance(usage.get("cost"), int | float) else None,
    }


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
