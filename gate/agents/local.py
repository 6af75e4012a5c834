"""Running one version's programs on this machine: its `setup`, its service and the agent."""

import contextlib
import time
from collections.abc import Iterable
from pathlib import Path

from gate.agents.exported import ExportRedirect
from gate.agents.installation import default_python, shared_installation
from gate.agents.pool import with_cause
from gate.errors import AgentUnavailable
from gate.process.environment import EditEnvironment, clean_environment, granted, with_gate_python
from gate.process.shell import ShellProcess
from gate.process.worker import Worker, WorkerDied, python_worker
from gate.records.agent import with_port
from gate.records.protocols import Agent, FullSession
from gate.records.requests import AgentVersion
from gate.store.redaction import Redactor

_ENTRY = Path(__file__).with_name("guest") / "entry.py"


class Launcher:
    """Starts a version's programs in its folder, with only the variables that its config lists."""

    def __init__(self, version: AgentVersion) -> None:
        self._agent, self._root = version.config.agent, version.root
        self.whose = _whose(version)
        self._redactor = Redactor()
        self._redactor.add(granted(self._agent.variables))
        self._installation = self._redirect = None
        with contextlib.ExitStack() as stack:
            if self._agent.setup:
                self._installation = stack.enter_context(shared_installation(version))
            if version.checkout_root:
                private = self._installation.folders.top if self._installation else None
                self._redirect = ExportRedirect(self._root, version.checkout_root, private)
                stack.callback(self._redirect.close)
                self._redirect.share_node_modules()
            self._env, self._argv = self._environment(self._agent.variables), self._command()
            self._start = self._script(self._agent.start or "")
            self._resources = stack.pop_all()

    def set_up(self) -> None:
        """Run `setup`, unless it has been run. Raises `AgentUnavailable` if it failed."""
        if self._installation:
            script, env = self._script(self._agent.setup or ""), self._environment(self._agent.env)
            if failure := self._installation.run_once(script, env, self.explain):
                raise AgentUnavailable(f"{self.whose} `setup` {failure}")

    def start_service(self, port: int, proxy: EditEnvironment) -> ShellProcess:
        """Run `start`, without waiting for the service to listen."""
        try:
            return ShellProcess(
                with_port(self._start, port), self._root, self._with_key(port, proxy)
            )
        except OSError as error:
            raise AgentUnavailable(f"{self.whose} service could not start: {error}") from None

    def start_agent(self, port: int | None, proxy: EditEnvironment) -> Worker:
        """Start a `python` or `command` agent. `port` is that of its service, if it has one."""
        agent, env = self._agent, self._with_key(port, proxy)
        argv = [with_port(word, port) for word in self._argv] if port else self._argv
        try:
            if not agent.python:
                return Worker(argv, self._root, env)
            worker = python_worker(_ENTRY, self._root, env, argv[0])
        except WorkerDied as error:
            raise AgentUnavailable(str(error)) from None
        # If it has died already, waiting for it to be ready will say why.
        with contextlib.suppress(WorkerDied):
            worker.send(
                {"python": agent.python, "own_tools": agent.own_tools, "patch": agent.patch}, 10
            )
        return worker

    def last_output(self, process: ShellProcess) -> str:
        """Return the end of a script's output, redacted."""
        return process.last_output(self._redactor.redact)

    def explain(self, process: ShellProcess, what: str, advice: str) -> str:
        """Return why a script failed. The cause comes first, since reports shorten a message."""
        output = self.last_output(process)
        quoted = f"Its last output:\n{output}" if output else "It printed nothing."
        # Reports put it all on one line, where the brackets set the advice apart from the output.
        return "\n".join(filter(None, [with_cause(what, output), advice and f"({advice})", quoted]))

    def raise_if_refused(self) -> None:
        """Raise `AgentUnavailable` if this is an export that has needed another version's files."""
        if self._redirect:
            self._redirect.raise_if_refused()

    def close(self) -> None:
        self._resources.close()

    def _environment(self, names: Iterable[str]) -> dict[str, str]:
        env = with_gate_python(clean_environment(names)) | {"PYTHONUNBUFFERED": "1"}
        if self._redirect:
            env = self._redirect.environment(env)
        return self._installation.environment(env) if self._installation else env

    def _command(self) -> list[str]:
        argv = self._agent.argv
        if self._agent.python:
            own = self._installation and str(self._installation.folders.python)
            argv = [self._agent.interpreter or own or default_python()]
        return self._redirect.argv(argv) if self._redirect and argv else argv

    def _script(self, script: str) -> str:
        return self._redirect.script(script) if self._redirect else script

    def _with_key(self, port: int | None, proxy: EditEnvironment) -> dict[str, str]:
        """Return the environment of the agent and its service, which must hold the agent's key."""
        env = proxy(self._env)
        if (name := self._agent.api_key_env) and not env.get(name):
            raise AgentUnavailable(f"{name} is not set, and the agent needs it")
        return env | {"PORT": str(port)} if port else env


class LocalAgent:
    """An agent on this machine, which is set up before its first trial.

    Once an export has needed another version's code or packages, all its trials are errors.
    """

    def __init__(self, launcher: Launcher, agent: Agent) -> None:
        self._launcher, self._agent = launcher, agent

    def converse(self, session: FullSession) -> None:
        try:
            began = time.monotonic()
            try:
                self._launcher.set_up()
            finally:
                session.extend_deadline(time.monotonic() - began)
            self._agent.converse(session)
        finally:
            self._launcher.raise_if_refused()

    def close(self) -> None:
        self._agent.close()
        self._launcher.close()


def _whose(version: AgentVersion) -> str:
    """Return the version's name as a possessive, for messages."""
    if version.commit:
        return "the base's" if version.name == "base" else f"commit {version.commit[:7]}'s"
    # `gate baseline` also opens the working tree as the base.
    return "the change's" if version.name in ("change", "base") else f"{version.name}'s"
