"""Running the action as GitHub's runner would: an event, a fresh checkout, inputs and outputs."""

import itertools
import json
from dataclasses import dataclass

from tests.support import github_shapes as shapes
from tests.support.github import TOKEN, git_credentials
from tests.support.github_repository import NAME, WorkflowRun
from tests.support.project import Project, Ran


@dataclass
class Step(Ran):
    summary: str
    outputs: dict

    def annotations(self, level):
        return [line for line in self.output.split("\n") if line.startswith(f"::{level} ")]


class Job:
    """A workspace as actions/checkout leaves it, and the runner's variables for one event."""

    def __init__(self, github, folder, run, event, payload, ref, sha):
        self.github, self.id, self.sha = github, run, sha
        self.workspace = Project(folder / "workspace")
        self.temp = folder / "temp"
        self.temp.mkdir()
        self.payload = {"repository": shapes.repository(github.api, NAME), **payload}
        self.env = {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(self.temp / "event.json"),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "GITHUB_WORKSPACE": str(self.workspace.root),
            "GITHUB_API_URL": github.api,
            "GITHUB_SERVER_URL": github.url,
            "GITHUB_REPOSITORY": NAME,
            "GITHUB_REF": ref,
            "GITHUB_SHA": sha,
            "GITHUB_RUN_ID": str(run),
            "RUNNER_TEMP": str(self.temp),
            "INPUT_GITHUB-TOKEN": TOKEN,
        }

    def check_out(self, commit=None, *, depth=1, persist_credentials=False):
        git, commit = self.workspace.git, commit or self.sha
        git("init", "-q", "-b", "main")
        git("remote", "add", "origin", f"{self.github.url}/{NAME}")
        git(
            "fetch",
            "-q",
            *([f"--depth={depth}"] if depth else []),
            self.github.bare.as_uri(),
            commit,
        )
        git("checkout", "-q", "--detach", commit)
        if persist_credentials:
            header = f"AUTHORIZATION: {git_credentials()}"
            git("config", f"http.{self.github.url}/.extraheader", header)
        return self

    def variables(self, inputs):
        """Begin a step, and give its environment."""
        (self.temp / "event.json").write_text(json.dumps(self.payload), encoding="utf-8")
        for name in ("output", "summary"):
            (self.temp / name).write_bytes(b"")
        given = {f"INPUT_{k.upper().replace('_', '-')}": str(v) for k, v in inputs.items()}
        return self.env | given

    def ended(self, ran, code):
        assert ran.code == code, f"exit {ran.code}\n{ran.output}"
        lines = (self.temp / "output").read_text(encoding="utf-8").splitlines()
        summary = (self.temp / "summary").read_text(encoding="utf-8")
        outputs = dict(line.split("=", 1) for line in lines)
        assert TOKEN not in ran.output + summary
        return Step(ran.code, ran.stdout, ran.stderr, summary, outputs)

    def act(self, code, **inputs):
        """Run `gate action`, after a default checkout if there has been none."""
        if not (self.workspace.root / ".git").exists() and "workflow_run" not in self.payload:
            self.check_out()
        return self.ended(self.workspace.gate("action", env=self.variables(inputs)), code)

    def upload(self, step, name="agent-gate"):
        folder = self.workspace.root / step.outputs["report-path"]
        files = {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}
        self.github.upload(self.id, name, files)


class Runner:
    """Makes a job for each event, from the stand-in's state at that moment."""

    def __init__(self, github, folder):
        self.github, self.folder = github, folder
        self._runs = itertools.count(100)

    def on(self, event, payload=None, ref="refs/heads/main", sha=None):
        run = next(self._runs)
        sha = sha or self.github.git("rev-parse", ref)
        if pull := (payload or {}).get("pull_request"):
            head = pull["head"]
            source = (head["repo"]["full_name"], head["ref"], head["sha"])
            self.github.runs[run] = WorkflowRun(run, event, *source)
        return Job(self.github, self.folder / str(run), run, event, payload or {}, ref, sha)

    def again(self, job, *, all_jobs=False):
        """Re-run a job. GitHub deletes the run's artifacts if all of its jobs are re-run."""
        if all_jobs:
            kept = self.github.artifacts.items()
            self.github.artifacts = {key: each for key, each in kept if each[0] != job.id}
        folder, event = self.folder / str(next(self._runs)), job.env["GITHUB_EVENT_NAME"]
        new = Job(self.github, folder, job.id, event, job.payload, job.env["GITHUB_REF"], job.sha)
        new.env["GITHUB_RUN_ATTEMPT"] = str(int(job.env.get("GITHUB_RUN_ATTEMPT", "1")) + 1)
        return new

    def pull_request(self, pull, event="pull_request"):
        self.github.trial_merge(pull)
        payload = {"action": "synchronize", "pull_request": self.github.shape_of(pull)}
        return self.on(event, payload, f"refs/pull/{pull.number}/merge")

    def push(self, branch="main"):
        before = self.github.git("rev-parse", "-q", "--verify", f"{branch}^", check=False)
        ref = f"refs/heads/{branch}"
        return self.on("push", {"ref": ref, "before": before or "0" * 40}, ref)

    def merge_group(self, pull):
        base = self.github.tip(pull.base)
        ref = f"refs/heads/gh-readonly-queue/{pull.base}/pr-{pull.number}-{base}"
        group = {"head_sha": self.github.trial_merge(pull, ref), "head_ref": ref, "base_sha": base}
        return self.on("merge_group", {"merge_group": group}, ref)

    def workflow_run(self, job, conclusion):
        head = job.payload["pull_request"]["head"]
        run = {
            "id": job.id,
            "event": job.env["GITHUB_EVENT_NAME"],
            "conclusion": conclusion,
            "html_url": f"{self.github.url}/{NAME}/actions/runs/{job.id}",
            "head_sha": head["sha"],
            "head_branch": head["ref"],
            "head_repository": head["repo"],
            "pull_requests": [],
        }
        return self.on("workflow_run", {"action": "completed", "workflow_run": run})
