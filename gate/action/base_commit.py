"""Finding the base: the commit that an event's change is compared with."""

from gate.action.event import PullRequest
from gate.action.github.commits import tip_of
from gate.action.job import warn
from gate.action.settings import Settings
from gate.errors import InputError, Problem, Unmeasured


def base_of(settings: Settings) -> str:
    """Fetch the base and return its id. Raises `Unmeasured` if it cannot be found or fetched."""
    event, clone = settings.event, settings.clone
    if event.pull_request:
        base = _base_of_pull(settings, event.pull_request)
    elif event.merge_group:
        require_event_commit(settings)
        base = event.merge_group.base_sha
    elif settings.on_default_branch:
        base = before_push(settings) or clone.head()
    else:
        tip = tip_of(settings.client, event.repository.default_branch)
        base = clone.merge_base(clone.head(), tip)
    clone.fetch(base)
    return base


def before_push(settings: Settings) -> str | None:
    """Return the branch's commit before the push, or None for a new branch or another event."""
    return settings.event.before if settings.event.before.strip("0") else None


def require_event_commit(settings: Settings) -> None:
    head = settings.clone.head()
    if settings.sha and head != settings.sha:
        message = f"commit {head[:7]} is checked out, but this run is for {settings.sha[:7]}"
        advice = "leave out actions/checkout's `ref`, and make no commit before this step"
        raise InputError(Problem("wrong-checkout", message, advice))


def _base_of_pull(settings: Settings, pull: PullRequest) -> str:
    """Return the first parent of GitHub's test merge commit.

    The payload's `base.sha` can be out of date, so it is used only if there is no such commit.
    """
    clone = settings.clone
    if clone.head() == pull.head.sha:
        warn(
            "The pull request's own commit is checked out, not its merge, so what the base branch "
            "has gained since will look removed. Leave out actions/checkout's `ref`."
        )
        merged = clone.parents(settings.sha) if settings.sha not in ("", pull.head.sha) else []
        return merged[0] if len(merged) == 2 else pull.base.sha
    parents = clone.parents(clone.head())
    if parents[1:] == [pull.head.sha]:
        return parents[0]
    require_event_commit(settings)
    # The test merge can lag behind a push, and is not updated while there are conflicts. Its
    # verdict, and the newest commit's approval, would then apply to code that was not measured.
    if len(parents) > 1 or settings.event_name != "pull_request":
        raise Unmeasured(
            "GitHub has not made a test merge of the newest commit. Resolve any conflict, "
            "or else close and reopen the pull request."
        )
    return pull.base.sha  # It is closed, and was squashed or rebased.
