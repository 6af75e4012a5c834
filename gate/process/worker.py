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
from typing import Any, TypeVar

from gate.process.opened_log import OPENED_LOG
from gate.process.reaper import register, tagged, unregister
from gate.process.reaper_script import kill_group
from gate.process.shell import describe_exit

LINE_LIMIT = 32 * 2**20
STDERR_KEPT = 8000

_Ready = TypeVar("_Ready")


def log_tail(text: str, limit: int = STDERR_KEPT) -> str:
    """Return the end of a log. A cut is marked, so that a secret across it can be redacted."""
    return text if len(text) <= limit else "…" + text[1 - limit :]


class WorkerDied(Exception):
    """The process could not start, ended, or broke the protocol. The text says which."""

    def __init__(self, text: str, code: int | None = None) -> None:
        super().__init__(text)
        self.code = code
        """The exit code, if the process has ended."""


class PoolClosed(WorkerDied):
    """A worker was requested from a pool that has been closed."""


class Worker:
    """One process in its own process group, used by one thread at a time.

    `send` and `receive` raise `TimeoutError` when their time runs out, and `WorkerDied` for any
    other failure. With `grace`, the process gets SIGTERM and that many seconds to exit before it is
    killed.
    """

    _grace: float = 0
    _kill_at: float | None = None

    def __init__(
        self, argv: Sequence[str], cwd: Path, env: dict[str, str], grace: float = 0
    ) -> None:
        self._grace = grace
        pipe, env = subprocess.PIPE, tagged(env)
        try:
            self._process = subprocess.Popen(
                argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise WorkerDied(f"could not start {argv[0]}: {error.strerror}") from error
        register(self._process.pid, grace)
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
                if len(self._output) > LINE_LIMIT:
                    raise WorkerDied(f"wrote over {LINE_LIMIT >> 20} MiB without reading") from None
                self._selector.register(self._in, selectors.EVENT_WRITE)
                self._wait(deadline)
                self._selector.unregister(self._in)
            except BrokenPipeError:
                raise self._exit_error() from None

    def receive(self, seconds: float) -> dict[str, Any]:
        """Return the next JSON object. Any other line is logging, and is kept with stderr."""
        deadline = time.monotonic() + seconds
        while (message := self.receive_line(deadline)[0]) is None:
            pass
        return message

    def receive_line(self, deadline: float) -> tuple[dict[str, Any] | None, bytes]:
        """Return the next line's JSON object and the line. A line that is no object is logged."""
        while (end := self._output.find(b"\n")) < 0:
            if len(self._output) > LINE_LIMIT:
                raise WorkerDied(f"wrote a line over the limit of {LINE_LIMIT >> 20} MiB")
            if self._out not in self._selector.get_map():
                raise self._exit_error()
            self._wait(deadline)
        line = bytes(self._output[: end + 1])
        del self._output[: end + 1]
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(line), dict):
                return message, line
        self._log(line)
        return None, line

    def receive_bytes(self, deadline: float) -> bytes:
        """Return the next piece of the output, whatever it holds. A newline is added at its end."""
        while not self._output:
            if self._out not in self._selector.get_map():
                raise self._exit_error()
            self._wait(deadline)
        piece = bytes(self._output)
        self._output.clear()
        return piece

    def take_stderr(self) -> str:
        """Return the end of what the process has logged since the last call."""
        if self._err in self._selector.get_map():
            for key, _ in self._selector.select(0):
                if key.fd == self._err:
                    self._read(self._err)
        text = log_tail(self._errors.decode(errors="replace"))
        self._errors.clear()
        return text

    def begin_grace(self) -> None:
        """Send SIGTERM, once, to a process that has a grace period."""
        if self._grace and self._kill_at is None:
            self._kill_at = time.monotonic() + self._grace
            self._process.terminate()

    def kill(self) -> None:
        """Kill the process and all that it started. Any thread may call this."""
        self.begin_grace()
        if self._kill_at is not None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(self._kill_at - time.monotonic())
        kill_group(self._process.pid)

    def close(self) -> None:
        self.kill()
        self._process.wait()
        unregister(self._process.pid)
        for stream in self._streams:
            stream.close()

    def _wait(self, deadline: float) -> None:
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        ready = self._selector.select(min(left, 0.5))
        # A grandchild can hold the pipes open after the worker itself has gone.
        if not ready and not self.alive:
            raise self._exit_error()
        for key, _ in ready:
            if key.fd != self._in:
                self._read(key.fd)

    def _read(self, descriptor: int) -> None:
        data = os.read(descriptor, 1 << 18)
        if not data:
            self._selector.unregister(descriptor)
        if descriptor == self._err:
            self._log(data)
        else:
            self._output += data or b"\n"

    def _log(self, data: bytes) -> None:
        self._errors += data
        # A character takes up to four bytes, and `log_tail` must still see that there was more.
        del self._errors[: -4 * (STDERR_KEPT + 1)]

    def _exit_error(self) -> WorkerDied:
        try:
            code = self._process.wait(2)
        except subprocess.TimeoutExpired:
            return WorkerDied("closed its standard streams")
        return WorkerDied(describe_exit(code), code)


