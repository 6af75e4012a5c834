"""Starting a process that cleans up after the gate, even if the gate is killed outright.

The process runs a script that waits for the end of its standard input. The kernel closes that
pipe however the gate ends. There are two such scripts: `reaper_script.py`, which runs without
site-packages, and `containers/janitor.py`, which needs the docker SDK.
"""

import contextlib
import json
import subprocess
import sys
from collections.abc import Sequence


class CleanupProcess:
    """A Python process in its own session, so that a signal to the gate's group misses it.

    `arguments` are those of the interpreter: its options, the script, and the script's arguments.
    """

    def __init__(self, arguments: Sequence[str], env: dict[str, str]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=env,
            bufsize=0,
            start_new_session=True,
        )
        assert self._process.stdin
        self._stdin = self._process.stdin

    def send(self, message: object) -> None:
        """Write one line of JSON to the script, unless it has died."""
        with contextlib.suppress(BrokenPipeError):
            self._stdin.write(json.dumps(message).encode() + b"\n")

    def trigger(self) -> None:
        """Make the script clean up now, without waiting for it to finish."""
        self._stdin.close()

    def cancel(self) -> None:
        """Kill the script before it cleans anything up."""
        self._process.kill()
        self._process.wait()
        self._stdin.close()
