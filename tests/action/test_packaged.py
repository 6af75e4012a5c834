"""The action as it is shipped: in its image, and as the composite action on the host."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import uuid

import pytest
import yaml
from packaging.requirements import Requirement

from tests.action.desk import AGENT, BASELINE, CONFIG, HARMLESS, REGRESSING, VIOLATING, propose
from tests.action.package import CAREFUL_AGENT, PACKAGE
from tests.agents.test_relays import AGENT as RELAYED
from tests.agents.test_relays import KEY
from tests.support.desk import said, write_gate
from tests.support.engine import CACHE
from tests.support.project import REPOSITORY, Ran

pytestmark = pytest.mark.slow

RUNNER_USER = 1001
# Files that would take the place of the gate's modules if the workspace were on its path.
DECOYS = dict.fromkeys(
    ("gate/__init__.py", "gate/__main__.py", "click.py"), "raise SystemExit(9)\n"
)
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


def wheels_for(version):
    """The locked packages, downloaded once for each state of the lock file."""
    lock = REPOSITORY / "requirements.lock"
    folder = CACHE / f"wheels-{version}-{hashlib.sha256(lock.read_bytes()).hexdigest()[:12]}"
    if not (folder / "complete").exists():
        flags = ("-q", "--no-deps", "--only-binary=:all:", f"--python-version={version}")
        # pip would read the markers for its own Python, not the one asked for.
        python = {"python_version": version, "python_full_version": f"{version}.0"}
        pins = [
            f"{pin.name}{pin.specifier}"
            for pin in map(Requirement, lock.read_text("utf-8").splitlines()[1:])
            if not pin.marker or pin.marker.evaluate(python)
        ]
        pip = (sys.executable, "-m", "pip", "download")
        subprocess.run([*pip, *flags, "-d", folder, *pins], check=True)
        (folder / "complete").touch()
    return folder


@pytest.fixture(scope="module")
def image(engine, tmp_path_factory):
    name, settings = f"localhost/gate-{uuid.uuid4().hex}", tmp_path_factory.mktemp("pip") / "conf"
    settings.write_text("[global]\nno-index = true\nfind-links = /wheels\n", encoding="utf-8")
    built = engine.podman(
        *("build", "--network=none", "--pull=never", "--layers=false", "--from", engine.base_image),
        *("-v", f"{wheels_for('3.11')}:/wheels:ro", "-v", f"{settings}:/etc/pip.conf:ro"),
        *("--tag", name, REPOSITORY),
    )
    assert built.returncode == 0, built.stdout + built.stderr
    yield name
    engine.podman("rmi", name)


def act_in(image, engine, job, code, **inputs):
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
    done = engine.podman(
        *("run", "--rm", "--network=host", "--workdir=/github/workspace"),
        *(f"--env={name}={value}" for name, value in variables.items()),
        *(f"--volume={outer}:{inner}" for outer, inner in mounts.items()),
        image,
    )
    step = job.ended(Ran(done.returncode, done.stdout, done.stderr), code)
    assert [path for path in workspace.rglob("*") if path.lstat().st_uid != RUNNER_USER] == []
    assert not list(home.iterdir())
    return step


def test_the_image_checks_a_pull_request_and_commits_a_baseline(hub, runner, engine, image):
    hub.push(DECOYS)
    act_in(image, engine, runner.push(), 0)
    assert json.loads(hub.read(BASELINE))["cases"]["torn-jacket"]["passes"] == 5

    pull = propose(hub, VIOLATING)
    assert act_in(image, engine, runner.pull_request(pull), 1).outputs["violations"] == "1"
    [comment] = pull.comments
    assert "clearance-boots" in comment.body

    hub.push(HARMLESS, pull.branch)
    job = runner.pull_request(pull)
    step = act_in(image, engine, job, 0)
    assert pull.comments == [comment] and "Pass" in comment.body.split("\n")[0]
    assert (job.workspace.root / step.outputs["report-path"] / "report.html").is_file()


def test_in_the_image_an_agent_has_its_packages_and_cannot_read_the_gate(
    hub, runner, engine, image
):
    pull = propose(hub, PACKAGE | {"agent/desk.py": CANNOT_READ_THE_GATE + CAREFUL_AGENT})
    act_in(image, engine, runner.pull_request(pull), 0, requirements="deps/agent.pins")


def test_the_image_sets_up_and_starts_each_version(hub, runner, engine, image):
    hub.push(SET_UP_AND_STARTED)
    job = runner.pull_request(propose(hub, REGRESSING))
    assert act_in(image, engine, job, 1).outputs["regressions"] == "1"


def test_the_image_starts_a_docker_agent_beside_itself(hub, runner, engine, image):
    box = {"image": engine.base_image, "command": ["python3", "agent/boxed.py"], "files": ["agent"]}
    config = CONFIG.replace("python: agent/desk.py:respond", f"docker: {json.dumps(box)}")
    job = runner.pull_request(propose(hub, {"gate.yaml": config, "agent/boxed.py": BOXED}))
    act_in(image, engine, job, 0)
    assert set(job.workspace.statuses().values()) == {"passing"}


def test_an_agent_beside_the_image_reaches_its_model_and_tools(project, engine, image):
    """The gate's container has no network either, so the two share nothing but the engine."""
    project.write("agent/main.py", RELAYED)
    project.write("both.py", MODEL_AND_GATE)
    command = ["python3", "agent/main.py", "server"]
    agent = {
        "docker": {"image": engine.base_image, "command": command, "files": ["agent"]},
        "proxy": {
            "provider": "openai",
            "base_url": "http://127.0.0.1:8000/v1",
            "api_key_env": "REAL_KEY",
        },
        "env": ["MOCK_PORT", "REAL_KEY"],
    }
    write_gate(project, agent, {"hello": {}, "direct": {}, "tools": {}})
    done = engine.podman(
        *("run", "--rm", "--network=none", "--workdir=/gate", "--entrypoint=/opt/gate/bin/python"),
        *(f"--volume={project.root}:/gate", f"--volume={engine.socket}:/var/run/docker.sock"),
        *("--env=MOCK_PORT=8000", f"--env=REAL_KEY={KEY}", image, "both.py"),
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert {trial["case"]: said(trial) for trial in project.trials()} == {
        "hello": "ok fine",
        "direct": "ok [False, ['lo'], False]",
        "tools": "ok {'sent': 1}",
    }


def test_every_locked_package_has_a_wheel_for_the_published_base_image():
    names = {file.name.partition("-")[0].lower() for file in wheels_for("3.13").glob("*.whl")}
    assert {"pydantic_core", "pyrage", "python_calamine"} <= names


def act_on_host(job, code, path):
    """Run the steps of the composite action, with this PATH."""
    action = yaml.safe_load((REPOSITORY / "host/action.yml").read_text("utf-8"))
    variables = job.variables({}) | {
        "PATH": path,
        "GITHUB_ACTION_PATH": str(REPOSITORY / "host"),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(wheels_for("{}.{}".format(*sys.version_info))),
    }
    inputs = {name: spec.get("default", "") for name, spec in action["inputs"].items()}
    inputs["github-token"] = variables.pop("INPUT_GITHUB-TOKEN")
    context = {f"inputs.{name}": value for name, value in inputs.items()}
    context |= {"github.action_repository": "acme/gate", "github.action_ref": "v1"}
    for step in action["runs"]["steps"]:
        mapped = {key: context[value[4:-3]] for key, value in step.get("env", {}).items()}
        ran = job.workspace.run(
            "bash", "-eo", "pipefail", "-c", step["run"], env=variables | mapped
        )
    shutil.rmtree(job.temp / "agent-gate")
    return job.ended(ran, code)


def test_the_host_action_gives_the_agent_the_workflows_own_python(hub, runner, tmp_path):
    own = tmp_path / "own"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", own], check=True)
    next(own.glob("lib/*/site-packages")).joinpath("installed_earlier.py").touch()
    hub.push(DECOYS | {"agent/desk.py": f"import installed_earlier\n{AGENT}"})
    pull = propose(hub, VIOLATING)
    job = runner.pull_request(pull).check_out()
    path = f"{own / 'bin'}{os.pathsep}{os.environ['PATH']}"
    assert act_on_host(job, 1, path).outputs["violations"] == "1"
    assert job.workspace.statuses()["torn-jacket"] == "passing"
    assert "/acme/gate/blob/v1/docs/how-to/red.md#violation" in pull.comments[0].body


def test_the_host_action_sets_up_and_starts_each_version(hub, runner):
    hub.push(SET_UP_AND_STARTED)
    job = runner.pull_request(propose(hub, REGRESSING)).check_out()
    assert act_on_host(job, 1, os.environ["PATH"]).outputs["regressions"] == "1"
