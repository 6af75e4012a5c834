"""Running an agent's `setup` once in each version's folder, apart from every other version."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from gate.errors import AgentUnavailable, Unmeasured
from gate.process.private import PrivateFolders
from gate.process.reaper import scratch_folder
from gate.process.shell import ShellProcess, describe_exit
from gate.records.agent import AgentConfig
from gate.records.requests import AgentVersion

SETUP_SECONDS = 3600
_STARTS_EMPTY = "A setup starts with no Python packages, and gets only the variables in `env`."
_SERVICE_ADVICE = "A service belongs in `start`."
_Explain = Callable[[ShellProcess, str, str], str]

_lock = threading.Lock()
_by_folder: dict[Path, "Installation"] = {}


class Installation:
    """What `setup` installs for one folder. All agents that are open on that folder share it."""

    def __init__(self, version: AgentVersion) -> None:
        self.agent, self.users = version.config.agent, 0
        self._root, self._checkout_root = version.root.resolve(), version.checkout_root
        self._resources = contextlib.ExitStack()
        self.folders = PrivateFolders(self._resources.enter_context(scratch_folder()))
        self._running = threading.Lock()
        self._process: ShellProcess | None = None
        self._failure: str | None = None
        self._has_run = self._closed = False

    def environment(self, env: dict[str, str]) -> dict[str, str]:
        """Return `env` with this version's own Python, programs and home in place of others."""
        env = env | self.folders.variables()
        own = [self.folders.python.parent, self._root / ".venv/bin"]
        if os.sep in (interpreter := self.agent.interpreter or ""):
            own.insert(0, self._root / Path(interpreter).parent)
            del env["VIRTUAL_ENV"]
        return env | {"PATH": os.pathsep.join([*map(str, own), *os.get_exec_path(env)])}

    def run_once(self, script: str, env: dict[str, str], explain: _Explain) -> str | None:
        """Run the script, unless it has been run. Return how it failed, or None."""
        with self._running:
            if not self._has_run:
                try:
                    self._failure = self._run(script, env, explain)
                except (OSError, Unmeasured) as error:
                    self._failure = f"could not start: {error}"
                self._has_run = True
            return self._failure

    def close(self) -> None:
        self._closed = True
        if self._process:
            self._process.close()
        self._resources.close()

    def _run(self, script: str, env: dict[str, str], explain: _Explain) -> str | None:
        interpreter = self.agent.interpreter
        named = interpreter if interpreter and os.sep not in interpreter else None
        self.folders.create(named or default_python(), self._checkout_root or self._root)
        self._process = process = ShellProcess(script, self._root, env)
        with contextlib.closing(process):
            process.end_input()
            code = process.wait(0 if self._closed else SETUP_SECONDS)
        if code is None:
            return explain(process, f"did not finish in {SETUP_SECONDS} s", _SERVICE_ADVICE)
        if code:
            return explain(process, describe_exit(code), _STARTS_EMPTY)
        if interpreter and not named and not (self._root / interpreter).exists():
            return f"did not make {interpreter}; make it there, or leave out `interpreter`"
        return None


@contextlib.contextmanager
def shared_installation(version: AgentVersion) -> Iterator[Installation]:
    """Yield the installation of a version's folder. It is removed when its last user leaves."""
    folder = version.root.resolve()
    with _lock:
        found = _by_folder[folder] = _by_folder.get(folder) or Installation(version)
        if _recipe(found.agent) != _recipe(version.config.agent):
            raise AgentUnavailable(
                "agents in one folder would overwrite each other's builds; "
                "give them the same `setup`, `env` and `interpreter`"
            )
        found.users += 1
    try:
        yield found
    finally:
        with _lock:
            found.users -= 1
            if not found.users:
                _by_folder.pop(folder).close()


def default_python() -> str:
    """Return the interpreter of an agent whose config names none."""
    return os.environ.get("GATE_PYTHON") or sys.executable


def _recipe(agent: AgentConfig) -> object:
    return agent.setup, {*agent.env}, agent.interpreter
