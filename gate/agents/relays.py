"""The relays through which one version's containers reach the model proxy and the tool server."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import replace

from gate.errors import AgentUnavailable, Unmeasured
from gate.process.containers.attached import Container
from gate.process.containers.engine import PYTHON_IMAGE, Engine, Spec
from gate.process.containers.relay import Relay
from gate.process.worker import Worker
from gate.proxy.server import origin
from gate.records.config import Config


class RelayPool:
    """Starts containers that reach the gate's server and, with `network` "none", nothing else.

    Each is lent a relay of its own, so that no two running trials share a loopback.

    Relays run in the agent's own `image` if that has Python, and otherwise in the sandbox's. If
    neither can run one, the constructor raises `AgentUnavailable`.
    """

    def __init__(self, config: Config, engine: Engine, image: str, network: str) -> None:
        self._target = origin(config.agent.serve)
        self._engine, self._image, self._network = engine, image, network
        self._lock = threading.Lock()
        self._lent: dict[Worker, Relay] = {}
        try:
            self._idle = [self._start_relay()]
        except Unmeasured:
            try:
                self._image = engine.fetch(config.sandbox or PYTHON_IMAGE)
                self._idle = [self._start_relay()]
            except Unmeasured as error:
                raise AgentUnavailable(
                    "the container reaches the gate through a relay, which needs python3; add it "
                    f"to the agent's image, or name an image that has it in `sandbox` ({error})"
                ) from None

    def start(self, spec: Spec) -> Container:
        """Start a container in a relay's network, with the gate's addresses led to it."""
        relay = self._acquire()
        origins = f"{self._target}/", f"{relay.origin}/"
        spec = replace(
            spec,
            command=spec.command and [word.replace(*origins) for word in spec.command],
            env={name: text.replace(*origins) for name, text in spec.env.items()},
            network=relay.network,
        )
        try:
            container = self._engine.start(spec)
        except Unmeasured:
            self._release(relay)
            raise
        self._lent[container] = relay
        container.after_close = lambda: self._release(self._lent.pop(container))
        return container

    def serves(self, container: Worker) -> bool:
        """Return whether a running container was started by this pool."""
        return container in self._lent

    @contextlib.contextmanager
    def watching(self, container: Worker) -> Iterator[str]:
        """Yield the origin at which a container sees the gate's server.

        Raises `Unmeasured` if its relay stops, since what the agent then does is not its fault.
        """
        relay = self._lent[container]
        try:
            yield relay.origin
        finally:
            if not relay.alive:
                raise Unmeasured("the relay between the container and the gate stopped")

    def close(self) -> None:
        """Close the idle relays. The engine removes those that are in use."""
        with self._lock:
            idle, self._idle = self._idle, []
        for relay in idle:
            relay.close()

    def _acquire(self) -> Relay:
        while True:
            with self._lock:
                relay = self._idle.pop() if self._idle else None
            if relay is None:
                return self._start_relay()
            if relay.alive:
                return relay
            relay.close()

    def _release(self, relay: Relay) -> None:
        with self._lock:
            self._idle.append(relay)

    def _start_relay(self) -> Relay:
        return Relay(self._engine, self._image, self._network, self._target)
