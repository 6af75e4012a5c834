"""A Python world's `_teardown` runs once, however its trial ends."""

import contextlib
import signal

import pytest

from gate.errors import Unmeasured
from gate.world.worlds import Worlds
from tests.support.processes import start, wait_until
from tests.world.opening import bound

WORLD = """
import time
from pathlib import Path

class Yard:
    def __init__(self):
        self.stuck = False

    def do(self, what: str):
        if what == "hang":
            Path("hanging").touch()
            time.sleep(600)
        self.stuck = what == "stick"
        return {"fine": 1, "stick": 1, "fail": 1}[what.lower()]

    def share(self, among: int):
        return 12 / among

    def check_success(self):
        return True

    async def _teardown(self):
        print("tearing down")
        with open("log", "a") as log:
            log.write("x")
        if self.stuck:
            raise OSError("held-out words")
"""
AGENT = """
import json, pathlib, sys, time
print(json.dumps({"type": "ready"}))
if json.loads(input())["message"] == "hang":
    print(json.dumps({"type": "call", "name": "do", "args": {"what": "hang"}}))
else:
    pathlib.Path("hanging").touch()
time.sleep(600)
"""


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    """A case, its worlds, and the file in which each teardown leaves a mark."""
    root = tmp_path_factory.mktemp("yard")
    (root / "yard.py").write_text(WORLD, encoding="utf-8")
    case = bound({"python": "yard.py:Yard"}, root=root, config={"limits": {"seconds": 30}})
    assert (root / "log").read_text() == "x", "loading builds an instance too"
    with contextlib.closing(Worlds()) as worlds:
        yield case, worlds, root / "log"


def test_it_runs_after_a_finished_trial_and_is_no_tool(yard):
    case, worlds, log = yard
    log.write_text("")
    live = worlds.open(case, 0)
    assert [tool.name for tool in live.tools] == ["do", "share"]
    assert "invalid among" in live.call("share", {"among": 0}).error
    assert log.read_text() == ""
    assert live.finish()["success"]
    assert log.read_text() == "x"


def test_its_failure_is_a_warning_that_changes_no_outcome(yard, capsys):
    case, worlds, log = yard
    log.write_text("")
    live = worlds.open(case, 0)
    live.call("do", {"what": "stick"})
    assert live.finish()["success"]
    warning = capsys.readouterr().err
    assert "_teardown" in warning
    assert "OSError at yard.py:" in warning
    assert "held-out" not in warning
    assert log.read_text() == "x"


def test_it_runs_after_a_bug_in_the_world(yard):
    case, worlds, log = yard
    log.write_text("")
    with pytest.raises(Unmeasured, match="KeyError"):
        worlds.open(case, 0).call("do", {"what": "BUG"})
    assert log.read_text() == "x"


@pytest.mark.slow
def test_it_runs_after_a_tool_hangs(yard):
    case, worlds, log = yard
    hasty = bound({"python": "yard.py:Yard"}, root=case.root, config={"limits": {"seconds": 0.2}})
    log.write_text("")
    with pytest.raises(Unmeasured, match="did not answer"):
        worlds.open(hasty, 0).call("do", {"what": "hang"})
    assert log.read_text() == "x"


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("message", ["hang", "wait"])
def test_it_runs_when_the_gate_is_stopped(project, number, message):
    project.write("yard.py", WORLD)
    project.write("agent.py", AGENT)
    config = {"agent": {"command": "python agent.py"}, "world": {"python": "yard.py:Yard"}}
    project.write("gate.yaml", config)
    project.write("scenarios/a.yaml", [{"id": "a", "input": message}])
    gate = start(project, "run")
    wait_until((project.root / "hanging").exists)
    project.write("log", "")
    gate.send_signal(number)
    gate.communicate()
    wait_until(lambda: project.read("log") == "x")
