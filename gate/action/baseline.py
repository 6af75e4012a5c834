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
from gate.commands.baseline import update_baseline
from gate.errors import Unmeasured
from gate.repo.checkout import is_record_name
from gate.runner.runner import Progress

_FAILED_AFTER_MERGE = (
    "The gate fails on the branch now that this is merged. The cause lies in this change or "
    "others since the baseline: changes that pass one by one can fail together. Fix or revert it, "
    "or accept the findings in a pull request."
)


def record_baseline(settings: Settings, progress: Progress) -> StepOutcome:
    assert settings.branch
    require_event_commit(settings)
    settings.clone.fetch(settings.clone.head())
    if _changes_only_baselines(settings):
        return of_no_trials(settings, [], skipped="This push changes nothing but baselines.")
    with installed(settings.requirements):
        update = update_baseline(settings.options, progress, always=settings.event_name != "push")
        outcome = of_run(update.run)
        if update.text is not None and not settings.shard:
            try:
                message = store_baseline(
                    settings, settings.branch, update.text, material=update.material
                )
                outcome = outcome.with_note(message)
            except Unmeasured as error:
                outcome = outcome.with_error(redacted(f"The baseline was not stored: {error}"))
    failed = update.run.result.verdict == "fail"
    if failed or settings.is_rerun:
        _comment_on_merged_pull(settings, settings.branch, outcome, failed=failed)
    return outcome


def _changes_only_baselines(settings: Settings) -> bool:
    """Return whether the push changes only baselines, as the gate's own commits do.

    Such a commit starts a workflow run when an app's token pushes it.
    """
    clone, before = settings.clone, before_push(settings)
    with contextlib.suppress(Unmeasured):
        changed = clone.changed_files(before, clone.head()) if before else []
        name = baseline_path(settings)
        return (
            bool(changed)
            and all(
                is_record_name(path) and Path(path).parent.name == "baselines" for path in changed
            )
            and (clone.repository.top / name).exists()
        )
    return False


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
