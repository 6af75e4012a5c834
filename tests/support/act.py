"""Running a repository's own workflows under act, on the private Docker Engine.

The action is this checkout. GitHub's own actions cannot be downloaded, so the job's workspace is
checked out beforehand, and the others have the stand-ins below.
"""

import json
import shutil
import subprocess
from dataclasses import dataclass

from tests.support.docker_engine import PYTHON_IMAGE
from tests.support.engine import CACHE
from tests.support.github import TOKEN
from tests.support.project import REPOSITORY

ADDRESS = "acme/agent-gate@v1"
_ACTION = ("action.yml", "Dockerfile", ".dockerignore", "requirements.lock", "host", "gate")
_PASSED_ON = ("API_URL", "SERVER_URL", "REPOSITORY", "REF", "RUN_ID", "RUN_ATTEMPT")
_STAND_INS = {
    "actions/upload-artifact@v7": (
        ("name", "path", "include-hidden-files", "overwrite"),
        'mkdir -p .git/artifacts; cp -R "${{ inputs.path }}" ".git/artifacts/${{ inputs.name }}"',
    ),
    # The runner's stand-in has only this Python.
    "actions/setup-python@v7": (
        ("python-version", "python-version-file"),
        'python -V | grep -F "$(cat "${{ inputs.python-version-file }}")"',
    ),
}


@dataclass
class ActJob:
    """What the one job that ran has left."""

    name: str
    outputs: dict
    summary: str
    warnings: list


class Act:
    def __init__(self, engine, folder):
        self.engine, self.folder = engine, folder
        self.actions = {ADDRESS: folder / "agent-gate"}
        self.actions[ADDRESS].mkdir()
        for name in _ACTION:
            copy = shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy
            copy(REPOSITORY / name, self.actions[ADDRESS] / name)
        for address, (inputs, script) in _STAND_INS.items():
            runs = {
                "using": "composite",
                "steps": [{"name": address, "shell": "bash", "run": script}],
            }
            self.actions[address] = folder / address
            self.actions[address].mkdir(parents=True)
            action = {"inputs": {name: {} for name in inputs}, "runs": runs}
            (folder / address / "action.yml").write_text(json.dumps(action), encoding="utf-8")

    def run(self, job, conclusion, owner=0):
        """Run the workflows for the job's event. `owner` is the id of the runner's user."""
        workspace = job.check_out().workspace.root
        subprocess.run(["chown", "-R", f"{owner}:{owner}", workspace], check=True)
        done = self.engine.inside(
            subprocess.run,
            self._command(job),
            cwd=workspace,
            env=self.engine.env | {"ACT_DISABLE_VERSION_CHECK": "1", "HOME": str(self.folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        lines = [
            json.loads(line) if line.startswith("{") else {"msg": line}
            for line in done.stdout.split("\n")
        ]
        log = "\n".join(line["msg"].rstrip() for line in lines)
        ended = [(line["jobID"], line["jobResult"]) for line in lines if "jobResult" in line]
        assert [result for _, result in ended] == [conclusion], log
        assert bool(done.returncode) == (conclusion == "failure"), log

        for artifact in workspace.glob(".git/artifacts/*"):
            files = {file.name: file.read_bytes() for file in artifact.iterdir() if file.is_file()}
            job.github.upload(job.id, artifact.name, files)
        shutil.rmtree(workspace / ".git/artifacts", ignore_errors=True)
        assert [path for path in workspace.rglob("*") if path.lstat().st_uid != owner] == []
        subprocess.run(["chown", "-R", "0:0", workspace], check=True)

        def commands(name):
            return [line for line in lines if line.get("command") == name]

        return ActJob(
            ended[0][0],
            {line["name"]: line["arg"] for line in commands("set-output")},
            "".join(line["content"] for line in commands("summary")),
            [line["arg"] for line in commands("warning")],
        )

    def _command(self, job):
        variables = job.variables({})
        passed = [f"GITHUB_{name}" for name in _PASSED_ON if f"GITHUB_{name}" in variables]
        return [
            *(CACHE / "docker/act/bin/act", variables["GITHUB_EVENT_NAME"], "--json", "--bind"),
            *("--eventpath", variables["GITHUB_EVENT_PATH"], "--secret", f"GITHUB_TOKEN={TOKEN}"),
            *(f"--env={name}={variables[name]}" for name in passed),
            *(f"--local-repository={address}={path}" for address, path in self.actions.items()),
            *(f"--platform=ubuntu-latest={PYTHON_IMAGE}", "--pull=false", "--rebuild=false"),
            *("--network=host", "--container-daemon-socket=-", "--action-offline-mode", "--rm"),
            "--no-cache-server",
            *("--artifact-server-addr=127.0.0.1", "--cache-server-addr=127.0.0.1"),
        ]
