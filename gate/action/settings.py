"""What the workflow asked for, from the runner's `INPUT_*` and `GITHUB_*` variables."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from gate.action.clone import Clone
from gate.action.event import WebhookEvent, read_event
from gate.action.github.client import Client
from gate.commands.options import RunOptions, parse_shard
from gate.errors import InputError, Location, Problem, did_you_mean
from gate.repo.git import Repository
from gate.suite.load import config_path

ActionMode = Literal["check", "baseline", "comment"]

_MODES = ("auto", "check", "baseline", "comment")
_PRE_MERGE_EVENTS = (
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
    "merge_group",
)


@dataclass(frozen=True)
class Settings:
    """The step's inputs and the event that started it."""

    event_name: str
    event: WebhookEvent
    config: Path
    token: str
    requirements: Path | None
    shard: str
    merge: Path | None

    @property
    def options(self) -> RunOptions:
        """Return the options that a check and a baseline update share."""
        return RunOptions(
            config=self.config,
            out=self.out,
            shard=parse_shard(self.shard) if self.shard else None,
            merge=self.merge,
            dependencies=[self.requirements.resolve()] if self.requirements else [],
            fetch=self.clone.fetch,
            run_url=self.run_url,
        )

    @property
    def mode(self) -> ActionMode:
        """Return what to do. Raises `InputError` if the mode is invalid or unsafe here."""
        asked = read_input("mode") or "auto"
        if asked not in _MODES:
            raise _bad_mode(f'"{asked}" is not a mode', did_you_mean(asked, _MODES))
        if self.event_name == "workflow_run" and asked in ("auto", "comment"):
            return "comment"
        if self.is_privileged:
            message = f"no agent is run under `{self.event_name}`, which gives strangers secrets"
            advice = "check on `pull_request`; for forks, comment from a `workflow_run` workflow"
            raise InputError(Problem("unsafe-event", message, advice))
        if asked == "comment":
            raise _bad_mode("`comment` needs the `workflow_run` event", "leave `mode` out")
        if asked == "baseline" and (self.event_name in _PRE_MERGE_EVENTS or not self.branch):
            message = "only a run on a branch may write that branch's baseline"
            raise _bad_mode(message, "leave `mode` out, or set it for `push` alone")
        merged = self.event_name == "push" and self.on_default_branch
        return "baseline" if asked == "baseline" or (asked == "auto" and merged) else "check"

    @property
    def is_privileged(self) -> bool:
        """Return whether the event has secrets and a write token, whoever triggered it."""
        return self.event_name in ("pull_request_target", "issue_comment", "workflow_run")

    @property
    def branch(self) -> str | None:
        ref = os.environ.get("GITHUB_REF") or self.event.ref
        return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None

    @property
    def on_default_branch(self) -> bool:
        # The payload of a scheduled run may lack the repository.
        return self.event_name == "schedule" or self.branch == self.event.repository.default_branch

    @property
    def sha(self) -> str:
        return os.environ.get("GITHUB_SHA", "")

    @property
    def is_rerun(self) -> bool:
        return os.environ.get("GITHUB_RUN_ATTEMPT", "1") != "1"

    @property
    def run_url(self) -> str | None:
        run = os.environ.get("GITHUB_RUN_ID")
        return f"{self.repository_url}/actions/runs/{run}" if run and self._server else None

    @property
    def repository_url(self) -> str:
        return f"{self._server}/{self._name}"

    @property
    def out(self) -> Path:
        return self.config.parent / ".gate/latest"

    @property
    def gate(self) -> str:
        """Return the config's path from the top of the repository, which identifies the gate."""
        repository = Repository.around(self.config.parent)
        return Path(os.path.relpath(self.config, repository.top if repository else ".")).as_posix()

    @cached_property
    def client(self) -> Client:
        api = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        return Client(api, self._name, self.token)

    @cached_property
    def clone(self) -> Clone:
        repository = Repository.around(self.config.parent)
        if repository is None:
            message = "it is not in a git repository"
            advice = "add actions/checkout before this step"
            raise InputError(Problem("no-checkout", message, advice, Location(str(self.config))))
        return Clone(repository, self._server, self._name, self.token)

    @property
    def _server(self) -> str:
        return os.environ.get("GITHUB_SERVER_URL", "").rstrip("/")

    @property
    def _name(self) -> str:
        return os.environ.get("GITHUB_REPOSITORY") or self.event.repository.full_name


def read_input(name: str) -> str:
    """Return an input, or an empty string.

    A shell cannot set a variable with a hyphen in its name, so an underscore works too.
    """
    variable = f"INPUT_{name.upper()}"
    return (os.environ.get(variable) or os.environ.get(variable.replace("-", "_"), "")).strip()


def read_settings() -> Settings:
    """Read the settings. The working directory must be the workspace: paths are relative to it."""
    if not os.environ.get("GITHUB_EVENT_NAME") or not os.environ.get("GITHUB_EVENT_PATH"):
        message = "`gate action` needs GITHUB_EVENT_NAME and GITHUB_EVENT_PATH"
        advice = "outside GitHub Actions, run `gate check --base REF`"
        raise InputError(Problem("no-runner", message, advice))
    return Settings(
        event_name=os.environ["GITHUB_EVENT_NAME"],
        event=read_event(Path(os.environ["GITHUB_EVENT_PATH"])),
        config=Path(os.path.relpath(config_path(Path(read_input("config") or "gate.yaml")))),
        token=read_input("github-token") or os.environ.get("GITHUB_TOKEN", "").strip(),
        requirements=_path("requirements"),
        shard=read_input("shard"),
        merge=_path("merge"),
    )


def _path(name: str) -> Path | None:
    return Path(os.path.relpath(text)) if (text := read_input(name)) else None


def _bad_mode(message: str, advice: str) -> InputError:
    return InputError(Problem("bad-mode", message, advice))
