"""A child process that speaks JSON lines on its standard streams, and a pool of them."""

import contextlib
import json
import os
import selectors
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gate.process.reaper import announce, kill_group

LINE_LIMIT = 32 * 2**20
STDERR_KEPT = 8000


class WorkerDied(Exception):
    """The process could not start, ended, or broke the protocol. The text says which."""


class Worker:
    """One process in a group of its own, used by one thread at a time.

    `send` and `receive` raise `TimeoutError` when their time runs out, and else `WorkerDied`.
    """

    def __init__(self, argv: Sequence[str], cwd: Path, env: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise WorkerDied(f"could not start {argv[0]}: {error.strerror}") from error
        announce(self._process.pid, True)
        process = self._process
        assert process.stdin and process.stdout and process.stderr
        self._streams = (process.stdin, process.stdout, process.stderr)
        self._attach(*(stream.fileno() for stream in self._streams))

    def _attach(self, stdin: int, stdout: int, stderr: int) -> None:
        self._in, self._out, self._err = stdin, stdout, stderr
        self._selector = selectors.PollSelector()
        for descriptor in (self._out, self._err):
            self._selector.register(descriptor, selectors.EVENT_READ)
        os.set_blocking(self._in, False)
        self._output, self._errors = bytearray(), bytearray()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def send(self, message: dict[str, Any], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        unsent = memoryview(json.dumps(message).encode() + b"\n")
        while unsent:
            try:
                unsent = unsent[os.write(self._in, unsent) :]
            except BlockingIOError:
                self._selector.register(self._in, selectors.EVENT_WRITE)
                self._wait(deadline)
                self._selector.unregister(self._in)
            except BrokenPipeError:
                raise self._death() from None

    def receive(self, seconds: float) -> dict[str, Any]:
        """The next JSON object. Any other line is taken for logging, and kept with stderr."""
        deadline = time.monotonic() + seconds
        while True:
            while (end := self._output.find(b"\n")) < 0:
                if len(self._output) > LINE_LIMIT:
                    raise WorkerDied(f"wrote a line over the limit of {LINE_LIMIT >> 20} MiB")
                if self._out not in self._selector.get_map():
                    raise self._death()
                self._wait(deadline)
            line = bytes(self._output[: end + 1])
            del self._output[: end + 1]
            with contextlib.suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(line), dict):
                    return message
            self._keep(line)

    def take_stderr(self) -> str:
        """The end of what it has logged since this was last asked."""
        if self._err in self._selector.get_map():
            for key, _ in self._selector.select(0):
                if key.fd == self._err:
                    self._read(self._err)
        text = self._errors.decode(errors="replace")
        self._errors.clear()
        return text

    def kill(self) -> None:
        """End it and all that it started. Any thread may call this."""
        kill_group(self._process.pid)

    def close(self) -> None:
        self.kill()
        self._process.wait()
        announce(self._process.pid, False)
        for stream in self._streams:
            stream.close()

    def _wait(self, deadline: float) -> None:
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        ready = self._selector.select(min(left, 0.5))
        # A grandchild can hold the pipes open after the worker itself has gone.
        if not ready and not self.alive:
            raise self._death()
        for key, _ in ready:
            if key.fd != self._in:
                self._read(key.fd)

    def _read(self, descriptor: int) -> None:
        data = os.read(descriptor, 1 << 18)
        if not data:
            self._selector.unregister(descriptor)
        if descriptor == self._err:
            self._keep(data)
        else:
            self._output += data or b"\n"

    def _keep(self, data: bytes) -> None:
        self._errors += data
        del self._errors[:-STDERR_KEPT]

    def _death(self) -> WorkerDied:
        try:
            code = self._process.wait(2)
        except subprocess.TimeoutExpired:
            return WorkerDied("closed its standard streams")
        return WorkerDied(f"was ended by signal {-code}" if code < 0 else f"exited with {code}")


def python_worker(
    script: Path, root: Path, env: dict[str, str], interpreter: str | None = None
) -> Worker:
    """Run `serve(guest)` of a script of ours, which uses only the standard library, in `root`."""
    guest = Path(__file__).with_name("guest.py")
    start = (
        "import sys; sys.path[:] = filter(None, sys.path); "
        f"import runpy; runpy.run_path({str(guest)!r}, run_name='__main__')"
    )
    python = interpreter or os.environ.get("GATE_PYTHON") or sys.executable
    return Worker([python, "-c", start, str(script)], root, env)


class WorkerPool:
    """Lends each trial a worker of its own, and reuses those that came back in good order."""

    def __init__(self, start: Callable[[], Worker]) -> None:
        self._start = start
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._lent: set[Worker] = set()
        self._closed = False

    @contextlib.contextmanager
    def lend(self) -> Iterator[Worker]:
        """A worker, which is destroyed if the block raises."""
        worker = self._take()
        reusable = False
        try:
            yield worker
            reusable = worker.alive
        finally:
            with self._lock:
                self._lent.discard(worker)
                reusable = reusable and not self._closed
                if reusable:
                    self._idle.append(worker)
            if not reusable:
                worker.close()

    def _take(self) -> Worker:
        with self._lock:
            if self._closed:
                raise WorkerDied("was stopped")
            worker = self._idle.pop() if self._idle else None
        if worker and not worker.alive:
            worker.close()
            worker = None
        worker = worker or self._start()
        with self._lock:
            self._lent.add(worker)
        return worker

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, self._idle = self._idle, []
            for worker in self._lent:
                worker.kill()
        for worker in idle:
            worker.close()