def python_worker(
    script: Path, root: Path, env: dict[str, str], interpreter: str | None = None, grace: float = 0
) -> Worker:
    """Start a worker in `root` that runs the `serve(guest)` function of one of the gate's scripts.

    The script may import only the standard library.
    """
    guest = Path(__file__).with_name("guest.py")
    start = (
        "import sys; sys.path[:] = filter(None, sys.path); "
        f"import runpy; runpy.run_path({str(guest)!r}, run_name='__main__')"
    )
    python = interpreter or os.environ.get("GATE_PYTHON") or sys.executable
    argv = [python, "-c", start, str(script), *OPENED_LOG.worker_arguments(script)]
    return Worker(argv, root, env, grace)


class WorkerPool:
    """Workers that each serve one trial at a time. Safe across threads.

    With `reuse`, a worker that comes back healthy serves another trial. `start_slots` limits how
    many workers are starting at once.
    """

    def __init__(
        self,
        start: Callable[[], Worker],
        *,
        reuse: bool = True,
        start_slots: threading.Semaphore | None = None,
    ) -> None:
        self.reuse = reuse
        self.closed = False
        self._start = start
        self._start_slots = start_slots or contextlib.nullcontext()
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._running: set[Worker] = set()

    @contextlib.contextmanager
    def lend(self) -> Iterator[Worker]:
        """Yield any live worker, with no wait for it to be ready. Kill it if the block raises."""
        worker = self.acquire(lambda new: new, lambda idle: idle if idle.alive else None)
        healthy = False
        try:
            yield worker
            healthy = worker.alive
        finally:
            self.release(worker, healthy=healthy)

    def acquire(
        self,
        await_start: Callable[[Worker], _Ready],
        await_reuse: Callable[[Worker], _Ready | None],
    ) -> _Ready:
        """Take an idle worker or start one, and return what its readiness hook returns.

        `await_start` gets a new worker, which is killed if the hook raises. `await_reuse` gets an
        idle one, and returns None to have it replaced. The caller must `release` the worker.
        Raises `PoolClosed` after `close`.
        """
        if (ready := self._take_idle(await_reuse)) is not None:
            return ready
        with self._start_slots:
            # A worker may have come back during the wait for a slot.
            if (ready := self._take_idle(await_reuse)) is not None:
                return ready
            return self._start_new(await_start)

    def release(self, worker: Worker, *, healthy: bool) -> None:
        """Take a worker back. Keep it if it is healthy and may be reused, and else kill it."""
        with self._lock:
            if healthy and self.reuse and not self.closed:
                self._idle.append(worker)
                return
        self._discard(worker)

    def close(self) -> None:
        """Kill every worker, including those that are in use."""
        with self._lock:
            self.closed = True
            idle, self._idle = self._idle, []
            for worker in self._running:
                worker.begin_grace()
            for worker in self._running:
                worker.kill()
        for worker in idle:
            self._discard(worker)

    def _take_idle(self, await_reuse: Callable[[Worker], _Ready | None]) -> _Ready | None:
        while True:
            with self._lock:
                if not self._idle:
                    return None
                worker = self._idle.pop()
            if (ready := await_reuse(worker)) is not None:
                return ready
            self._discard(worker)

    def _start_new(self, await_start: Callable[[Worker], _Ready]) -> _Ready:
        self._require_open()
        worker = self._start()
        try:
            with self._lock:
                self._running.add(worker)
            # If the pool was closed while the worker started, `close` did not see it.
            self._require_open()
            return await_start(worker)
        except BaseException:
            self._discard(worker)
            raise

    def _require_open(self) -> None:
        if self.closed:
            raise PoolClosed("was stopped")

    def _discard(self, worker: Worker) -> None:
        with self._lock:
            self._running.discard(worker)
        worker.close()
