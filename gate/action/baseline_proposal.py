"""A baseline that waits on a branch of its own, because the measured branch is protected."""

import contextlib
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlencode

from gate.action.github.client import GitHubError
from gate.action.github.commits import tip_of
from gate.action.github.pulls import ensure_pull
from gate.action.job import warn
from gate.action.settings import Settings
from gate.errors import InputError, Unmeasured
from gate.gating.acceptances import carried_over
from gate.repo.checkout import is_record_name
from gate.repo.git import git
from gate.store.acceptances import read_acceptance, render_acceptance
from gate.store.baseline import BASELINE_FILE, parse_baseline, read_baseline
from gate.store.recordings import FileChanges, stored_text, write_changes

MEASURED_AT = re.compile(r"^Measured by Agent Gate at ([0-9a-f]+)\.$", re.MULTILINE)
"""The line in the message of each commit that the action makes."""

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


@dataclass(frozen=True, slots=True)
class WaitingBaseline:
    """The files of a proposed baseline, by path in the gate's folder."""

    changes: FileChanges = field(default_factory=dict)
    """What its branch changes among the baselines and acceptances. The next proposal keeps it."""
    in_force: FileChanges = field(default_factory=dict)
    """What judges a later merge: its baseline, and the acceptances that were merged since."""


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


def ask_again(settings: Settings, branch: str) -> Delivery:
    """Ask for the merge of what waits, unless a baseline has been merged since this commit."""
    since = settings.clone.changed_files(settings.clone.head(), tip_of(settings.client, branch))
    if _records(settings, since, "baselines"):
        return Delivery("")
    return ask_for_merge(settings, branch)


def find_waiting(settings: Settings, branch: str) -> WaitingBaseline:
    """Return what an earlier merge proposed. Raises `Unmeasured` if that cannot be found out."""
    source = proposal_branch(settings, branch)
    try:
        return _waiting_at(settings, tip_of(settings.client, source))
    except InputError:
        warn(f"The baseline on `{source}` cannot be read, so it does not judge this merge.")
        return WaitingBaseline()
    except Unmeasured as error:
        if isinstance(error, GitHubError) and error.status == 404:
            return WaitingBaseline()
        raise Unmeasured(
            f"Could not read `{source}`, where a baseline may wait: {error}. "
            "Re-run this job, or delete that branch to discard its baseline."
        ) from None


def _waiting_at(settings: Settings, tip: str) -> WaitingBaseline:
    """Return the proposal at `tip`. It is empty if it is out of date, or is of a later commit."""
    clone, folder = settings.clone, settings.config.parent
    head, top = clone.head(), clone.repository.top
    start = clone.merge_base(head, tip)
    # The branch may hold later commits than the measured one, as after "Update branch".
    found = MEASURED_AT.search(git(top, "log", "--format=%B", f"{start}..{tip}"))
    measured = found[1] if found else start
    changed, files = clone.changed_files(start, tip), clone.repository.snapshot(tip)
    if (
        not _records(settings, changed, "baselines")
        or baseline_path(settings) not in files
        or _records(settings, clone.changed_files(start, head), "baselines")
        or clone.merge_base(head, measured) != measured
    ):
        return WaitingBaseline()

    def text_of(path: str) -> str:
        return git(top, "cat-file", "blob", f"{tip}:{path}")

    def changes_in(name: str) -> FileChanges:
        paths = _records(settings, changed, name)
        return {key: text_of(path) if path in files else None for key, path in paths.items()}

    baselines, committed = changes_in("baselines"), read_baseline(folder)
    waiting = parse_baseline(os.fsencode(text_of(baseline_path(settings))))
    merged_since: FileChanges = {
        name: render_acceptance(carried_over(read_acceptance(file), committed, waiting))
        for name in _records(settings, clone.changed_files(measured, head), "acceptances")
        if (file := folder / name).is_file()
    }
    return WaitingBaseline(baselines | changes_in("acceptances"), baselines | merged_since)


def _records(settings: Settings, paths: list[str], folder: str) -> dict[str, str]:
    """Return the paths of the records in one of the gate's folders, by their path from the gate."""
    root = posixpath.dirname(settings.gate)
    inside = (path for path in paths if path.startswith(posixpath.join(root, folder, "")))
    return {posixpath.relpath(path, root or "."): path for path in inside if is_record_name(path)}


@contextlib.contextmanager
def applied(root: Path, changes: FileChanges) -> Iterator[None]:
    """Make the changes in the gate's folder, and undo them after this block."""
    before = {path: stored_text(root, path) for path in changes}
    try:
        write_changes(root, changes)
        yield
    finally:
        write_changes(root, before)
