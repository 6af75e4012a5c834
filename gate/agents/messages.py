"""Receiving an agent's messages, including one that follows other output on the same line."""

import contextlib
import itertools
import json
import re
import time
from collections import Counter
from typing import Any

from gate.process.worker import Worker

# Not "error": logs often end in a provider's error of that type.
_TYPES = ("ready", "call", "step", "say", "report", "spans", "reply")
_OBJECT_START = re.compile(rb'\{\s*"')
_STARTS_TRIED = 20


class MessageReader:
    """Reads the messages of one process.

    Text that is printed with no newline ends up in front of the next message. A log line that
    quotes a message looks just the same, so a message that comes both ways in a turn counts once.
    """

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._alone: Counter[str] = Counter()
        self._after_text: Counter[str] = Counter()

    def receive(self, seconds: float) -> dict[str, Any]:
        """Return the next message. Raises as `Worker.receive` does."""
        deadline = time.monotonic() + seconds
        while True:
            message, line = self._worker.receive_line(deadline)
            same, other = self._alone, self._after_text
            if message is None:
                message, same, other = _trailing_message(line), other, same
            if message is None:
                continue
            key = json.dumps(message, sort_keys=True)
            same[key] += 1
            if same[key] > other[key]:
                if message.get("type") == "reply":
                    same.clear()
                    other.clear()
                return message


def _trailing_message(line: bytes) -> dict[str, Any] | None:
    """Return the message in which a line ends, if there is one."""
    for start in itertools.islice(_OBJECT_START.finditer(line), _STARTS_TRIED):
        with contextlib.suppress(ValueError, RecursionError):
            message: dict[str, Any] = json.loads(line[start.start() :])
            return message if message.get("type") in _TYPES else None
    return None
