"""A container through which other containers reach one of the gate's ports, and nothing else.

Connections travel over the engine's attach stream. So they need no network and no mount, and work
when the gate is itself in a container or the engine is on another machine.
"""

import socket
import threading
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from gate.errors import Unmeasured
from gate.process.containers import relay_script
from gate.process.containers.engine import Engine, Spec
from gate.process.worker import WorkerDied

_START_SECONDS = 60
_LIFE_SECONDS = 12 * 3600
_MOST_WAITING = 8


class Relay:
    """Listens on loopback in `network`, and connects whoever calls to `target`, an HTTP origin.

    The image needs `python3`. It is not trusted, since only the gate's end chooses where to
    connect. Raises `Unmeasured` if it cannot start.
    """

    def __init__(self, engine: Engine, image: str, network: str, target: str) -> None:
        script = Path(relay_script.__file__).read_text("utf-8")
        self._container = engine.start(
            Spec(
                image,
                _LIFE_SECONDS,
                entrypoint=["python3"],
                command=["-I", "-S", "-c", script],
                network=network,
                memory_mb=256,
                processes=2 * relay_script.MOST_CONNECTIONS + 16,
            )
        )
        try:
            port = self._await_port()
        except BaseException:
            self._container.close()
            raise
        self.origin = f"http://127.0.0.1:{port}"
        self.network = f"container:{self._container.name}"
        """The network of a container that is to reach `origin`."""
        multiplexer = relay_script.Multiplexer(*self._container.streams(), _MOST_WAITING)
        url = urlsplit(target)
        connect = partial(socket.create_connection, (url.hostname, url.port or 80))
        self._receiver = threading.Thread(target=multiplexer.receive, args=(connect,), daemon=True)
        self._receiver.start()

    @property
    def alive(self) -> bool:
        return self._container.alive and self._receiver.is_alive()

    def close(self) -> None:
        self._container.close()

    def _await_port(self) -> str:
        try:
            port = self._container.receive(_START_SECONDS).get("port")
            self._container.send({}, _START_SECONDS)
        except (TimeoutError, WorkerDied) as error:
            logged = self._container.take_stderr().strip()[-200:]
            raise Unmeasured(f"python3 {str(error) or 'hung'}: {logged}".rstrip(": ")) from None
        return str(port)
