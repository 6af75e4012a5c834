"""`agent.proxy`: the providers whose traffic passes through the gate."""

from typing import Literal, NamedTuple

from pydantic import Field

from gate.records.base import Record
from gate.records.model import BaseUrl

Provider = Literal["openai", "anthropic", "gemini"]


class Vendor(NamedTuple):
    """A provider's own address, and the variables that its SDKs read. The usual one is first."""

    base_url: str
    url_variables: tuple[str, ...]
    key_variables: tuple[str, ...]


VENDORS: dict[Provider, Vendor] = {
    "openai": Vendor(
        "https://api.openai.com/v1", ("OPENAI_BASE_URL", "OPENAI_API_BASE"), ("OPENAI_API_KEY",)
    ),
    "anthropic": Vendor(
        "https://api.anthropic.com",
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"),
        ("ANTHROPIC_API_KEY",),
    ),
    "gemini": Vendor(
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"),
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
    ),
}


class ProxySettings(Record):
    """A provider that the agent reaches through the gate."""

    provider: Provider = Field(description="Whose API the agent's own client speaks.")
    base_url: BaseUrl = Field(
        default=None, description="By default, the provider's usual variable, or else its vendor."
    )
    api_key_env: str | None = Field(default=None, description="The variable with the real key.")

    @property
    def vendor(self) -> Vendor:
        return VENDORS[self.provider]

    @property
    def key_variables(self) -> list[str]:
        """The variables that may hold the real key. A vendor's key goes to no other `base_url`."""
        if self.api_key_env:
            return [self.api_key_env]
        return [] if self.base_url else list(self.vendor.key_variables)
