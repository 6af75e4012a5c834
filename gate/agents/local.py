"""Launching `python` and `command` agents as processes on this machine."""

import os
import sys
from pathlib import Path

from gate.errors import Hopeless
from gate.process.environment import clean_environment
from gate.process.worker import Worker, WorkerDied, python_worker
from gate.records.agent import AgentConfig

_ENTRY = Path(__file__).with_name("guest") / "entry.py"


class Launcher:
    """Starts the agent in `root`, with only the variables that its config lists."""

    def __init__(self, agent: AgentConfig, root: Path) -> None:
        self._agent, self._root = agent, root
        self._env = clean_environment(agent.variables)
        python = agent.interpreter or os.environ.get("GATE_PYTHON") or sys.executable
        self._argv = [python] if agent.python else agent.argv

    def __call__(self) -> Worker:
        try:
            if not self._agent.python:
                return Worker(self._argv, self._root, self._env)
            worker = python_worker(_ENTRY, self._root, self._env, self._argv[0])
        except WorkerDied as error:
            raise Hopeless(str(error)) from None
        worker.send({"python": self._agent.python}, 10)
        return worker
