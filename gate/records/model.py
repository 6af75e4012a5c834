"""Settings for calling a model, its price, and its answer."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from gate.records.base import Record
from gate.records.trace import Message, Usage


class FileText(Record):
    """Text kept in a file. The loader replaces it with the text itself."""

    file: str


class ModelSettings(Record):
    """The settings of a model call, shared by a `model` agent, the judge and the played user."""

    api: Literal["openai-chat", "openai-responses", "anthropic"] = "openai-chat"
    base_url: str | None = Field(default=None, description="By default, the API's own vendor.")
    api_key_env: str | None = Field(default=None, description="The variable that holds the key.")
    params: dict[str, Any] = Field(default_factory=dict, description="Added to every request.")

    @field_validator("base_url")
    @classmethod
    def _is_an_address(cls, value: str | None) -> str | None:
        if value is not None:
            url = urlsplit(value)
            if url.scheme not in {"http", "https"} or not url.hostname or url.port == 0:
                raise ValueError("base_url must be an address such as http://127.0.0.1:11434/v1")
            if "@" in url.netloc:
                raise ValueError("base_url must hold no password; name the key in api_key_env")
        return value

    @field_validator("params")
    @classmethod
    def _does_not_stream(cls, value: dict[str, Any]) -> dict[str, Any]:
        if value.get("stream") or value.get("background"):
            raise ValueError(
                'streaming is not supported: remove "stream" and "background" from params'
            )
        return value


class ModelConfig(ModelSettings):
    """A model and how to call it."""

    model: str


class Price(Record):
    """US dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(default=None, ge=0, description="Input read from the cache.")
    cache_write: float | None = Field(default=None, ge=0, description="Input stored in the cache.")


@dataclass(frozen=True, slots=True)
class Answer:
    """One finished reply of a model, without its reasoning."""

    text: str
    usage: Usage


class Models(Protocol):
    """Asks any model a single question, for the judge and the played user. It is thread-safe."""

    def ask(
        self,
        config: ModelConfig,
        system: str,
        messages: list[Message],
        schema: dict[str, Any] | None = None,
    ) -> Answer:
        """Return the answer, as JSON that fits `schema` if given. A failure raises `Unmeasured`."""
