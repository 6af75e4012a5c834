"""How a `docker` agent reaches the model proxy and the tool server, on a real engine."""

import json
import os
import signal
import subprocess
import threading
import time

import pytest

from gate.process.containers.janitor import OWNER
from tests.support.desk import outcomes, run_gate, said, spans, write_gate
from tests.support.project import GATE, REPOSITORY
from tests.support.provider import MockProvider, Say, Stall, Stream

pytestmark = pytest.mark.slow

KEY = "sk-real-key-0123456789"
AGENT = """
import json, os, socket, sys, time, urllib.request

def post(url, body):
    return urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode()))

def ask(text, **more):
    body = {"model": "m", "messages": [{"role": "user", "content": text}], **more}
    return post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)

print(json.dumps({"type": "ready", "server": "server" in sys.argv}), flush=True)
turn = json.loads(input())
message = turn["message"]
if message.startswith("tools"):
    reply = json.load(post(turn["server"]["tools"] + "/send", {"to": "Oslo"}))
elif message == "stream":
    stream = ask("stream", stream=True)
    stream.readline()
    ask("seen").read()
    reply = b"[DONE]" in stream.read()
elif message == "direct":
    ask("direct").read()
    with socket.socket() as probe:
        reached = probe.connect_ex(("127.0.0.1", int(os.environ["MOCK_PORT"]))) == 0
    interfaces = [name for _, name in socket.if_nameindex()]
    reply = [reached, interfaces, any("sk-real" in text for text in os.environ.values())]
else:
    tools = [{"type": "function", "function": {"name": "send"}}]
    try:
        reply = json.load(ask(message, tools=tools))["choices"][0]["message"]["content"]
    except OSError:
        time.sleep(1)
        reply = "sorry"
print(json.dumps({"type": "reply", "reply": f"ok {reply}"}), flush=True)
"""


@pytest.fixture
def mark(project, engine):
    """A word in the command of this test's containers, since the engine is shared."""
    project.env |= engine.env | {"REAL_KEY": KEY}
    project.write("agent/main.py", AGENT)
    return os.urandom(6).hex()


def agent(engine, *words, mock=None, **settings):
    command = ["python3", "agent/main.py", *words]
    docker = {"image": engine.base_image, "command": command, "files": ["agent"], **settings}
    proxy = mock and {"provider": "openai", "base_url": mock.url, "api_key_env": "REAL_KEY"}
    return {"docker": docker, "env": ["MOCK_PORT", "REAL_KEY"], "proxy": proxy}


def containers(engine, owner=None):
    with engine.client() as docker:
        label = f"{OWNER}={owner}" if owner else OWNER
        return docker.api.containers(all=True, filters={"label": label})


def owner_of(engine, mark):
    return next(each["Labels"][OWNER] for each in containers(engine) if mark in each["Command"])


def test_with_no_network_it_reaches_its_model_and_nothing_else(project, engine, mark):
    first_part_seen, owners = threading.Event(), set()

    def pieces():
        yield b'data: {"choices": [{"index": 0, "delta": {"content": "a"}}]}\n\n'
        if first_part_seen.wait(30):
            yield b'data: {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}\n\n'
            yield b"data: [DONE]\n\n"

    def model(asked):
        owners.add(owner_of(engine, mark))
        if asked.user == "seen":
            first_part_seen.set()
        if asked.user == "send":
            return f"{asked.results}" if asked.results else Say(calls=[("send", {"to": "Oslo"})])
        return Stream(pieces()) if asked.streamed else "fine"

    with MockProvider(model) as mock:
        env = {"MOCK_PORT": mock.url.split(":")[2].removesuffix("/v1")}
        cases = {name: {} for name in ("direct", "send", "stream", "tools")}
        confined = agent(engine, mark, "server", mock=mock)
        trials = run_gate(project, confined, cases, env=env, concurrency=2)

    assert {case: said(trial) for case, trial in trials.items()} == {
        "direct": "ok [False, ['lo'], False]",
        "send": "ok [{'sent': 1}]",
        "stream": "ok True",
        "tools": "ok {'sent': 1}",
    }
    assert len(spans(trials["send"], "model")) == 2
    assert {asked.headers["authorization"] for asked in mock.requests} == {f"Bearer {KEY}"}
    assert containers(engine, *owners) == []


@pytest.mark.parametrize("network", ["none", "host"])
def test_the_tool_server_is_reached_with_no_proxy(project, engine, mark, network):
    served = agent(engine, mark, "server", network=network)
    trials = run_gate(project, served, {"tools-1": {}, "tools-2": {}}, concurrency=1)
    assert [said(trial) for trial in trials.values()] == ["ok {'sent': 1}"] * 2


def test_an_image_without_python_borrows_the_sandbox_s(project, engine, mark):
    steps = ["RUN mv /usr/bin/python3 /usr/bin/other", 'ENTRYPOINT ["other", "agent/main.py"]']
    project.write("agent/Dockerfile", "\n".join([f"FROM {engine.base_image}", *steps]))
    with engine.client() as docker:
        image, _ = docker.images.build(path=str(project.root / "agent"), network_mode="host")
    served = agent(engine, image=image.id, command=[mark, "server"])
    [lacking] = run_gate(project, served, {"tools": {}}, sandbox="localhost/absent").values()
    assert lacking["outcome"] == "error"
    assert "a relay, which needs python3" in lacking["cause"]
    trials = run_gate(project, served, {"tools": {}}, sandbox=engine.base_image)
    assert outcomes(trials) == {"tools": "pass"}
    served["docker"]["network"] = "host"
    trials = run_gate(project, served, {"tools": {}}, sandbox="localhost/absent")
    assert outcomes(trials) == {"tools": "pass"}


def test_a_relay_that_stops_is_not_the_agent_s_fault(project, engine, mark):
    def model(asked):
        if len(mock.requests) > 1:
            return "fine"
        [relay] = [
            c for c in containers(engine, owner_of(engine, mark)) if mark not in c["Command"]
        ]
        engine.podman("kill", relay["Id"])
        engine.podman("wait", relay["Id"])
        return "lost"

    with MockProvider(model) as mock:
        [last] = run_gate(project, agent(engine, mark, mock=mock), {"hello": {}}).values()
    assert said(last) == "ok fine"
    assert "relay between the container and the gate" in json.dumps(project.trials())


def test_a_gate_that_is_killed_leaves_no_relay(project, engine, mark):
    with MockProvider(lambda _: Stall()) as mock:
        write_gate(project, agent(engine, mark, mock=mock), {"hello": {}})
        env = project.env | {"PYTHONPATH": str(REPOSITORY)}
        with subprocess.Popen([GATE, "run"], cwd=project.root, env=env) as gate:
            while not mock.requests:
                assert gate.poll() is None
                time.sleep(0.1)
            owner = owner_of(engine, mark)
            assert len(containers(engine, owner)) == 2
            gate.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 120
    while containers(engine, owner):
        assert time.monotonic() < deadline
        time.sleep(0.2)
