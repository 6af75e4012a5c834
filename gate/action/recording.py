"""Measuring a branch after a merge, and keeping its baseline."""

import contextlib

from gate.action.bases import before_push, require_event_commit
from gate.action.github.client import Refused
from gate.action.github.pulls import merged_by
from gate.action.job import warn
from gate.action.outcome import Outcome, of_no_trials, of_run, post, redacted
from gate.action.requirements import installed
from gate.action.settings import Settings
from gate.action.storing import baseline_path, store
from gate.commands.baseline import update_baseline
from gate.errors import Unmeasured
from gate.repo.checkout import is_record_name
from gate.runner.runner import Progress

_FAILED_AFTER_MERGE = (
    "The gate fails on the branch now that this is merged. The cause lies in this change or "
    "others since the baseline: changes that pass one by one can fail together. Fix or revert it, "
    "or accept the findings in a pull request."
)


def record(settings: Settings, progress: Progress) -> Outcome:
    assert settings.branch
    require_event_commit(settings)
    if _brings_only_baselines(settings):
        return of_no_trials(settings, [], skipped="This push changes nothing but baselines.")
    with installed(settings.requirements):
        update = update_baseline(settings.options, progress, always=settings.event_name != "push")
        outcome = of_run(update.run)
        if update.text is not None and not settings.shard:
            try:
                news = store(settings, settings.branch, update.text, material=update.material)
                outcome = outcome.advised(news)
            except Unmeasured as error:
                outcome = outcome.spoilt_by(redacted(f"The baseline was not stored: {error}"))
    failed = update.run.result.verdict == "fail"
    if failed or settings.is_rerun:
        _tell_merged_pull(settings, settings.branch, outcome, failed=failed)
    return outcome


def _brings_only_baselines(settings: Settings) -> bool:
    """Whether this is a gate's own commit, which starts a run when an app's token pushes it."""
    history, before = settings.history, before_push(settings)
    with contextlib.suppress(Unmeasured):
        changed = history.changed_files(before, history.head) if before else []
        name = baseline_path(settings)
        return (
            bool(changed)
            and all(is_record_name(path) and path.endswith("/baseline.json") for path in changed)
            and (history.repository.top / name).exists()
        )
    return False


def _tell_merged_pull(settings: Settings, branch: str, outcome: Outcome, *, failed: bool) -> None:
    """A failure gets a comment of its own, since an edit would notify nobody."""
    try:
        number = merged_by(settings.client, settings.history.head, branch)
    except Refused as refusal:
        warn(redacted(f"Could not find the merged pull request: {refusal}."))
        return
    if number is not None:
        body = (outcome.advised(_FAILED_AFTER_MERGE) if failed else outcome).markdown
        post(settings, number, "merge", body, create=failed)
