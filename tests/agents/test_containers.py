"""The `docker` agent on a real engine."""

import json
import os
import signal
import socket
import subprocess
import time

import pytest

from tests.support.desk import outcomes, run_gate, said, write_gate
from tests.support.project import GATE

AGENT = """
import json, os, socket, subprocess, sys, time

def send(**message):
    print(json.dumps(message), flush=True)

send(type="ready")
message = json.loads(input())["message"]
found = os.path.exists("/tmp/left")
open("/tmp/left", "w").close()
if message.startswith("send"):
    send(type="call", name="send", args={"to": "Oslo"})
    message = f"{json.loads(input())['result']} {found} {os.getenv('GIVEN')} {os.getenv('KEPT')}"
elif message == "network":
    with socket.socket() as probe:
        reached = probe.connect_ex(("127.0.0.1", int(os.environ["PORT"]))) == 0
    message = f"{reached} {[name for _, name in socket.if_nameindex()] == ['lo']}"
elif message == "memory":
    hoard = [b"x" * 2**20 + bytes([n % 256]) for n in range(400)]
elif message == "processes":
    children = [subprocess.Popen(["sleep", "60"]) for _ in range(40)]
elif message == "hang":
    open("/tmp/hanging", "w").close()
    time.sleep(600)
send(type="reply", reply="ok " + message)
"""


@pytest.fixture
def mark(project, engine):
    """A word in the command of this test's containers, since the engine is shared."""
    project.env |= engine.env
    project.write("agent/main.py", AGENT)
    return os.urandom(6).hex()


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield str(listener.getsockname()[1])


def agent(engine, mark, **settings):
    command = ["python3", "agent/main.py", mark]
    docker = {"image": engine.base_image, "command": command, "files": ["agent"], **settings}
    return {"docker": docker, "env": ["GIVEN", "PORT"]}


def containers(engine, mark):
    with engine.client() as docker:
        return [each for each in docker.api.containers(all=True) if mark in each["Command"]]


def test_without_an_engine_nothing_is_measured(project):
    [trial] = run_gate(project, {"docker": "localhost/any"}, {"a": {}}).values()
    assert trial["outcome"] == "error"
    assert "no container engine answers" in trial["cause"]


@pytest.mark.slow
def test_trials_are_confined_and_leave_nothing(project, engine, mark, port):
    cases = {name: {} for name in ("send-1", "send-2", "network", "memory", "processes")}
    env = {"GIVEN": "given", "KEPT": "kept", "PORT": port}
    confined = agent(engine, mark, memory_mb=64, processes=16)
    trials = run_gate(project, confined, cases, env=env, concurrency=1)

    assert said(trials["send-1"]) == said(trials["send-2"]) == "ok {'sent': 1} False given None"
    assert said(trials["network"]) == "ok False True"
    assert "memory limit of 64 MB" in trials["memory"]["cause"]
    assert "Resource temporarily unavailable" in trials["processes"]["cause"]
    assert sorted(outcomes(trials).values()) == ["fail", "fail", "pass", "pass", "pass"]
    assert containers(engine, mark) == []


@pytest.mark.slow
def test_a_network_can_be_granted(project, engine, mark, port):
    granted = agent(engine, mark, network="host")
    trials = run_gate(project, granted, {"network": {}}, env={"PORT": port})
    assert said(trials["network"]).startswith("ok True")


@pytest.mark.slow
def test_it_is_killed_at_the_time_limit(project, engine, mark):
    trials = run_gate(project, agent(engine, mark), {"hang": {}}, limits={"seconds": 1})
    assert trials["hang"]["trace"]["ending"] == "timeout"
    assert containers(engine, mark) == []


@pytest.mark.slow
def test_each_commit_and_each_reverted_version_is_built_from_its_own_dockerfile(
    project, engine, mark
):
    command = json.dumps(["python3", "/main.py", mark])
    project.write("agent/Dockerfile", f"FROM {engine.base_image}\nCOPY main.py /\nCMD {command}\n")
    write_gate(project, {"docker": "agent/Dockerfile"}, {"send": {}})
    base = project.commit()
    project.edit("agent/main.py", "Oslo", "Bergen")
    project.edit("agent/main.py", '"ok "', '"no "')
    project.gate("check", "--base", base, code=1)
    assert {(t.get("side", "change"), t["outcome"]) for t in project.trials()} == {
        ("base", "pass"),
        ("change", "fail"),
    }
    last = len(project.read("agent/main.py").splitlines())
    blamed = [each["culprits"] for each in project.result()["findings"] if each["case"]]
    assert blamed == [[{"file": "agent/main.py", "lines": [last, last]}]]
    assert containers(engine, mark) == []


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_gate_that_is_killed_leaves_nothing(project, engine, mark, how):
    write_gate(project, agent(engine, mark), {"hang": {}})
    with subprocess.Popen([GATE, "run"], cwd=project.root, env=project.env) as gate:
        while not any(each["State"] == "running" for each in containers(engine, mark)):
            assert gate.poll() is None
            time.sleep(0.2)
        [running] = containers(engine, mark)
        while engine.podman("exec", running["Id"], "test", "-e", "/tmp/hanging").returncode:
            assert gate.poll() is None
        gate.send_signal(how)
    deadline = time.monotonic() + 120
    while containers(engine, mark):
        assert time.monotonic() < deadline
        time.sleep(0.2)
