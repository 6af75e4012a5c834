"""The `agent` section of `gate.yaml`: what is under test."""

from typing import Literal, Self

from pydantic import Field, model_validator

from gate.records.model import FileText, ModelSettings

AgentKind = Literal["model", "python", "command", "http", "docker"]
KINDS: tuple[AgentKind, ...] = ("model", "python", "command", "http", "docker")


class AgentConfig(ModelSettings):
    """An agent of exactly one kind."""

    model: str | None = None
    python: str | None = None
    command: str | list[str] | None = None
    http: str | None = None
    docker: str | None = None

    system: str | FileText | None = None
    env: list[str] = Field(default_factory=list, description="Variables that the agent is given.")
    tools: list[str] | None = Field(default=None, description="The only tools that it is offered.")
    descriptions: dict[str, str] = Field(default_factory=dict, description="Reworded, by tool.")
    own_tools: list[str] = Field(default_factory=list, description="Tools it runs and reports.")
    interpreter: str | None = Field(default=None, description="The Python of a `python` agent.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"an agent needs exactly one of: {', '.join(KINDS)}")
        return self

    @property
    def kind(self) -> AgentKind:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def variables(self) -> list[str]:
        """Names of all environment variables that this agent uses."""
        return [*([self.api_key_env] if self.api_key_env else []), *self.env]
