"""The `export` section of `gate.yaml`: the other tools that traces are sent to."""

import re

from pydantic import Field, field_validator

from gate.records.base import Record

OTLP_FILE = "otlp.json"
OTLP_HEADERS = "OTEL_EXPORTER_OTLP_HEADERS"
LANGFUSE_KEYS = ("LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY")


class Exports(Record):
    otlp: str | None = Field(default=None, description="The address of an OTLP/HTTP receiver.")
    otlp_file: bool = Field(default=False, description="Write otlp.json beside the reports.")
    langfuse: str | None = Field(default=None, description="The address of a Langfuse server.")

    @field_validator("otlp", "langfuse")
    @classmethod
    def _plain_address(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", address):
            raise ValueError(
                "needs an address such as https://host:4318, with no password or query"
            )
        return address

    @property
    def variables(self) -> list[str]:
        """Return the names of the environment variables that hold these exports' secrets."""
        return [OTLP_HEADERS] * bool(self.otlp) + [LANGFUSE_KEYS[1]] * bool(self.langfuse)
