"""What the workflow asked for, from the runner's `INPUT_*` and `GITHUB_*` variables."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from gate.action.event import Event, read_event
from gate.action.github.client import Client
from gate.action.history import History
from gate.commands.options import RunOptions, parse_shard
from gate.errors import InputError, Location, Problem, did_you_mean
from gate.repo.git import Repository
from gate.suite.load import config_path

Mode = Literal["check", "baseline", "comment"]

_MODES = ("auto", "check", "baseline", "comment")
_PROPOSALS = ("pull_request", "pull_request_review", "pull_request_review_comment", "merge_group")


@dataclass(frozen=True)
class Settings:
    event_name: str
    event: Event
    config: Path
    token: str
    requirements: Path | None
    shard: str
    merge: Path | None

    @property
    def options(self) -> RunOptions:
        """What a check and a baseline update are both told."""
        return RunOptions(
            config=self.config,
            out=self.out,
            shard=parse_shard(self.shard) if self.shard else None,
            merge=self.merge,
            dependencies=[self.requirements.resolve()] if self.requirements else [],
            fetch=self.history.fetch,
            run_url=self.run_url,
        )

    @property
    def mode(self) -> Mode:
        """What to do. Raises `InputError` if it makes no sense, or is not safe, on this event."""
        asked = given("mode") or "auto"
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
        if asked == "baseline" and (self.event_name in _PROPOSALS or not self.branch):
            message = "only a run on a branch may write that branch's baseline"
            raise _bad_mode(message, "leave `mode` out, or set it for `push` alone")
        merged = self.event_name == "push" and self.on_default_branch
        return "baseline" if asked == "baseline" or (asked == "auto" and merged) else "check"

    @property
    def is_privileged(self) -> bool:
        """Whether the event brings secrets and a token that writes, even from a stranger."""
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
        return f"{self._server}/{self._name}/actions/runs/{run}" if run and self._server else None

    @property
    def out(self) -> Path:
        return self.config.parent / ".gate/latest"

    @property
    def gate(self) -> str:
        """The config's path from the top of the repository, which tells one gate from another."""
        repository = Repository.around(self.config.parent)
        return Path(os.path.relpath(self.config, repository.top if repository else ".")).as_posix()

    @cached_property
    def client(self) -> Client:
        api = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        return Client(api, self._name, self.token)

    @cached_property
    def history(self) -> History:
        repository = Repository.around(self.config.parent)
        if repository is None:
            message = "it is not in a git repository"
            advice = "add actions/checkout before this step"
            raise InputError(Problem("no-checkout", message, advice, Location(str(self.config))))
        return History(repository, self._server, self._name, self.token)

    @property
    def _server(self) -> str:
        return os.environ.get("GITHUB_SERVER_URL", "").rstrip("/")

    @property
    def _name(self) -> str:
        return os.environ.get("GITHUB_REPOSITORY") or self.event.repository.full_name


def given(name: str) -> str:
    """An input, or empty. A shell cannot set a name with a hyphen, so an underscore does too."""
    variable = f"INPUT_{name.upper()}"
    return (os.environ.get(variable) or os.environ.get(variable.replace("-", "_"), "")).strip()


def read_settings() -> Settings:
    """Paths are relative to the working directory, which must be the workspace."""
    if not os.environ.get("GITHUB_EVENT_NAME") or not os.environ.get("GITHUB_EVENT_PATH"):
        message = "`gate action` needs GITHUB_EVENT_NAME and GITHUB_EVENT_PATH"
        advice = "outside GitHub Actions, run `gate check --base REF`"
        raise InputError(Problem("no-runner", message, advice))
    return Settings(
        event_name=os.environ["GITHUB_EVENT_NAME"],
        event=read_event(Path(os.environ["GITHUB_EVENT_PATH"])),
        config=Path(os.path.relpath(config_path(Path(given("config") or "gate.yaml")))),
        token=given("github-token") or os.environ.get("GITHUB_TOKEN", "").strip(),
        requirements=_path("requirements"),
        shard=given("shard"),
        merge=_path("merge"),
    )


def _path(name: str) -> Path | None:
    return Path(os.path.relpath(text)) if (text := given(name)) else None


def _bad_mode(message: str, advice: str) -> InputError:
    return InputError(Problem("bad-mode", message, advice))
