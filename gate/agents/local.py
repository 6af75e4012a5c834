"""Launching `python` and `command` agents as processes on this machine."""

import contextlib
import os
import sys
from pathlib import Path

from gate.agents.exported import ExportRedirect
from gate.errors import AgentUnavailable
from gate.process.environment import clean_environment
from gate.process.worker import Worker, WorkerDied, python_worker
from gate.records.agent import AgentConfig

_ENTRY = Path(__file__).with_name("guest") / "entry.py"


class Launcher:
    """Starts the agent in `root`, with only the variables that its config lists."""

    def __init__(self, agent: AgentConfig, root: Path, redirect: ExportRedirect | None) -> None:
        self._agent, self._root = agent, root
        self._env = clean_environment(agent.variables) | {"PYTHONUNBUFFERED": "1"}
        gate_python = os.environ.get("GATE_PYTHON")
        if gate_python and os.sep in gate_python:
            # So that `command: python agent.py` finds the same packages.
            self._env["PATH"] = os.pathsep.join(
                [str(Path(gate_python).parent), *os.get_exec_path()]
            )
        self._argv = (
            [agent.interpreter or gate_python or sys.executable] if agent.python else agent.argv
        )
        if redirect:
            redirect.share_node_modules()
            self._env, self._argv = redirect.environment(self._env), redirect.argv(self._argv)

    def __call__(self) -> Worker:
        agent = self._agent
        if agent.api_key_env and not self._env.get(agent.api_key_env):
            raise AgentUnavailable(f"{agent.api_key_env} is not set, and the agent needs it")
        try:
            if not agent.python:
                return Worker(self._argv, self._root, self._env)
            worker = python_worker(_ENTRY, self._root, self._env, self._argv[0])
        except WorkerDied as error:
            raise AgentUnavailable(str(error)) from None
        # If it has died already, waiting for it to be ready will say why.
        with contextlib.suppress(WorkerDied):
            worker.send({"python": agent.python, "own_tools": agent.own_tools}, 10)
        return worker
