"""A simulated system: state, and tools that read and change it."""

from typing import Any

from pydantic import Field

from gate.records.base import Record


class Tool(Record):
    description: str = ""
    parameters: dict[str, Any] | None = Field(default=None, description="JSON Schema.")
    returns: Any = None


class World(Record):
    """Declared in full, or a Python class whose `tools` the loader fills in."""

    state: Any = Field(default_factory=dict)
    tools: dict[str, Tool] = Field(default_factory=dict)
    python: str | None = None
