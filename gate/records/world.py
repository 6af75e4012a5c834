"""A simulated system: state, and tools that read and change it."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from gate.records.base import Record, new_list


def _moment(text: str) -> str:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("write a date or a time, as in 2026-03-02 or 2026-03-02T09:30") from None
    return text


Moment = Annotated[str, AfterValidator(_moment)]


class Refusal(Record):
    """A condition under which a tool does nothing and tells the agent why."""

    condition: str = Field(alias="if", description="An expression.")
    message: str = Field(min_length=1)


class Effect(Record):
    """One change to the state, at a path such as `state.orders[args.order_id].status`."""

    set: str | None = None
    append: str | None = None
    remove: str | None = None
    value: Any = None
    condition: str | None = Field(default=None, alias="if", description="An expression.")

    @model_validator(mode="after")
    def _one_operation(self) -> Self:
        if [self.set, self.append, self.remove].count(None) != 2:
            raise ValueError("an effect needs exactly one of: set, append, remove")
        if self.remove is not None and self.value is not None:
            raise ValueError("remove takes no value")
        return self

    @property
    def operation(self) -> Literal["set", "append", "remove"]:
        return "set" if self.set is not None else "append" if self.append is not None else "remove"

    @property
    def target(self) -> str:
        return self.set or self.append or self.remove or ""


class Recording(Record):
    """The recorded result of a call with these arguments. It is plain data, never a template."""

    args: dict[str, Any] = Field(default_factory=dict)
    returns: Any = None
    error: str | None = Field(default=None, min_length=1)


class Tool(Record):
    """A tool that the agent can call. A call is processed by these fields, from top to bottom."""

    description: str = ""
    parameters: dict[str, Any] | None = Field(default=None, description="JSON Schema.")
    replay: list[Recording] = Field(default_factory=new_list, description="Results, by arguments.")
    let: dict[str, str] = Field(default_factory=dict, description="Names for expressions.")
    errors: list[Refusal] = Field(default_factory=new_list)
    effects: list[Effect] = Field(default_factory=new_list)
    returns: Any = Field(default=None, description="A value, which may hold {{ expressions }}.")
    writes: bool | None = Field(default=None, description="By default, whether it has effects.")

    @property
    def writing(self) -> bool:
        """Whether the tool is known to write. A Python world also detects writes on each call."""
        return bool(self.effects) if self.writes is None else self.writes


class World(Record):
    """A simulated system, declared in full or implemented by a Python class or an MCP server."""

    state: Any = Field(
        default_factory=dict, description="A top-level key may hold {file, sheet, key}."
    )
    tools: dict[str, Tool] = Field(default_factory=dict)
    vars: dict[str, Any] = Field(default_factory=dict, description="Defaults for a case's vars.")
    now: Moment | None = Field(default=None, description="The fixed clock.")
    view: Any = Field(default=None, description="What a step-style agent is shown.")
    python: str | None = Field(default=None, description="A class, as file.py:Name.")
    mcp: str | None = Field(
        default=None, min_length=1, description="A shell script that runs a stdio MCP server."
    )
    workspace: str | None = Field(
        default=None, min_length=1, description="A folder that is copied afresh for each trial."
    )

    @property
    def runs_code(self) -> bool:
        """Whether a class or a server runs its tools."""
        return self.python is not None or self.mcp is not None
