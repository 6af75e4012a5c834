"""The image in set-ups that `gate init` does not write, started as the runner starts it.

Unlike act, this gives the image the runner's HOME and the engine's socket.
"""

import json
import subprocess

import pytest

from tests.action.desk import CONFIG, REGRESSING, propose
from tests.action.package import CAREFUL_AGENT, PACKAGE
from tests.agents.test_relays import AGENT as RELAYED
from tests.agents.test_relays import KEY
from tests.support.desk import said, write_gate
from tests.support.docker_engine import PYTHON_IMAGE
from tests.support.image import IMAGE
from tests.support.project import Ran

pytestmark = pytest.mark.slow

RUNNER_USER = 1001
CANNOT_READ_THE_GATE = """\
import os

try:
    open(f"/proc/{os.getppid()}/environ").read()
except PermissionError:
    pass
else:
    raise SystemExit("the gate's environment is readable")
"""
BOXED = """\
import sys

print('{"type": "ready"}', flush=True)
sys.stdin.readline()
print('{"type": "reply", "reply": "Done.", "decision": "accept"}', flush=True)
"""

# Serves as the model, if it is given the key, while the gate runs.
MODEL_AND_GATE = """\
import json, os, subprocess, sys, threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200 if os.environ["REAL_KEY"] in self.headers["authorization"] else 401)
        self.end_headers()
        answer = {"message": {"role": "assistant", "content": "fine"}, "finish_reason": "stop"}
        self.wfile.write(json.dumps({"choices": [answer]}).encode())

server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["MOCK_PORT"])), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.exit(subprocess.call([sys.executable, "-I", "-m", "gate", "run"]))
"""

SERVICE = """\
import json, os, types
from http.server import BaseHTTPRequestHandler, HTTPServer
from desk import respond

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        turn = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.end_headers()
        tools = types.SimpleNamespace(send_label=dict)
        self.wfile.write(json.dumps(respond(turn["message"], tools)).encode())

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
SET_UP_AND_STARTED = PACKAGE | {
    ".gitignore": "built/\n",
    "agent/desk.py": CAREFUL_AGENT,
    "agent/service.py": SERVICE,
    "gate.yaml": CONFIG.replace(
        "python: agent/desk.py:respond",
        "http: http://127.0.0.1:{port}/\n"
        "  setup: pip install -r deps/agent.pins; cp -R agent built; touch ~/cached\n"
        "  start: python built/service.py",
    ),
}


@pytest.fixture
def github(github_beside_docker):
    return github_beside_docker


def act_in(engine, job, code, **inputs):
    """Start the image as the runner does, but on the host's network, where the stand-in listens."""
    workspace, home = job.check_out().workspace.root, job.temp / "home"
    home.mkdir()
    subprocess.run(["chown", "-R", f"{RUNNER_USER}:{RUNNER_USER}", workspace], check=True)
    mounts = {
        workspace: "/github/workspace",
        home: "/github/home",
        job.temp: "/github/runner_temp",
        engine.socket: "/var/run/docker.sock",
    }
    variables = job.variables(inputs) | {"HOME": str(home)}
    for outer, inner in mounts.items():
        variables = {name: value.replace(str(outer), inner) for name, value in variables.items()}
    done = engine.docker(
        *("run", "--rm", "--network=host", "--workdir=/github/workspace"),
        *(f"--env={name}={value}" for name, value in variables.items()),
        *(f"--volume={outer}:{inner}" for outer, inner in mounts.items()),
        IMAGE,
    )
    step = job.ended(Ran(done.returncode, done.stdout, done.stderr), code)
    assert [path for path in workspace.rglob("*") if path.lstat().st_uid != RUNNER_USER] == []
    assert not list(home.iterdir())
    return step


def test_in_the_image_an_agent_has_its_packages_and_cannot_read_the_gate(hub, runner, built):
    pull = propose(hub, PACKAGE | {"agent/desk.py": CANNOT_READ_THE_GATE + CAREFUL_AGENT})
    act_in(built, runner.pull_request(pull), 0, requirements="deps/agent.pins")


def test_the_image_sets_up_and_starts_each_version(hub, runner, built):
    hub.push(SET_UP_AND_STARTED)
    job = runner.pull_request(propose(hub, REGRESSING))
    assert act_in(built, job, 1).outputs["regressions"] == "1"


def test_the_image_starts_a_docker_agent_beside_itself(hub, runner, built):
    box = {"image": PYTHON_IMAGE, "command": ["python3", "agent/boxed.py"], "files": ["agent"]}
    config = CONFIG.replace("python: agent/desk.py:respond", f"docker: {json.dumps(box)}")
    job = runner.pull_request(propose(hub, {"gate.yaml": config, "agent/boxed.py": BOXED}))
    act_in(built, job, 0)
    assert set(job.workspace.statuses().values()) == {"passing"}


def test_an_agent_beside_the_image_reaches_its_model_and_tools(project, built):
    """The gate's container has no network either, so the two share nothing but the engine."""
    project.write("agent/main.py", RELAYED)
    project.write("both.py", MODEL_AND_GATE)
    command = ["python3", "agent/main.py", "server"]
    agent = {
        "docker": {"image": PYTHON_IMAGE, "command": command, "files": ["agent"]},
        "proxy": {
            "provider": "openai",
            "base_url": "http://127.0.0.1:8000/v1",
            "api_key_env": "REAL_KEY",
        },
        "env": ["MOCK_PORT", "REAL_KEY"],
    }
    write_gate(project, agent, {"hello": {}, "direct": {}, "tools": {}})
    done = built.docker(
        *("run", "--rm", "--network=none", "--workdir=/gate", "--entrypoint=/opt/gate/bin/python"),
        *(f"--volume={project.root}:/gate", f"--volume={built.socket}:/var/run/docker.sock"),
        *("--env=MOCK_PORT=8000", f"--env=REAL_KEY={KEY}", IMAGE, "both.py"),
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert {trial["case"]: said(trial) for trial in project.trials()} == {
        "hello": "ok fine",
        "direct": "ok [False, ['lo'], False]",
        "tools": "ok {'sent': 1}",
    }
