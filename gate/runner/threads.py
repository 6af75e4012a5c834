"""A pool of threads that can be abandoned while they are still working."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_EXITED, _ABANDONED = object(), object()
_LONGEST_WAIT = threading.TIMEOUT_MAX / 2


class ThreadPool:
    """Its threads are daemons, unlike an executor's, so a stalled request cannot delay the exit."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._abandoned = False

    def abandon(self) -> None:
        """Stop waiting for running tasks, and start no more. Safe in a signal handler."""
        self._abandoned = True
        self._done.put(_ABANDONED)

    def map_unordered(
        self,
        items: Sequence[_Item],
        task: Callable[[_Item], _Result],
        may_start: Callable[[], bool],
        deadline: float | None,
    ) -> Iterator[tuple[int, _Result]]:
        """Yield (index, result) as items finish. They start in order while `may_start()` holds."""
        waiting = deque(enumerate(items))
        lock = threading.Lock()

        def serve() -> None:
            try:
                while True:
                    with lock:
                        if self._abandoned or not waiting or not may_start():
                            return
                        index, item = waiting.popleft()
                    self._done.put((index, task(item)))
            except Exception as error:  # noqa: BLE001 - raised again on the caller's thread
                self._done.put(error)
            finally:
                self._done.put(_EXITED)

        working = 0 if self._abandoned else min(self._size, len(items))
        for _ in range(working):
            threading.Thread(target=serve, daemon=True).start()
        while working:
            left = deadline and min(max(0, deadline - time.monotonic()), _LONGEST_WAIT)
            try:
                event = self._done.get(timeout=left)
            except queue.Empty:
                event = _ABANDONED
            if event is _EXITED:
                working -= 1
            elif isinstance(event, tuple):
                yield event
            else:
                self._abandoned = True
                if isinstance(event, Exception):
                    raise event
                return
