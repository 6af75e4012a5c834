"""A user's shell script as a child process, with the end of its output kept."""

import contextlib
import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path

from gate.process.reaper import register, tagged, unregister
from gate.process.reaper_script import kill_group

_BYTES_KEPT = 2**18
_LINES_SHOWN = 20
_CHARACTERS_SHOWN = 1500
_GRACE_SECONDS = 3


class ShellProcess:
    """A script in its own process group, which stops at the first command that fails.

    Like a workflow's `run` step, it is given to bash, or to sh where there is no bash.
    """

    def __init__(self, script: str, cwd: Path, env: dict[str, str]) -> None:
        self._process = subprocess.Popen(
            shell_argv(script),
            cwd=cwd,
            env=tagged(env),
            # An open pipe, since some servers stop at the end of their input.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
        register(self._process.pid, _GRACE_SECONDS)
        self._output, self._was_cut = b"", False
        self._closing = threading.Lock()
        self._closed = False
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def end_input(self) -> None:
        """Close the script's standard input, so that a prompt fails instead of waiting."""
        assert self._process.stdin
        self._process.stdin.close()

    def wait(self, seconds: float) -> int | None:
        """Return the exit code, or None if the script is still running after `seconds`."""
        try:
            return self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None

    def last_output(self, redact: Callable[[str], str]) -> str:
        """Return the last lines of its output, which are redacted before they are chosen."""
        lines = redact(self._output.decode(errors="replace")).splitlines()
        # A line that has lost its beginning could hold the end of a secret.
        whole = [line for line in lines[self._was_cut :] if line.strip()]
        return "\n".join(whole[-_LINES_SHOWN:])[-_CHARACTERS_SHOWN:]

    def close(self) -> None:
        """End the script and all that it started. Any thread may call this.

        SIGTERM comes first, since that is how a client such as `docker run` stops its container.
        """
        with self._closing:
            if self._closed:
                return
            self._closed = True
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGTERM)
            self._reader.join(_GRACE_SECONDS)
            kill_group(self._process.pid)
            self._process.wait()
            unregister(self._process.pid)
            self.end_input()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as stream:
            while data := stream.read(_BYTES_KEPT):
                output = self._output + data
                self._was_cut |= len(output) > _BYTES_KEPT
                self._output = output[-_BYTES_KEPT:]


def shell_argv(script: str) -> list[str]:
    """Return the command that runs a user's script."""
    return [shutil.which("bash") or "/bin/sh", "-ec", script]


def describe_exit(code: int) -> str:
    """Return how a process ended, as words that follow its name."""
    return f"was ended by signal {-code}" if code < 0 else f"exited with {code}"
