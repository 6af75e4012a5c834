"""The `agent` section of `gate.yaml`: what is under test."""

import re
import shlex
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gate.records.base import Record, new_list
from gate.records.model import FileText, ModelSettings
from gate.records.proxy import Provider, ProxySettings
from gate.records.service import HttpSettings

AgentKind = Literal["model", "python", "command", "http", "docker", "cli"]
KINDS: tuple[AgentKind, ...] = ("model", "python", "command", "http", "docker", "cli")
PRESET_PROVIDERS: dict[str, Provider] = {
    "claude": "anthropic",
    "codex": "openai",
    "gemini": "gemini",
}
INPUT_PLACEHOLDER = "{input}"
NOT_CONFINED = "set agent.image, or `unconfined: true` to let commands run on this machine"
_Name = Annotated[str, Field(min_length=1)]
PORT_PLACEHOLDER = re.compile(r"(?<!\$)\{port\}")


def with_port(text: str, port: int) -> str:
    """Return `text` with each `{port}` filled in. The shell's own `${port}` is left alone."""
    return PORT_PLACEHOLDER.sub(str(port), text)


@dataclass(frozen=True, slots=True)
class AgentTraits:
    """What the gate needs to know about a kind of agent in order to compare its versions."""

    runs_from_export: bool = True
    """Whether the gate can start the agent from another commit's files."""
    changes_outside_git: bool = False
    """Whether it can change with no change to the repository, so that old trials prove nothing."""
    uses_installed_packages: bool = False
    """Whether it runs on packages that were installed before the gate started."""
    installs_own_packages: bool = False
    """Whether `setup` installs each version's packages in that version's own folder."""
    runs_local_program: bool = False
    """Whether it is a program that the gate starts on this machine."""
    defined_by_config: bool = False
    """Whether its config says all there is to say about it, so that no other file shapes it."""
    runs_installed_program: bool = False
    """Whether it is instructions for a program that was installed before the gate started."""


_LOCAL_PROGRAM = AgentTraits(uses_installed_packages=True, runs_local_program=True)
_TRAITS: dict[AgentKind, AgentTraits] = {
    "model": AgentTraits(defined_by_config=True),
    "python": _LOCAL_PROGRAM,
    "command": _LOCAL_PROGRAM,
    "http": AgentTraits(runs_from_export=False, changes_outside_git=True),
    "docker": AgentTraits(uses_installed_packages=True),
    "cli": AgentTraits(uses_installed_packages=True, runs_installed_program=True),
}
_BUILT_IMAGE = AgentTraits()


