"""How to reach a model, and what it answers."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import Field

from gate.records.base import Record
from gate.records.trace import Message, Usage


class FileText(Record):
    """Text kept in a file. The loader replaces it with the text itself."""

    file: str


class ModelSettings(Record):
    """The settings of a model call, shared by a `model` agent, the judge and the played user."""

    api: Literal["openai-chat", "openai-responses", "anthropic"] = "openai-chat"
    base_url: str | None = None
    api_key_env: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)


class ModelConfig(ModelSettings):
    """A model and how to call it."""

    model: str


class Price(Record):
    """US dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(default=None, ge=0)


@dataclass(frozen=True, slots=True)
class Answer:
    """One finished reply of a model, without its reasoning."""

    text: str
    usage: Usage


class Models(Protocol):
    """Single questions to any model, for the judge and the played user. Safe across threads."""

    def ask(
        self,
        config: ModelConfig,
        system: str,
        messages: list[Message],
        schema: dict[str, Any] | None = None,
    ) -> Answer:
        """Ask once, for JSON that fits `schema` if given. Any fault raises `Unmeasured`."""
