"""Settings for calling a model, its price, and its answer."""

from typing import Annotated, Any, Literal, NamedTuple, Protocol
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator

from gate.records.base import Record
from gate.records.service import Headers, header_faults, header_variables
from gate.records.trace import Message, Usage


def _address(value: str | None) -> str | None:
    if value is not None:
        url = urlsplit(value)
        if url.scheme not in {"http", "https"} or not url.hostname or url.port == 0:
            raise ValueError("base_url must be an address such as http://127.0.0.1:11434/v1")
        if "@" in url.netloc:
            raise ValueError("base_url must hold no password; name the key in api_key_env")
    return value


BaseUrl = Annotated[str | None, AfterValidator(_address)]


class FileText(Record):
    """Text kept in a file. The loader replaces it with the text itself."""

    file: str


class ModelSettings(Record):
    """The settings of a model call, shared by a `model` agent, the judge and the played user."""

    api: Literal["openai-chat", "openai-responses", "anthropic"] = "openai-chat"
    base_url: BaseUrl = Field(default=None, description="By default, the API's own vendor.")
    api_key_env: str | None = Field(default=None, description="The variable that holds the key.")
    params: dict[str, Any] = Field(default_factory=dict, description="Added to every request.")
    headers: Headers = Field(
        default_factory=dict, description="Sent with every request. A secret is {env: NAME}."
    )

    @property
    def required_variables(self) -> list[str]:
        """Names of the environment variables that hold the key and the headers."""
        return [*filter(None, [self.api_key_env]), *header_variables(self.headers)]

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, value: Headers) -> Headers:
        for _, message, advice in header_faults(value):
            raise ValueError(f"{message}: {advice}")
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


class Answer(NamedTuple):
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
