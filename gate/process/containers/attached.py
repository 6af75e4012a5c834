"""A container's standard streams, presented as a worker process."""

import contextlib
import os
import socket
import tarfile
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from gate.errors import Unmeasured
from gate.process.containers.janitor import remove
from gate.process.containers.unpacking import replace_folder
from gate.process.worker import Worker, WorkerDied

_KILLED = 137


class Container(Worker):
    """Attaches to a container that has been created, and starts it. `close` removes it.

    Besides a worker's own exceptions, it raises `Unmeasured` if the engine goes away.
    """

    def __init__(self, api: Any, name: str, memory_mb: int) -> None:
        self._api, self.name, self._memory_mb = api, name, memory_mb
        self.after_close: Callable[[], None] = lambda: None
        streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
        self._stream = api.attach_socket(name, params=streams)
        self._socket: socket.socket = getattr(self._stream, "_sock", self._stream)
        self._socket.settimeout(None)
        api.start(name)
        (in_read, in_write), (out_read, out_write), (err_read, err_write) = (
            os.pipe() for _ in range(3)
        )
        self._attach(in_write, out_read, err_read)
        self._reader = threading.Thread(
            target=self._forward_output, args=(out_write, err_write), daemon=True
        )
        self._reader.start()
        threading.Thread(target=self._forward_input, args=(in_read,), daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._reader.is_alive()

    def streams(self) -> tuple[BinaryIO, BinaryIO]:
        """Return its output and input as files, to use in place of `receive` and `send`."""
        os.set_blocking(self._in, True)
        return os.fdopen(os.dup(self._out), "rb"), os.fdopen(os.dup(self._in), "wb")

    def copy_out(self, folders: Mapping[str, Path]) -> None:
        """Stop the container, and replace folders on this machine with its own, by their paths."""
        with contextlib.suppress(OSError):  # It may have stopped already.
            self._api.kill(self.name)
        try:
            for inside, folder in folders.items():
                replace_folder(folder, self._api.get_archive(self.name, inside)[0])
        except (OSError, KeyError, tarfile.TarError) as error:
            raise Unmeasured(f"the container's files could not be copied: {error}") from error

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.kill()
        for descriptor in (self._in, self._out, self._err):
            os.close(descriptor)
        self._reader.join()
        remove(self._api, self.name)
        self._stream.close()
        self._socket.close()
        self.after_close()

    def _forward_input(self, stdin: int) -> None:
        with contextlib.suppress(OSError), os.fdopen(stdin, "rb", buffering=0) as pipe:
            while data := pipe.read(1 << 16):
                self._socket.sendall(data)

    def _forward_output(self, stdout: int, stderr: int) -> None:
        from docker.utils.socket import STDERR, frames_iter

        with (
            contextlib.suppress(OSError),
            os.fdopen(stdout, "wb") as out,
            os.fdopen(stderr, "wb") as err,
        ):
            for stream, data in frames_iter(self._stream, tty=False):  # type: ignore[no-untyped-call]
                pipe = err if stream == STDERR else out
                pipe.write(data)
                pipe.flush()

    def _exit_error(self) -> WorkerDied:
        try:
            with contextlib.suppress(OSError):
                self._api.wait(self.name, timeout=5)
            state = self._api.inspect_container(self.name)["State"]
        except OSError as error:
            raise Unmeasured(f"the container engine failed: {error}") from error
        if state["Running"]:
            raise Unmeasured("the connection to the container was lost")
        # Not every engine sets OOMKilled, and nothing else sends this signal to the first process.
        if state.get("OOMKilled") or state["ExitCode"] == _KILLED:
            return WorkerDied(f"was killed at its memory limit of {self._memory_mb} MB", _KILLED)
        return WorkerDied(f"exited with {state['ExitCode']}", state["ExitCode"])
