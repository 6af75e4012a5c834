"""Run the functions of `python` checks in worker processes with a clean environment."""

import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from gate.errors import Unmeasured
from gate.process.environment import clean_environment
from gate.process.worker import WorkerDied, WorkerPool, python_worker
from gate.records.checks import PythonCheck

_GUEST = Path(__file__).with_name("function_guest.py")


class FunctionRunner:
    """Thread-safe pools of workers, one per folder, so that no commit runs another's code."""

    def __init__(self, most_at_once: int) -> None:
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(most_at_once)
        self._pools: dict[Path, WorkerPool] = {}

    def run(
        self,
        root: Path,
        check: PythonCheck,
        fields: Mapping[str, Callable[[], Any]],
        seconds: float,
    ) -> tuple[bool, str]:
        """Return the function's result and reason. Raise `Unmeasured` if it gives none."""
        with self._lock:
            if root not in self._pools:
                env = clean_environment()
                self._pools[root] = WorkerPool(lambda: python_worker(_GUEST, root, env))
        try:
            with self._slots, self._pools[root].lend() as worker:
                deadline = time.monotonic() + seconds
                job = {"function": check.python, "args": check.args, "fields": list(fields)}
                worker.send(job, seconds)
                while "want" in (answer := worker.receive(deadline - time.monotonic())):
                    worker.send({"value": fields[answer["want"]]()}, deadline - time.monotonic())
        except TimeoutError:
            raise Unmeasured(f"{check.python} gave no answer in {seconds:g} s") from None
        except WorkerDied as death:
            raise Unmeasured(f"{check.python} {death}") from None
        if "error" in answer:
            raise Unmeasured(f"{check.python} {answer['error']}")
        return answer["holds"], answer["detail"]

    def close(self) -> None:
        with self._lock:
            pools = list(self._pools.values())
        for pool in pools:
            pool.close()
