"""A baseline that waits on a branch of its own, because the measured branch is protected."""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode

from gate.action.github.client import GitHubError
from gate.action.github.commits import tip_of
from gate.action.github.pulls import ensure_pull
from gate.action.settings import Settings
from gate.errors import InputError, Unmeasured
from gate.repo.checkout import is_record_name
from gate.repo.git import git
from gate.store.baseline import BASELINE_FILE, parse_baseline
from gate.store.recordings import FileChanges, stored_text, write_changes

_DESCRIPTION = (
    "Agent Gate measured this baseline after a merge, and later merges update it. "
    "If the checks do not start, approve them, or close and reopen this pull request."
)
_ALLOW_PULL_REQUESTS = (
    ' To have it opened for you, turn on "Allow GitHub Actions to create and approve pull '
    'requests" under Settings > Actions > General, and give the job `pull-requests: write`.'
)


@dataclass(frozen=True, slots=True)
class Delivery:
    """What became of a new baseline."""

    sentence: str
    link: str = ""
    """The form that opens its pull request, if a person has to do that."""


def baseline_path(settings: Settings) -> str:
    return posixpath.join(posixpath.dirname(settings.gate), BASELINE_FILE)


def proposal_branch(settings: Settings, branch: str) -> str:
    folder = posixpath.dirname(baseline_path(settings))
    return "agent-gate/" + re.sub(r"\W+", "-", f"{branch}/{folder}").strip("-")


def ask_for_merge(settings: Settings, branch: str) -> Delivery:
    """Find or open the proposal's pull request. If GitHub refuses, give the link that opens it."""
    source, title = proposal_branch(settings, branch), f"Update {baseline_path(settings)}"
    try:
        number = ensure_pull(settings.client, source, branch, title, _DESCRIPTION)
    except GitHubError as failure:
        why = _ALLOW_PULL_REQUESTS if failure.status == 403 else f" {failure}."
        form = urlencode({"quick_pull": 1, "title": title, "body": _DESCRIPTION})
        return Delivery(
            f"`{branch}` is protected, so the new baseline waits on `{source}` until you open "
            f"and merge its pull request.{why}",
            f"{settings.repository_url}/compare/{quote(branch)}...{quote(source)}?{form}",
        )
    return Delivery(
        f"`{branch}` is protected, so the baseline is proposed in pull request {number}."
    )


def waiting_changes(settings: Settings, branch: str) -> FileChanges:
    """Return the changes that an earlier merge proposed, by path in the gate's folder.

    There are none if the baseline or an acceptance has changed since. An acceptance names an entry
    of the committed baseline, and would not match the proposed one.
    """
    clone, root = settings.clone, posixpath.dirname(settings.gate)

    def records(paths: list[str], *folders: str) -> list[str]:
        starts = tuple(posixpath.join(root, folder, "") for folder in folders)
        return [path for path in paths if is_record_name(path) and path.startswith(starts)]

    with contextlib.suppress(Unmeasured, InputError):  # no such branch, or it cannot be read
        tip = tip_of(settings.client, proposal_branch(settings, branch))
        start = clone.merge_base(clone.head(), tip)
        proposed, since = (clone.changed_files(start, end) for end in (tip, clone.head()))
        if proposed != records(proposed, "baselines") or records(since, "baselines", "acceptances"):
            return {}
        top, files = clone.repository.top, clone.repository.snapshot(tip)
        parse_baseline(git(top, "cat-file", "blob", f"{tip}:{baseline_path(settings)}").encode())
        return {
            posixpath.relpath(path, root or "."): (
                git(top, "cat-file", "blob", f"{tip}:{path}") if path in files else None
            )
            for path in proposed
        }
    return {}


@contextlib.contextmanager
def applied(root: Path, changes: FileChanges) -> Iterator[None]:
    """Make the changes in the gate's folder, and undo them after this block."""
    before = {path: stored_text(root, path) for path in changes}
    try:
        write_changes(root, changes)
        yield
    finally:
        write_changes(root, before)
