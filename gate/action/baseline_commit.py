"""Committing a new baseline to its branch, while other commits may be landing there."""

import contextlib
import json
import posixpath
from dataclasses import replace

from gate.action.baseline_proposal import (
    MEASURED_AT,
    Delivery,
    ask_for_merge,
    baseline_path,
    proposal_branch,
)
from gate.action.github.client import GitHubError
from gate.action.github.commits import REJECTED_UPDATE, advance, commit_files, reset, tip_of
from gate.action.settings import Settings
from gate.errors import Unmeasured
from gate.repo.checkout import Checkout
from gate.repo.git import git
from gate.store.recordings import FileChanges
from gate.suite.load import load_suite

_ATTEMPTS = 5


def store_baseline(
    settings: Settings,
    branch: str,
    changes: FileChanges,
    *,
    material: bool,
    needs_review: bool = False,
) -> Delivery:
    """Commit `changes`, or propose them in a pull request. Raises `Unmeasured`.

    A protected branch gets a pull request only if the update is `material`. One that `needs_review`
    is proposed even if the token could commit it.
    """
    client, path = settings.client, baseline_path(settings)
    message = f"Update {path}\n\nMeasured by Agent Gate at {settings.clone.head()}.\n"
    for _ in range(_ATTEMPTS):
        try:
            tip = tip_of(client, branch)
            if _is_superseded(settings, tip):
                return Delivery(f"The baseline is left to the run of a newer commit on `{branch}`.")
            commit = commit_files(client, tip, _in_commit(settings, changes, tip), message)
        except GitHubError as failure:
            advice = " Give the job `contents: write`." if failure.status in (403, 404) else ""
            raise Unmeasured(f"{failure}.{advice}") from None
        if needs_review:
            return _propose(settings, branch, commit)
        try:
            if not advance(client, branch, commit):
                continue
        except GitHubError as failure:
            if failure.status not in REJECTED_UPDATE:
                raise
            # A lost race and a protected branch can have the same status.
            if tip_of(client, branch) != tip:
                continue
            if not material:
                return Delivery(
                    f"`{branch}` is protected, and new counts alone are not worth a pull request."
                )
            return _propose(settings, branch, commit)
        return Delivery(f"The baseline is committed to `{branch}` as {commit[:7]}.")
    raise Unmeasured(f"`{branch}` moved during each of {_ATTEMPTS} attempts. Re-run this job.")


def _in_commit(settings: Settings, changes: FileChanges, tip: str) -> FileChanges:
    """Return the changes by path in the repository. GitHub refuses to remove a file twice."""
    folder = posixpath.dirname(settings.gate)
    files = {posixpath.join(folder, path): text for path, text in changes.items()}
    if None not in files.values():
        return files
    listing = git(
        settings.clone.repository.top,
        "ls-tree",
        "-rz",
        "--name-only",
        tip,
        "--",
        posixpath.dirname(baseline_path(settings)),
    )
    stored = set(listing.split("\0"))
    return {path: text for path, text in files.items() if text is not None or path in stored}


def _propose(settings: Settings, branch: str, commit: str) -> Delivery:
    source = proposal_branch(settings, branch)
    if _holds_newer_proposal(settings, source):
        return Delivery("The baseline of a newer commit is proposed already.")
    try:
        reset(settings.client, source, commit)
    except GitHubError as failure:
        raise Unmeasured(
            f"`{branch}` is protected, and for `{source}` {failure}. If a ruleset covers that "
            "branch too, exclude `agent-gate/*` from it."
        ) from None
    return ask_for_merge(settings, branch)


def _holds_newer_proposal(settings: Settings, source: str) -> bool:
    clone = settings.clone
    with contextlib.suppress(Unmeasured):  # no such branch, or it cannot be compared
        tip = tip_of(settings.client, source)
        clone.fetch(tip)
        theirs = _measured_at(settings, tip) or clone.head()
        return theirs != clone.head() and clone.merge_base(clone.head(), theirs) == clone.head()
    return False


def _is_superseded(settings: Settings, tip: str) -> bool:
    """Return whether `tip` has a newer baseline, or has changed what this run measured."""
    changed = settings.clone.changed_files(settings.clone.head(), tip)
    if not changed:
        return False
    if baseline_path(settings) in changed and not _has_older_baseline(settings, tip):
        return True
    suite = load_suite(settings.config)
    # With no `watch`, any file might affect the agent, so check only those that are known to. If
    # another one does, the run for its commit finds that our baseline is older, and replaces it.
    config = suite.config.model_copy(update={"watch": suite.config.watch or []})
    checkout = Checkout(replace(suite, config=config), dependencies=settings.options.dependencies)
    return any(map(checkout.concerns, changed))


def _has_older_baseline(settings: Settings, tip: str) -> bool:
    """Return whether the baseline at `tip` was written since our checkout, for an older commit."""
    head = settings.clone.head()
    theirs = _measured_at(settings, tip)
    if theirs is None or theirs in (head, _measured_at(settings, head)):
        return False
    return settings.clone.merge_base(head, theirs) == theirs


def _measured_at(settings: Settings, commit: str) -> str | None:
    """Return the commit at which the baseline in `commit` was last updated, as far as is known."""
    with contextlib.suppress(Unmeasured, ValueError, KeyError, TypeError):
        top = settings.clone.repository.top
        # The file's header stays as it is when only cases change, but our message does not.
        found = MEASURED_AT.search(git(top, "cat-file", "commit", commit))
        if found and f"\nUpdate {baseline_path(settings)}\n" in found.string:
            return found[1]
        stored = git(top, "cat-file", "blob", f"{commit}:{baseline_path(settings)}")
        return str(json.loads(stored)["commit"] or "") or None
    return None
