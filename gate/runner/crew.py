"""Threads that work through a list, and can be left behind at a moment's notice."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

_LEFT, _ABANDONED = object(), object()


class Crew:
    """Unlike an executor's, these threads are daemons: a stalled request cannot delay the exit."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._abandoned = False

    def abandon(self) -> None:
        """Stop waiting for work under way, for good. Safe in a signal handler."""
        self._abandoned = True
        self._done.put(_ABANDONED)

    def work(
        self,
        items: Sequence[Item],
        task: Callable[[Item], Done],
        may_start: Callable[[], bool],
        deadline: float | None,
    ) -> Iterator[tuple[int, Done]]:
        """Yield (index, result) as items finish. They start in order, while `may_start`."""
        waiting = deque(enumerate(items))
        gate = threading.Lock()

        def serve() -> None:
            try:
                while True:
                    with gate:
                        if self._abandoned or not waiting or not may_start():
                            return
                        index, item = waiting.popleft()
                    self._done.put((index, task(item)))
            except Exception as error:  # noqa: BLE001 - raised again on the caller's thread
                self._done.put(error)
            finally:
                self._done.put(_LEFT)

        working = 0 if self._abandoned else min(self._size, len(items))
        for _ in range(working):
            threading.Thread(target=serve, daemon=True).start()
        while working:
            try:
                news = self._done.get(timeout=deadline and max(0, deadline - time.monotonic()))
            except queue.Empty:
                news = _ABANDONED
            if news is _LEFT:
                working -= 1
            elif isinstance(news, tuple):
                yield news
            else:
                self._abandoned = True
                if isinstance(news, Exception):
                    raise news
                return
