"""What the model proxy needs from an API's format, and the `Part` that every format is read into.

A conversation is a list of items in the API's own format. A `Part` points into that list, so the
proxy can insert or remove one call and leave everything else as it was.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from gate.providers.wire import Json, RequestedCall, Turn
from gate.records.protocols import ToolResult, ToolSpec

FORMAT_ERRORS = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
"""What reading JSON of an unexpected shape raises."""

Answered = list[tuple[RequestedCall, ToolResult]]
Role = Literal["system", "user", "assistant", "tool"]
PartKind = Literal["text", "call", "hosted", "result", "other"]
"""A `call` is for the agent to run. A `hosted` call has been run by the provider."""


@dataclass(eq=False, slots=True)
class Part:
    """One text, tool call or tool result in a conversation."""

    role: Role
    kind: PartKind
    item: Json
    """The item of the conversation that it belongs to."""
    raw: Json
    holder: list[Json] = field(default_factory=list)
    """The list that holds `raw`."""
    id: str = ""
    name: str = ""
    value: Any = None
    """The text, the arguments or the result."""

    @property
    def index(self) -> int:
        return index_of(self.raw, self.holder)


class Format(ABC):
    """One API. A method that is given JSON of another shape raises one of `FORMAT_ERRORS`."""

    items_key: str
    """The field of a request that holds the conversation."""
    described_keys: frozenset[str]
    """The fields of a request that are not settings of the model, such as its tools."""
    outside_tool_keys: tuple[str, ...] = ()
    """The fields with which a request refers to tools that the provider has stored."""

    def items(self, request: Json) -> list[Json]:
        """Return the request's conversation, which the caller may change in place."""
        items: list[Json] = request[self.items_key]
        return items

    def model(self, request: Json, path: str) -> str:
        return str(request.get("model") or "model")

    @abstractmethod
    def parts(self, items: list[Json]) -> Iterator[Part]: ...

    def system(self, request: Json) -> str:
        """Return the instructions that the request holds outside its conversation."""
        return ""

    @abstractmethod
    def tools(self, request: Json) -> Iterator[ToolSpec]:
        """Yield the tools that the request offers."""

    def thread_answer(self, request: Json) -> str | None:
        """Return the id of the stored answer whose tools and instructions the request inherits."""
        return None

    @abstractmethod
    def read(self, answer: Json, position: int) -> Turn:
        """Parse a whole answer. The turn's items share their lists with it."""

    @abstractmethod
    def results(self, answered: Answered, turn: list[Json]) -> list[Json]:
        """Return the items that carry the results of the calls in the items of `turn`."""

    @abstractmethod
    def is_last(self, chunk: Json) -> bool:
        """Return whether this chunk of a stream tells the client that the answer is complete."""

    @abstractmethod
    def has_call(self, chunk: Json) -> bool:
        """Return whether this chunk of a stream may begin a call for the agent to run."""

    @abstractmethod
    def joined(self, chunks: list[Json]) -> Json:
        """Return the whole answer that a complete stream's chunks make up."""

    @abstractmethod
    def without(self, chunks: list[Json], indexes: set[int]) -> list[Json]:
        """Return a stream without some of its calls, given their `Part.index` in the answer."""

    @abstractmethod
    def forced_tools(self, request: Json) -> list[str] | None:
        """Return the tools of which the model must call one: [] for any, None if it need not."""

    def stop_forcing(self, request: Json) -> None:
        del request["tool_choice"]

    def extend(self, request: Json, answer: Json, turn: list[Json], results: list[Json]) -> None:
        """Add the model's turn, which `answer` holds, and its results to a request."""
        self.items(request).extend([*turn, *results])

    def asking_for_usage(self, request: Json) -> Json:
        """Return the fields to add to a request so that its answer has token counts."""
        return {}


def index_of(raw: Json, holder: list[Json]) -> int:
    """Return the place of this very object, since an equal one may come before it."""
    return next(index for index, each in enumerate(holder) if each is raw)


def tool_spec(name: str, description: Any, parameters: Any) -> ToolSpec:
    schema = parameters if isinstance(parameters, dict) else {"type": "object"}
    return ToolSpec(str(name), str(description or ""), schema)


def text_in(content: Any) -> str:
    """Return the text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, list):
        return "".join(text_in(block) for block in content)
    if isinstance(content, dict):
        return text_in(content.get("text") or content.get("refusal"))
    return "" if content is None else str(content)


def data_in(written: Any) -> Any:
    """Return the data in JSON text. Any other text or value is returned as it is."""
    if not isinstance(written, str):
        return written
    try:
        return json.loads(written, parse_constant=str)
    except (ValueError, RecursionError):
        return written


def renumbered(chunks: list[Json], key: str, dropped: set[int]) -> list[Json]:
    """Leave out the chunks whose `key` is one of `dropped`, and close the gaps in the numbers."""
    kept = [chunk for chunk in chunks if chunk.get(key) not in dropped]
    for chunk in kept:
        if key in chunk:
            chunk[key] -= sum(number < chunk[key] for number in dropped)
    return kept