class DockerSettings(Record):
    """The container in which each trial of a `docker` agent runs."""

    image: _Name | None = None
    dockerfile: _Name | None = None
    context: str | None = Field(default=None, description="By default, the Dockerfile's folder.")
    command: list[str] | None = Field(default=None, description="In place of the image's own.")
    files: list[str] = Field(
        default_factory=new_list, description="Copied to /work, where it starts."
    )
    network: str = Field(default="none", description="none, host, bridge, or a network's name.")
    memory_mb: int = Field(default=1024, ge=8)
    processes: int = Field(default=256, ge=1, description="Threads count too.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.image is None) == (self.dockerfile is None):
            raise ValueError("a container needs exactly one of: image, dockerfile")
        return self


class AgentConfig(ModelSettings):
    """An agent of exactly one kind."""

    model: str | None = None
    python: str | None = Field(default=None, description="file.py:name or package.module:name.")
    command: str | list[str] | None = Field(default=None, description="Run without a shell.")
    http: str | HttpSettings | None = Field(default=None, description="Where turns are posted.")
    docker: _Name | DockerSettings | None = Field(default=None, description="Image or Dockerfile.")
    cli: str | list[str] | None = Field(
        default=None, description="claude, codex or gemini, or a one-shot command with {input}."
    )

    image: _Name | None = Field(
        default=None, description="The image or Dockerfile in which shell commands are confined."
    )
    unconfined: bool = Field(
        default=False, description="Whether shell commands may run on this machine, with no image."
    )
    proxy: Provider | ProxySettings | list[Provider | ProxySettings] | None = Field(
        default=None, description="The providers that it reaches through the gate."
    )
    patch: dict[str, str] = Field(
        default_factory=dict,
        description="package.module.function: the world's tool that it becomes.",
    )
    files: list[_Name] = Field(
        default_factory=new_list, description="Instruction files, laid into every workspace."
    )
    system: str | FileText | None = None
    env: list[str] = Field(
        default_factory=new_list, description="Variables that the agent is given."
    )
    tools: list[str] | None = Field(default=None, description="The only tools that it is offered.")
    descriptions: dict[str, str] = Field(default_factory=dict, description="Reworded, by tool.")
    own_tools: list[str] = Field(default_factory=new_list, description="Tools it runs and reports.")
    interpreter: str | None = Field(default=None, description="The agent's Python.")
    reuse: bool = Field(default=True, description="Whether one process may serve several trials.")
    serve: str | None = Field(default=None, description="The tool server's host or host:port.")
    setup: _Name | None = Field(
        default=None, description="A shell script, run once in each version's folder."
    )
    start: _Name | None = Field(
        default=None, description="A shell script that runs each version's service on {port}."
    )

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"an agent needs exactly one of: {', '.join(KINDS)}")
        return self

    @property
    def kind(self) -> AgentKind:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def traits(self) -> AgentTraits:
        container = self.confinement if self.cli else self.container
        if container and container.dockerfile:
            return _BUILT_IMAGE
        traits = _LOCAL_PROGRAM if self.http and self.start else _TRAITS[self.kind]
        return replace(traits, installs_own_packages=True) if self.setup else traits

    @property
    def needs_workspace(self) -> bool:
        """Whether its trials get a workspace even in a world that has no fixture."""
        return bool(self.files) or self.marks_calls

    @property
    def marks_calls(self) -> bool:
        """Whether the gate knows which of its tool calls run a shell command or load a skill."""
        return self.kind == "cli"

    @property
    def lacks_preset(self) -> bool:
        """Whether it is a `cli` agent whose tools and way of loading skills are not known."""
        return self.kind == "cli" and not self.preset

    @property
    def variables(self) -> list[str]:
        """Names of all environment variables that this agent uses."""
        return [*self.required_variables, *self.env]

    @property
    def required_variables(self) -> list[str]:
        """Names of the variables without which nothing can be measured."""
        return [*super().required_variables, *(self.service.variables if self.service else [])]

    @property
    def proxies(self) -> list[ProxySettings]:
        """`proxy` in its long form. A preset implies its provider."""
        given = self.proxy or PRESET_PROVIDERS.get(self.preset or "")
        listed = given if isinstance(given, list) else [given] if given else []
        return [ProxySettings(provider=each) if isinstance(each, str) else each for each in listed]

    @property
    def proxy_keys(self) -> list[str]:
        """Names of the variables that hold the real keys, which only the proxy may read."""
        return [name for settings in self.proxies for name in settings.key_variables]

    @property
    def settings_variables(self) -> list[str]:
        """Names of the variables whose values can change how the agent behaves."""
        unset = [each for each in self.proxies if not each.base_url]
        return [*self.env, *(each.vendor.url_variables[0] for each in unset)]

    @property
    def service(self) -> HttpSettings | None:
        """`http` in its long form."""
        return HttpSettings(url=self.http) if isinstance(self.http, str) else self.http

    @property
    def argv(self) -> list[str]:
        """`command` as words. Raises `ValueError` for a quote that is never closed."""
        return shlex.split(self.command) if isinstance(self.command, str) else self.command or []

    @property
    def cli_words(self) -> list[str]:
        """`cli` as words, or none if a quote is never closed."""
        try:
            return shlex.split(self.cli) if isinstance(self.cli, str) else self.cli or []
        except ValueError:
            return []

    @property
    def preset(self) -> str | None:
        """The preset that `cli` starts with. A command with `{input}` is run as it is written."""
        words = self.cli_words
        if not words or any(INPUT_PLACEHOLDER in word for word in words):
            return None
        return name if (name := words[0].rpartition("/")[2]) in PRESET_PROVIDERS else None

    @property
    def container(self) -> DockerSettings | None:
        """`docker` in its long form."""
        return _container_of(self.docker) if isinstance(self.docker, str) else self.docker

    @property
    def confinement(self) -> DockerSettings | None:
        """`image` in the long form of `docker`."""
        return _container_of(self.image) if self.image else None


def _container_of(name: str) -> DockerSettings:
    """Read an image's name or a path. No image is named Dockerfile, since names are lower case."""
    if "Dockerfile" in name or "Containerfile" in name:
        return DockerSettings(dockerfile=name)
    return DockerSettings(image=name)
