"""The interface of a wire format, and the `Turn` that every format's answers are parsed into.

A conversation is a list of items in the provider's own format. The model's turns are sent back
unchanged, with their signatures and unknown fields. Only blank call ids and the encoding of
arguments are repaired.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NoReturn, Protocol

from gate.records.protocols import ToolResult, ToolSpec
from gate.syntax.thinking import split_thinking

Json = dict[str, Any]
Stop = Literal[
    "done",
    "paused",  # the turn goes on when it is sent back
    "refused",  # by the model, whose refusal is its reply
    "capped",  # by a limit on tokens
    "filtered",  # cut off by the provider's content filter
    "blocked",  # the filter allowed no answer at all
    "malformed",  # the server discarded what the model wrote
    "unfinished",  # for any other reason, known or not
]


class RequestedCall(NamedTuple):
    id: str
    name: str
    args: Any
    """A mapping. If the model wrote anything else, it is kept so that the world can reject it."""


@dataclass(slots=True)
class Turn:
    """One answer of a model."""

    items: list[Json]
    """What to add to the conversation."""
    text: str = ""
    aside: str = ""
    """Commentary addressed to the user before `text`, in formats that separate the two."""
    reasoning: str = ""
    calls: list[RequestedCall] = field(default_factory=list)
    stop: Stop = "done"
    reason: str = ""
    """The provider's own finish reason."""
    used: Json = field(default_factory=dict)
    """Fields of `Usage`. Empty if the server counted nothing."""


class MalformedAnswer(Exception):
    """The provider's answer is not in the format that was asked for."""


class Wire(Protocol):
    """A module that implements one API's wire format."""

    PATH: str
    DEFAULT_BASE_URL: str
    CAP_PARAM: str
    """The name of the output cap."""
    FORMAT_PARAM: tuple[str, ...]
    """The path of the field that asks for JSON of a schema."""

    def request(
        self, system: str, items: list[Json], tools: Sequence[ToolSpec], schema: Json | None
    ) -> Json:
        """Return the request body, without the model's name and the user's params."""

    def read(self, body: Json, position: int) -> Turn:
        """Parse an answer. Its `position` in the conversation makes generated ids unique."""

    def results(self, answered: list[tuple[RequestedCall, ToolResult]]) -> list[Json]:
        """Return the items that carry the results of one turn's tool calls."""


def separate_reasoning(turn: Turn) -> None:
    """Take reasoning out of the text and, where the server did not count it, estimate its share."""
    turn.text, thought = split_thinking(turn.text)
    turn.reasoning += thought
    if turn.reasoning and turn.used and not turn.used["reasoning_tokens"]:
        rest = len(turn.text) + sum(len(call.name) + len(str(call.args)) for call in turn.calls)
        share = len(turn.reasoning) / (len(turn.reasoning) + rest)
        turn.used["reasoning_tokens"] = round(turn.used["output_tokens"] * share)


def repaired_call(holder: Json, given_id: Any, position: int, index: int) -> RequestedCall:
    """Parse the call in `holder`, and rewrite its `arguments` as the string that servers expect."""
    name, written = holder.get("name"), holder.get("arguments")
    if not isinstance(name, str):
        raise MalformedAnswer("a tool call has no name")
    if not isinstance(written, str):
        written = "" if written is None else json.dumps(written)
    holder["arguments"] = written = written if written.strip() else "{}"
    try:
        args = json.loads(written, parse_constant=_refuse)
    except (ValueError, RecursionError):
        args = written
    return RequestedCall(given_id or generated_id(position, index), name, args)


def generated_id(position: int, index: int) -> str:
    # Mistral accepts only nine letters and digits.
    return f"c{position:04}n{index:03}"


def result_text(result: ToolResult) -> str:
    value = result.value if result.error is None else {"error": result.error}
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def join_blocks(blocks: list[Json], kind: str, key: str = "text") -> str:
    """Return the concatenated text of all the blocks of one type."""
    return "".join(block.get(key) or "" for block in blocks if block.get("type") == kind)


def openai_usage(usage: Json | None, input_name: str, output_name: str) -> Json:
    """Return the `Usage` fields from either OpenAI API.

    The two APIs count alike. `input_name` and `output_name` are their words for input and output.
    """
    if not usage or usage.get(f"{input_name}_tokens") is None:
        return {}
    inputs = usage.get(f"{input_name}_tokens_details") or {}
    outputs = usage.get(f"{output_name}_tokens_details") or {}
    input_tokens, output_tokens = (
        usage[f"{input_name}_tokens"],
        usage.get(f"{output_name}_tokens") or 0,
    )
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
