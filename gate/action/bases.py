"""The commit that an event's change is judged against."""

from gate.action.event import PullRequest
from gate.action.github.commits import tip_of
from gate.action.job import warn
from gate.action.settings import Settings
from gate.errors import InputError, Problem, Unmeasured


def base_of(settings: Settings) -> str:
    """The base, fetched. Raises `Unmeasured` if it cannot be had."""
    event, history = settings.event, settings.history
    if event.pull_request:
        base = _base_of_pull(settings, event.pull_request)
    elif event.merge_group:
        require_event_commit(settings)
        base = event.merge_group.base_sha
    elif settings.on_default_branch:
        base = before_push(settings) or history.head
    else:
        tip = tip_of(settings.client, event.repository.default_branch)
        base = history.fork_point(history.head, tip)
    history.fetch(base)
    return base


def before_push(settings: Settings) -> str | None:
    """Where the branch stood, unless this is no push or the branch is new."""
    return settings.event.before if settings.event.before.strip("0") else None


def require_event_commit(settings: Settings) -> None:
    head = settings.history.head
    if settings.sha and head != settings.sha:
        message = f"commit {head[:7]} is checked out, but this run is for {settings.sha[:7]}"
        advice = "leave out actions/checkout's `ref`, and make no commit before this step"
        raise InputError(Problem("wrong-checkout", message, advice))


def _base_of_pull(settings: Settings, pull: PullRequest) -> str:
    """The first parent of GitHub's trial merge, since the payload's `base.sha` can lag behind."""
    history = settings.history
    if history.head == pull.head.sha:
        warn(
            "The pull request's own commit is checked out, not its merge, so what the base branch "
            "has gained since will look removed. Leave out actions/checkout's `ref`."
        )
        merged = history.parents(settings.sha) if settings.sha not in ("", pull.head.sha) else []
        return merged[0] if len(merged) == 2 else pull.base.sha
    parents = history.parents(history.head)
    if parents[1:] == [pull.head.sha]:
        return parents[0]
    require_event_commit(settings)
    # The trial merge can lag behind a push, and conflicts hold it back. Its verdict, and the
    # newest commit's approval, would then go to code that was not measured.
    if len(parents) > 1 or settings.event_name != "pull_request":
        raise Unmeasured(
            "GitHub has not merged the newest commit for trial. Resolve any conflict, "
            "or else close and reopen the pull request."
        )
    return pull.base.sha  # It is closed, and was squashed or rebased.
