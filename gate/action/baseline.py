"""Measuring a branch after a merge, and storing its new baseline."""

import contextlib
from pathlib import Path

from gate.action.base_commit import before_push, require_event_commit
from gate.action.baseline_commit import baseline_path, store_baseline
from gate.action.github.client import GitHubError
from gate.action.github.pulls import merged_by
from gate.action.job import warn
from gate.action.outcome import StepOutcome, of_no_trials, of_run, post, redacted
from gate.action.requirements import installed
from gate.action.settings import Settings
from gate.commands.baseline import update_baseline, verify_recordings
from gate.errors import Unmeasured
from gate.repo.checkout import is_record_name
from gate.runner.runner import Progress
from gate.store.recordings import RECORDINGS, FileChanges

_FAILED_AFTER_MERGE = (
    "The gate fails on the branch now that this is merged. The cause lies in this change or "
    "others since the baseline: changes that pass one by one can fail together. Fix or revert it, "
    "or accept the findings in a pull request."
)


def record_baseline(settings: Settings, progress: Progress) -> StepOutcome:
    assert settings.branch
    require_event_commit(settings)
    settings.clone.fetch(settings.clone.head())
    if changed := _changed_baselines(settings):
        outcome = of_no_trials(settings, [], skipped="This push changes nothing but baselines.")
        # Anyone can commit a recording, and it may stand only for what this agent asks.
        if any(f"/{RECORDINGS}/" in f"/{path}" for path in changed):
            with installed(settings.requirements):
                changes = verify_recordings(settings.options, progress)
            return _stored(settings, outcome, changes, material=True)
        return outcome
    with installed(settings.requirements):
        update = update_baseline(settings.options, progress, always=settings.event_name != "push")
        outcome = _stored(settings, of_run(update.run), update.changes, material=update.material)
    failed = update.run.result.verdict == "fail"
    if failed or settings.is_rerun:
        _comment_on_merged_pull(settings, settings.branch, outcome, failed=failed)
    return outcome


def _stored(
    settings: Settings, outcome: StepOutcome, changes: FileChanges, *, material: bool
) -> StepOutcome:
    """Commit the changes, and return the outcome with what became of them."""
    assert settings.branch
    if not changes or settings.shard:
        return outcome
    try:
        return outcome.with_note(
            store_baseline(settings, settings.branch, changes, material=material)
        )
    except Unmeasured as error:
        return outcome.with_error(redacted(f"The baseline was not stored: {error}"))


def _changed_baselines(settings: Settings) -> list[str]:
    """Return the push's files if it changes only baselines, as the gate's own commits do.

    Such a commit starts a workflow run when an app's token pushes it.
    """
    clone, before = settings.clone, before_push(settings)
    with contextlib.suppress(Unmeasured):
        changed = clone.changed_files(before, clone.head()) if before else []
        if (clone.repository.top / baseline_path(settings)).exists() and all(
            is_record_name(path) and Path(path).parent.name != "acceptances" for path in changed
        ):
            return changed
    return []


def _comment_on_merged_pull(
    settings: Settings, branch: str, outcome: StepOutcome, *, failed: bool
) -> None:
    """Comment on the pull request that was merged.

    A failure gets a new comment, since editing the check's comment would notify nobody.
    """
    try:
        number = merged_by(settings.client, settings.clone.head(), branch)
    except GitHubError as failure:
        warn(redacted(f"Could not find the merged pull request: {failure}."))
        return
    if number is not None:
        body = (outcome.with_note(_FAILED_AFTER_MERGE) if failed else outcome).markdown
        post(settings, number, "merge", body, create=failed)
