"""Test an agent's code in a container, or in a subprocess if there is no container engine."""

import contextlib
import os
import re
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gate.errors import AgentUnavailable, Unmeasured
from gate.process.containers.engine import PYTHON_IMAGE, Engine, NoEngine, Spec
from gate.process.environment import granted
from gate.process.reaper import scratch_folder
from gate.process.worker import Worker, WorkerDied

MEMORY_MB = 512

_GUEST = Path(__file__).with_name("code_guest.py")
_LIMITS = {"memory": MEMORY_MB << 20, "output": 1 << 20, "file_size": 16 << 20}
# Each arena of glibc reserves 64 MB, so that a few threads would use up the limit on memory.
_ENV = {"MALLOC_ARENA_MAX": "1"}
_PYTHON = ["-I", "-B", "-X", "utf8"]
_GRACE_SECONDS = 60


class Sandbox:
    """A thread-safe runner that gives every solution a fresh container or process."""

    def __init__(self, most_at_once: int) -> None:
        # More solutions at once than there are cores would spend their time limits waiting.
        self._slots = threading.Semaphore(most_at_once)
        self._image_lock = threading.Lock()
        self._engine: Engine | None = None
        self._images: dict[str | None, str | AgentUnavailable | None] = {}
        self._running: set[Worker] = set()
        self._closed = False
        self.notes: list[str] = []

    def run(
        self, code: str, tests: list[str] | str, seconds: float, image: str | None
    ) -> tuple[bool, str]:
        """Return whether `code` passes, and a summary. With `image` set, never use a subprocess."""
        with self._slots, self._started(image, seconds) as worker:
            try:
                worker.receive(_GRACE_SECONDS)
                worker.send(
                    {"code": code, "tests": tests, "seconds": seconds, **_LIMITS}, _GRACE_SECONDS
                )
            except (TimeoutError, WorkerDied) as error:
                reason = worker.take_stderr().strip()[-200:] or str(error) or "no answer"
                raise Unmeasured(f"the sandbox did not start: {reason}") from None
            try:
                report = worker.receive(seconds + _GRACE_SECONDS)
            except (TimeoutError, WorkerDied) as error:
                if self._closed:
                    raise Unmeasured("the run was stopped") from None
                report = {"tried": [], "stopped": f"the sandbox {str(error) or 'hung'}"}
        if isinstance(tests, str):
            return _harness_verdict(tests, report["tried"], report["stopped"])
        return _assertions_verdict(tests, report["tried"], report["stopped"])

    def close(self) -> None:
        self._closed = True
        for worker in list(self._running):
            worker.kill()
        if self._engine:
            self._engine.close()

    @contextlib.contextmanager
    def _started(self, image: str | None, seconds: float) -> Iterator[Worker]:
        found = self._image(image)
        with contextlib.ExitStack() as stack:
            worker: Worker
            if self._closed:
                raise Unmeasured("the run was stopped")
            if found and self._engine:
                worker = self._engine.start(_spec(found, seconds))
            else:
                worker = _subprocess(stack.enter_context(scratch_folder()))
            stack.callback(worker.close)
            self._running.add(worker)
            stack.callback(self._running.discard, worker)
            yield worker

    def _image(self, name: str | None) -> str | None:
        """Return the image's id, or None for a subprocess. The choice is made once per run."""
        with self._image_lock:
            if name not in self._images:
                self._images[name] = self._choose(name)
        if isinstance(found := self._images[name], AgentUnavailable):
            raise Unmeasured(f"the sandbox is unavailable: {found}")
        return found

    def _choose(self, name: str | None) -> str | AgentUnavailable | None:
        try:
            self._engine = self._engine or Engine()
            image = self._engine.fetch(name or PYTHON_IMAGE)
        except AgentUnavailable as error:
            if name:
                return error
            why = "no container engine answers" if isinstance(error, NoEngine) else error
            reach = "It can reach this machine's files and network."
            self.notes.append(f"Code ran in a limited subprocess, because {why}. {reach}")
            return None
        self.notes.append(f"Code ran in a container of {name or PYTHON_IMAGE}, without network.")
        return image


def _spec(image: str, seconds: float) -> Spec:
    return Spec(
        image,
        seconds,
        command=["python3", *_PYTHON, _GUEST.name],
        env=_ENV,
        files={_GUEST.name: _GUEST.read_bytes()},
        memory_mb=MEMORY_MB + 128,
        processes=128,
        user="65534",
    )


def _subprocess(folder: Path) -> Worker:
    env = {"PATH": os.defpath, "HOME": str(folder), "TMPDIR": str(folder), **_ENV}
    try:
        # -S keeps the gate's own packages out, as they are out of the container.
        argv = [sys.executable, *_PYTHON, "-S", str(_GUEST)]
        return Worker(argv, folder, env | granted(["LD_LIBRARY_PATH"]))
    except WorkerDied as error:
        raise Unmeasured(f"the sandbox {error}") from None


def _assertions_verdict(
    tests: list[str], tried: list[dict[str, Any]], stopped: str
) -> tuple[bool, str]:
    faults = [
        f"#{number} {_abridged(source)}" + ("" if fault == "AssertionError" else f" ({fault})")
        for number, (source, event) in enumerate(zip(tests, tried, strict=False), 1)
        if (fault := event["fault"])
    ]
    summary = f"{len(tried) - len(faults)}/{len(tests)} passed"
    problems = [f"failed {'; '.join(faults)}"] if faults else []
    if len(tried) < len(tests) or stopped.startswith("wrote"):
        problems.insert(0, stopped)
    return not problems, "; ".join([summary, *problems])


def _abridged(source: str) -> str:
    line = " ".join(source.split()).removeprefix("assert ")
    return line if len(line) <= 80 else line[:79] + "…"


def _harness_verdict(harness: str, tried: list[dict[str, Any]], stopped: str) -> tuple[bool, str]:
    """A harness passes by running to its end, and by its own markers if it prints any."""
    if not tried or stopped.startswith("wrote"):
        return False, stopped
    markers = "\n".join(tried[0]["markers"])
    counts = re.findall(r"^__PASSED__: *(\d+) */ *(\d+)", markers, re.MULTILINE)
    problems = [f"failed: {text}" for text in re.findall(r"^__FAILURES__:?(.*)", markers, re.M)]
    problems += filter(None, [tried[0]["fault"]])
    if "__PASSED__" in harness and not counts and not problems:
        problems.append("the harness printed no __PASSED__:n/m")
    complete = all(0 < int(total) == int(passed) for passed, total in counts)
    summaries = [f"{passed}/{total} passed" for passed, total in counts]
    return complete and not problems, "; ".join(summaries + problems) or "the harness passed"
