"""The `docker` agent: a fresh container for every trial, which speaks the line protocol."""

import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gate.agents.exchange import Exchange
from gate.agents.lines import LineAgent
from gate.agents.pool import START_SECONDS, AgentPool, AgentProcess
from gate.errors import AgentUnavailable, Unmeasured
from gate.process.containers.engine import Engine, Spec
from gate.process.environment import EditEnvironment, granted
from gate.process.worker import Worker
from gate.records.agent import DockerSettings
from gate.records.config import Config
from gate.records.protocols import Agent, FullSession

if TYPE_CHECKING:
    from gate.agents.relays import RelayPool


class ContainerLauncher:
    """Starts one version's containers. The first trial pulls or builds the image."""

    def __init__(self, config: Config, settings: DockerSettings, root: Path) -> None:
        self.relays: RelayPool | None = None
        self._closed = False
        self._config, self._settings, self._root = config, settings, root
        self._preparing = threading.Lock()
        self._engine: Engine | None = None
        self._image: str | AgentUnavailable | None = None
        self._no_relays: AgentUnavailable | None = None

    def close(self) -> None:
        self._closed = True
        if self._engine:
            self._engine.close()
        if self.relays:
            self.relays.close()

    def start(self, proxy: EditEnvironment) -> Worker:
        with self._preparing:
            self._image = self._image or self._prepare()
        if isinstance(self._image, AgentUnavailable):
            raise AgentUnavailable(str(self._image))
        if self._closed:
            raise Unmeasured("the run was stopped")
        assert self._engine
        settings = self._settings
        spec = Spec(
            self._image,
            seconds=START_SECONDS + self._config.limits.seconds,
            command=settings.command,
            env=proxy(granted(self._config.agent.variables)),
            files={name: self._root / name for name in settings.files},
            network=settings.network,
            memory_mb=settings.memory_mb,
            processes=settings.processes,
        )
        if self._config.agent.proxies:
            self.use_relays()
        return (self.relays or self._engine).start(spec)

    def use_relays(self) -> bool:
        """Give every later container a relay. Return False if they reach the gate without one."""
        from gate.agents.relays import RelayPool

        network = self._settings.network
        if self._config.agent.serve and network != "none":
            return False
        with self._preparing:
            assert self._engine and isinstance(self._image, str)
            if not (self.relays or self._no_relays):
                try:
                    self.relays = RelayPool(self._config, self._engine, self._image, network)
                except AgentUnavailable as error:
                    self._no_relays = error
        # In the network "host" of a local engine, the gate's loopback is the container's.
        if self._no_relays and network != "host":
            raise AgentUnavailable(str(self._no_relays))
        return self.relays is not None

    def _prepare(self) -> str | AgentUnavailable:
        """Return the image's id, or the error that every trial will then raise."""
        try:
            self._engine = Engine()
            return self._engine.image_of(self._settings, self._root)
        except AgentUnavailable as error:
            return error


class ContainerDriver(LineAgent):
    """Plays each trial in a new container, which reaches the gate's server through a relay."""

    def __init__(self, config: Config, launcher: ContainerLauncher, proxy: EditEnvironment) -> None:
        super().__init__(config, AgentPool(partial(launcher.start, proxy), reuse=False))
        self._launcher = launcher

    def play(self, process: AgentProcess, exchange: Exchange, relay: str | None = None) -> None:
        if (relays := self._launcher.relays) and relays.serves(process.worker):
            with relays.watching(process.worker) as origin:
                super().play(process, exchange, origin)
            return
        # A running container cannot join a relay. It is left unused, and the next one has a relay.
        with exchange.session.paused():
            is_replaced = process.wants_server and self._launcher.use_relays()
        if not is_replaced:
            super().play(process, exchange)


class ContainerAgent:
    """An agent in containers, all of which are removed when it is closed."""

    def __init__(self, launcher: ContainerLauncher, agent: Agent) -> None:
        self._launcher, self._agent = launcher, agent

    def converse(self, session: FullSession) -> None:
        self._agent.converse(session)

    def close(self) -> None:
        self._agent.close()
        self._launcher.close()
