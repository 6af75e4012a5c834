"""The `docker` agent: a fresh container for every trial, which speaks the line protocol."""

import threading
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gate.agents.exchange import Exchange
from gate.agents.lines import LineAgent
from gate.agents.pool import START_SECONDS, AgentPool, AgentProcess
from gate.errors import AgentUnavailable, Unmeasured
from gate.process.containers.attached import Container
from gate.process.containers.engine import Engine, Spec
from gate.process.containers.relay import Relay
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
        self.relay_of: dict[Worker, Relay] = {}
        self._closed = False
        self._config, self._settings, self._root = config, settings, root
        self._preparing = threading.Lock()
        self._engine: Engine | None = None
        self._image: str | AgentUnavailable | None = None
        self._relays: RelayPool | AgentUnavailable | None = None

    def close(self) -> None:
        self._closed = True
        if self._engine:
            self._engine.close()
        if self._relays and not isinstance(self._relays, AgentUnavailable):
            self._relays.close()

    def start(self, proxy: EditEnvironment) -> Worker:
        with self._preparing:
            self._image = self._image or self._prepare()
        if isinstance(self._image, AgentUnavailable):
            raise AgentUnavailable(str(self._image))
        if self._closed:
            raise Unmeasured("the run was stopped")
        env = proxy(granted(self._config.agent.variables))
        if (self._config.agent.proxies or self._relays) and (relays := self.use_relays()):
            return self._start_relayed(relays, env)
        return self._start(self._settings.network, env)

    def use_relays(self) -> "RelayPool | None":
        """Give every later container a relay. Return None if they reach the gate without one."""
        from gate.agents.relays import RelayPool

        network = self._settings.network
        if self._config.agent.serve and network != "none":
            return None
        with self._preparing:
            assert self._engine and isinstance(self._image, str)
            try:
                self._relays = self._relays or RelayPool(
                    self._config, self._engine, self._image, network
                )
            except AgentUnavailable as error:
                self._relays = error
        if not isinstance(self._relays, AgentUnavailable):
            return self._relays
        if network == "host":  # The gate's loopback is the container's, on a local engine.
            return None
        raise AgentUnavailable(str(self._relays))

    def _start_relayed(self, relays: "RelayPool", env: dict[str, str]) -> Container:
        relay = relays.acquire()
        env = {k: text.replace(f"{relays.target}/", f"{relay.origin}/") for k, text in env.items()}
        try:
            container = self._start(relay.network, env)
        except Unmeasured:
            relays.release(relay)
            raise
        self.relay_of[container] = relay
        container.after_close = lambda: relays.release(self.relay_of.pop(container))
        return container

    def _start(self, network: str, env: dict[str, str]) -> Container:
        assert self._engine and isinstance(self._image, str)
        settings = self._settings
        return self._engine.start(
            Spec(
                self._image,
                seconds=START_SECONDS + self._config.limits.seconds,
                command=settings.command,
                env=env,
                files={name: self._root / name for name in settings.files},
                network=network,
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


class ContainerDriver(LineAgent):
    """Plays each trial in a new container, which reaches the gate's server through a relay."""

    def __init__(self, config: Config, launcher: ContainerLauncher, proxy: EditEnvironment) -> None:
        super().__init__(config, AgentPool(partial(launcher.start, proxy), reuse=False))
        self._launcher = launcher

    def play(self, process: AgentProcess, exchange: Exchange, relay: str | None = None) -> None:
        if own := self._launcher.relay_of.get(process.worker):
            try:
                super().play(process, exchange, own.origin)
            finally:
                if not own.alive:  # Whatever the agent then did is not its fault.
                    raise Unmeasured("the relay between the container and the gate stopped")
            return
        began = time.monotonic()
        # A running container cannot join a relay. It is left unused, and the next one has a relay.
        is_replaced = process.wants_server and self._launcher.use_relays()
        exchange.session.extend_deadline(time.monotonic() - began)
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
