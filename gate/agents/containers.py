"""The `docker` agent: a fresh container for every trial, which speaks the line protocol."""

import threading
from pathlib import Path

from gate.agents.pool import START_SECONDS
from gate.errors import AgentUnavailable, Unmeasured
from gate.process.containers.engine import Engine, Spec
from gate.process.environment import EditEnvironment, granted
from gate.process.worker import Worker
from gate.records.agent import DockerSettings
from gate.records.config import Config
from gate.records.protocols import Agent, FullSession


class ContainerLauncher:
    """Starts one version's containers. The first trial pulls or builds the image."""

    def __init__(self, config: Config, settings: DockerSettings, root: Path) -> None:
        self._closed = False
        self._config, self._settings, self._root = config, settings, root
        self._preparing = threading.Lock()
        self._engine: Engine | None = None
        self._image: str | AgentUnavailable | None = None

    def close(self) -> None:
        self._closed = True
        if self._engine:
            self._engine.close()

    def start(self, proxy: EditEnvironment) -> Worker:
        with self._preparing:
            self._image = self._image or self._prepare()
        if isinstance(self._image, AgentUnavailable):
            raise AgentUnavailable(str(self._image))
        if self._closed:
            raise Unmeasured("the run was stopped")
        assert self._engine
        settings = self._settings
        return self._engine.start(
            Spec(
                self._image,
                seconds=START_SECONDS + self._config.limits.seconds,
                command=settings.command,
                env=proxy(granted(self._config.agent.variables)),
                files={name: self._root / name for name in settings.files},
                network=settings.network,
                memory_mb=settings.memory_mb,
                processes=settings.processes,
            )
        )

    def _prepare(self) -> str | AgentUnavailable:
        """Return the image's id, or the error that every trial will then raise."""
        settings = self._settings
        try:
            self._engine = Engine()
            if settings.dockerfile is None:
                return self._engine.fetch(settings.image or "")
            dockerfile = (self._root / settings.dockerfile).resolve()
            context = self._root / settings.context if settings.context else dockerfile.parent
            return self._engine.build(dockerfile, context.resolve())
        except AgentUnavailable as error:
            return error


class ContainerAgent:
    """An agent in containers, all of which are removed when it is closed."""

    def __init__(self, launcher: ContainerLauncher, agent: Agent) -> None:
        self._launcher, self._agent = launcher, agent

    def converse(self, session: FullSession) -> None:
        self._agent.converse(session)

    def close(self) -> None:
        self._agent.close()
        self._launcher.close()
