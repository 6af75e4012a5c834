"""Measuring a branch after a merge, and storing its new baseline."""

import contextlib
from pathlib import Path

from gate.action.base_commit import before_push, require_event_commit
from gate.action.baseline_commit import store_baseline
from gate.action.baseline_proposal import (
    Delivery,
    applied,
    ask_again,
    baseline_path,
    find_waiting,
)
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

_OPEN_IT = "Open the baseline's pull request"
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
            return _delivered(settings, outcome, changes, {}, material=True)
        return outcome
    # A baseline that waits to be merged judges this merge too, or a fall would replace it unseen.
    waiting = find_waiting(settings, settings.branch)
    with installed(settings.requirements), applied(settings.config.parent, waiting.in_force):
        update = update_baseline(settings.options, progress, always=settings.event_name != "push")
    outcome = of_run(update.run)
    return _delivered(settings, outcome, update.changes, waiting.changes, material=update.material)


def _delivered(
    settings: Settings,
    outcome: StepOutcome,
    changes: FileChanges,
    waiting: FileChanges,
    *,
    material: bool,
) -> StepOutcome:
    """Store the changes, say what became of them, and comment if someone has to act."""
    assert settings.branch
    if settings.shard:
        return outcome
    delivery = Delivery("")
    try:
        if waiting and not (changes and material):
            delivery = ask_again(settings, settings.branch)
        elif changes:
            # Anyone with write access can edit what waits, so it never goes in without a check.
            delivery = store_baseline(
                settings,
                settings.branch,
                waiting | changes,
                material=material,
                needs_review=bool(waiting),
            )
    except Unmeasured as error:
        outcome = outcome.with_error(redacted(f"The baseline was not stored: {error}"))
    if delivery.link:
        outcome = outcome.with_request(redacted(delivery.sentence), _OPEN_IT, delivery.link)
    elif delivery.sentence:
        outcome = outcome.with_note(delivery.sentence)
    failed = bool(outcome.run and outcome.run.result.verdict == "fail")
    if failed or delivery.link or settings.is_rerun:
        told = outcome.with_note(_FAILED_AFTER_MERGE) if failed else outcome
        _comment_on_merged_pull(settings, told, create=failed or bool(delivery.link))
    return outcome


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


def _comment_on_merged_pull(settings: Settings, outcome: StepOutcome, *, create: bool) -> None:
    """Comment on the pull request that was merged.

    The comment is a new one, since editing the check's comment would notify nobody.
    """
    assert settings.branch
    try:
        number = merged_by(settings.client, settings.clone.head(), settings.branch)
    except GitHubError as failure:
        warn(redacted(f"Could not find the merged pull request: {failure}."))
        return
    if number is not None:
        post(settings, number, "merge", outcome.markdown, create=create)
