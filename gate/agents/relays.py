"""The relays through which one version's containers reach the model proxy and the tool server."""

import threading

from gate.errors import AgentUnavailable, Unmeasured
from gate.process.containers.engine import PYTHON_IMAGE, Engine
from gate.process.containers.relay import Relay
from gate.proxy.server import origin
from gate.records.config import Config


class RelayPool:
    """Lends each container a relay of its own, so that no two trials share a loopback.

    Relays run in the agent's own `image` if that has Python, and otherwise in the sandbox's. If
    neither can run one, the constructor raises `AgentUnavailable`.
    """

    def __init__(self, config: Config, engine: Engine, image: str, network: str) -> None:
        self.target = origin(config.agent.serve)
        self._engine, self._image, self._network = engine, image, network
        self._lock = threading.Lock()
        try:
            self._idle = [self._start()]
        except Unmeasured:
            try:
                self._image = engine.fetch(config.sandbox or PYTHON_IMAGE)
                self._idle = [self._start()]
            except Unmeasured as error:
                raise AgentUnavailable(
                    "the container reaches the gate through a relay, which needs python3; add it "
                    f"to the agent's image, or name an image that has it in `sandbox` ({error})"
                ) from None

    def acquire(self) -> Relay:
        while True:
            with self._lock:
                relay = self._idle.pop() if self._idle else None
            if relay is None:
                return self._start()
            if relay.alive:
                return relay
            relay.close()

    def release(self, relay: Relay) -> None:
        with self._lock:
            self._idle.append(relay)

    def close(self) -> None:
        """Close the idle relays. The engine removes those that are in use."""
        with self._lock:
            idle, self._idle = self._idle, []
        for relay in idle:
            relay.close()

    def _start(self) -> Relay:
        return Relay(self._engine, self._image, self._network, self.target)
