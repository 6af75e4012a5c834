"""Getting a new baseline onto its branch, while other commits may be landing there."""

import contextlib
import json
import posixpath
import re
from dataclasses import replace

from gate.action.github.client import Refused
from gate.action.github.commits import advance, commit_file, reset, tip_of
from gate.action.github.pulls import keep_pull
from gate.action.settings import Settings
from gate.errors import Unmeasured
from gate.repo.checkout import Checkout
from gate.repo.git import git
from gate.store.baseline import BASELINE_FILE
from gate.suite.load import load_suite

_ATTEMPTS = 5
_SETTING = (
    'Turn on "Allow GitHub Actions to create and approve pull requests" under Settings > Actions '
    "> General, and give the job `pull-requests: write`."
)


def baseline_path(settings: Settings) -> str:
    return posixpath.join(posixpath.dirname(settings.gate), BASELINE_FILE)


def store(settings: Settings, branch: str, text: str, *, material: bool) -> str:
    """Commit `text`, or propose it, and say what became of it. Raises `Unmeasured`."""
    client, path = settings.client, baseline_path(settings)
    message = f"Update {path}\n\nMeasured by Agent Gate at {settings.history.head}.\n"
    for _ in range(_ATTEMPTS):
        try:
            tip = tip_of(client, branch)
            if _is_overtaken(settings, tip):
                return f"The baseline is left to the run of a newer commit on `{branch}`."
            commit = commit_file(client, tip, path, text, message)
        except Refused as refusal:
            advice = " Give the job `contents: write`." if refusal.status in (403, 404) else ""
            raise Unmeasured(f"{refusal}.{advice}") from None
        try:
            advance(client, branch, commit)
        except Refused as refusal:
            if refusal.status not in (403, 409, 422):
                raise
            # A lost race and a protected branch can have the same status.
            if "fast forward" in str(refusal).replace("-", " ") or tip_of(client, branch) != tip:
                continue
            if not material:
                return (
                    f"`{branch}` is protected, and new counts alone are not worth a pull request."
                )
            return _propose(settings, branch, commit)
        return f"The baseline is committed to `{branch}` as {commit[:7]}."
    raise Unmeasured(f"`{branch}` moved during each of {_ATTEMPTS} attempts. Re-run this job.")


def _propose(settings: Settings, branch: str, commit: str) -> str:
    path = baseline_path(settings)
    source = "agent-gate/" + re.sub(r"\W+", "-", f"{branch}/{posixpath.dirname(path)}").strip("-")
    if _holds_newer_proposal(settings, source):
        return "The baseline of a newer commit is proposed already."
    body = (
        "A case's status or fingerprint has changed, and the branch is protected, so Agent Gate "
        f"proposes the baseline that it measured at {settings.history.head}. Later merges update "
        "this pull request.\n\nIf its checks do not start, approve them, or close and reopen it. "
        "The gate calls no model for it."
    )
    reset(settings.client, source, commit)
    try:
        number = keep_pull(settings.client, source, branch, f"Update {path}", body)
    except Refused as refusal:
        advice = _SETTING if refusal.status == 403 else "Re-run this job."
        raise Unmeasured(f"`{branch}` is protected, and {refusal}. {advice}") from None
    return f"`{branch}` is protected, so the baseline is proposed in pull request {number}."


def _holds_newer_proposal(settings: Settings, source: str) -> bool:
    history = settings.history
    with contextlib.suppress(Unmeasured):  # there is no such branch, or it is not ours to judge
        tip = tip_of(settings.client, source)
        history.fetch(tip)
        theirs = _measured_at(settings, tip) or history.head
        return theirs != history.head and history.fork_point(history.head, theirs) == history.head
    return False


def _is_overtaken(settings: Settings, tip: str) -> bool:
    """Whether `tip` has a newer baseline, or is no longer what this run measured."""
    changed = settings.history.changed_files(settings.history.head, tip)
    if not changed:
        return False
    if baseline_path(settings) in changed and not _has_older_baseline(settings, tip):
        return True
    suite = load_suite(settings.config)
    # With no `watch` any file might matter, so ask only about those known to. Should another
    # matter after all, the run of its commit finds our baseline older, and replaces it.
    config = suite.config.model_copy(update={"watch": suite.config.watch or []})
    checkout = Checkout(replace(suite, config=config), dependencies=settings.options.dependencies)
    return any(map(checkout.concerns, changed))


def _has_older_baseline(settings: Settings, tip: str) -> bool:
    """Whether an earlier commit's run wrote the baseline of `tip`, after ours was checked out."""
    head = settings.history.head
    theirs = _measured_at(settings, tip)
    if theirs is None or theirs in (head, _measured_at(settings, head)):
        return False
    return settings.history.fork_point(head, theirs) == theirs


def _measured_at(settings: Settings, commit: str) -> str | None:
    with contextlib.suppress(Unmeasured, ValueError, KeyError, TypeError):
        top = settings.history.repository.top
        stored = git(top, "cat-file", "blob", f"{commit}:{baseline_path(settings)}")
        return str(json.loads(stored)["commit"] or "") or None
    return None
