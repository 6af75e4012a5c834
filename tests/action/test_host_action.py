"""The host action's steps on this machine's own Python, for an agent that has no `setup`."""

import hashlib
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.action.desk import AGENT, VIOLATING, propose
from tests.action.package import DECOYS
from tests.support.engine import CACHE
from tests.support.project import REPOSITORY

pytestmark = pytest.mark.slow


def locked_wheels():
    """The locked packages for this Python, downloaded once for each state of the lock file."""
    lock = REPOSITORY / "requirements.lock"
    state = hashlib.sha256(lock.read_bytes()).hexdigest()[:12]
    folder = CACHE / f"wheels-{sys.implementation.cache_tag}-{state}"
    if not (folder / "complete").exists():
        flags = ("-q", "--no-deps", "--only-binary=:all:", "-d", folder, "-r", lock)
        subprocess.run([sys.executable, "-m", "pip", "download", *flags], check=True)
        (folder / "complete").touch()
    return folder


def act_on_host(job, code, path):
    """Run the steps of the composite action, with this PATH."""
    action = yaml.safe_load((REPOSITORY / "host/action.yml").read_text("utf-8"))
    variables = job.variables({}) | {
        "PATH": path,
        "GITHUB_ACTION_PATH": str(REPOSITORY / "host"),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(locked_wheels()),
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
    packages = next(own.glob("lib/*/site-packages"))
    (packages / "installed_earlier.py").touch()
    # A pip that starts, but is too old to be of use.
    (packages / "pip").mkdir()
    (packages / "pip/__main__.py").write_text("print('pip 22.0.2')\n", "utf-8")
    hub.push(DECOYS | {"agent/desk.py": f"import installed_earlier\n{AGENT}"})
    pull = propose(hub, VIOLATING)
    job = runner.pull_request(pull).check_out()
    path = f"{own / 'bin'}{os.pathsep}{os.environ['PATH']}"
    assert act_on_host(job, 1, path).outputs["violations"] == "1"
    assert job.workspace.statuses()["torn-jacket"] == "passing"
    assert "/acme/gate/blob/v1/docs/how-to/red.md#violation" in pull.comments[0].body
