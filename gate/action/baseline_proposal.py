"""A baseline that waits on a branch of its own, because the measured branch is protected."""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlencode

from gate.action.github.client import GitHubError
from gate.action.github.commits import tip_of
from gate.action.github.pulls import ensure_pull
from gate.action.settings import Settings
from gate.errors import InputError, Unmeasured
from gate.gating.acceptances import carried_over
from gate.repo.checkout import is_record_name
from gate.repo.git import git
from gate.store.acceptances import read_acceptance, render_acceptance
from gate.store.baseline import BASELINE_FILE, parse_baseline, read_baseline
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


@dataclass(frozen=True, slots=True)
class WaitingBaseline:
    """The files that make a proposed baseline judge a later merge, by path in the gate's folder."""

    changes: FileChanges = field(default_factory=dict)
    acceptances: FileChanges = field(default_factory=dict)
    """Those merged since, made to name its entries. They are never committed."""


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


def find_waiting(settings: Settings, branch: str) -> WaitingBaseline:
    """Return what an earlier merge proposed. It is empty if the baseline has changed since."""
    clone, root = settings.clone, posixpath.dirname(settings.gate)

    def records(paths: list[str], folder: str) -> dict[str, str]:
        """Return those in one of the gate's folders, by their path from the gate."""
        inside = (path for path in paths if path.startswith(posixpath.join(root, folder, "")))
        return {posixpath.relpath(p, root or "."): p for p in inside if is_record_name(p)}

    with contextlib.suppress(Unmeasured, InputError):  # no such branch, or it cannot be read
        tip = tip_of(settings.client, proposal_branch(settings, branch))
        start = clone.merge_base(clone.head(), tip)
        changed, since = (clone.changed_files(start, end) for end in (tip, clone.head()))
        proposed = records(changed, "baselines")
        if not changed or len(proposed) < len(changed) or records(since, "baselines"):
            return WaitingBaseline()
        top, files = clone.repository.top, clone.repository.snapshot(tip)
        text = git(top, "cat-file", "blob", f"{tip}:{baseline_path(settings)}")
        baseline, folder = parse_baseline(text.encode()), settings.config.parent
        committed = read_baseline(folder)
        return WaitingBaseline(
            {
                name: git(top, "cat-file", "blob", f"{tip}:{path}") if path in files else None
                for name, path in proposed.items()
            },
            {
                name: render_acceptance(carried_over(read_acceptance(file), committed, baseline))
                for name in records(since, "acceptances")
                if (file := folder / name).is_file()
            },
        )
    return WaitingBaseline()


@contextlib.contextmanager
def applied(root: Path, changes: FileChanges) -> Iterator[None]:
    """Make the changes in the gate's folder, and undo them after this block."""
    before = {path: stored_text(root, path) for path in changes}
    try:
        write_changes(root, changes)
        yield
    finally:
        write_changes(root, before)
