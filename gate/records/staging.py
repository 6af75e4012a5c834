"""The half of a case that sets the scene: what the user says and what the world holds."""

from typing import Any

from pydantic import Field

from gate.records.base import Record
from gate.records.trace import Message


class Staging(Record):
    input: str
    history: list[Message] = Field(default_factory=list)
    state: dict[str, Any] = Field(default_factory=dict, description="Merged over the world's.")
    vars: dict[str, Any] = Field(default_factory=dict, description="For the world's templates.")
