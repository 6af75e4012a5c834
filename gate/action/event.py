"""The parts of a webhook payload that the action reads."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from gate.errors import InputError, Problem

DEPENDABOT = "dependabot[bot]"


class EventUser(BaseModel):
    login: str


class EventRepository(BaseModel):
    id: int = 0
    full_name: str = ""
    default_branch: str = ""


class Branch(BaseModel):
    sha: str
    repo: EventRepository | None = None


class PullRequest(BaseModel):
    number: int
    head: Branch
    base: Branch
    user: EventUser | None = None


class MergeGroup(BaseModel):
    base_sha: str
    head_ref: str = ""


class WorkflowRun(BaseModel):
    id: int
    event: str
    conclusion: str | None
    html_url: str
    head_sha: str
    head_branch: str | None
    head_repository: EventRepository | None
    actor: EventUser | None = None


class WebhookEvent(BaseModel):
    repository: EventRepository = EventRepository()
    pull_request: PullRequest | None = None
    merge_group: MergeGroup | None = None
    workflow_run: WorkflowRun | None = None
    ref: str = ""
    before: str = ""


def read_event(file: Path) -> WebhookEvent:
    try:
        return WebhookEvent.model_validate_json(file.read_bytes())
    except OSError as error:
        cause = str(error.strerror)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
    advice = "GITHUB_EVENT_PATH must name the payload that GitHub sent"
    raise InputError(Problem("bad-event", f"cannot read the event in {file}: {cause}", advice))
