"""Checking a pull request, a merge group or a branch."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gate.action import forks
from gate.action.base_commit import base_of
from gate.action.earlier_trials import expects_earlier_trials, fetch_earlier_trials
from gate.action.github.client import GitHubError
from gate.action.github.reviews import is_approved, is_by_admin
from gate.action.job import warn
from gate.action.outcome import StepOutcome, of_run, redacted
from gate.action.requirements import installed
from gate.action.settings import Settings
from gate.commands.check import check
from gate.commands.options import CheckOptions
from gate.runner.runner import Progress

_MERGE_QUEUE_BRANCH = re.compile(r"/pr-(\d+)-\w+$")


def check_change(settings: Settings, progress: Progress) -> StepOutcome:
    pull = settings.event.pull_request
    base = base_of(settings)
    settings.clone.fetch(settings.clone.head())
    with installed(settings.requirements):
        secrets = forks.missing_secrets(settings)
        reason = forks.explain_missing(settings, secrets.empty) if secrets.empty else None
        options = CheckOptions(
            **vars(replace(settings.options, agent_unavailable=reason)),
            base=base,
            proposed=pull.head.sha if pull and pull.head.sha != settings.clone.head() else None,
            # With no change to judge, run every case to see whether the provider has drifted.
            always=base == settings.clone.head(),
            **_approval_queries(settings),
        )
        run = check(_with_earlier_trials(settings, options, base), progress)
    outcome = of_run(run)
    if pull and (missing := secrets.that_may_explain(run.result)):
        route = forks.how_to_run_with_secrets(settings, pull.number, pull.head.sha)
        return outcome.with_note(f"{forks.explain_missing(settings, missing)} {route}")
    return outcome


def _with_earlier_trials(settings: Settings, options: CheckOptions, base: str) -> CheckOptions:
    """Return options that reuse an earlier run's trials, or say why not where one was expected."""
    pull = settings.event.pull_request
    if pull is None:
        return options
    problem = fetch_earlier_trials(settings, pull)
    if problem is None:
        return replace(options, reuse=True)
    return replace(options, not_reused=problem if expects_earlier_trials(settings, base) else "")


def _approval_queries(settings: Settings) -> dict[str, Any]:
    """Return the `CheckOptions` functions that ask GitHub about the approval and the author.

    They are called only if an acceptance depends on the answer.
    """
    pull, group = settings.event.pull_request, settings.event.merge_group
    queued = group and _MERGE_QUEUE_BRANCH.search(group.head_ref)
    if pull:
        number, head = pull.number, pull.head.sha
    elif queued:
        # A push takes a pull request out of the queue, so its newest commit is the queued one.
        number, head = int(queued[1]), None
    else:
        return {}
    return {
        "approved": lambda: _false_on_error(lambda: is_approved(settings.client, number, head)),
        "by_admin": lambda: _false_on_error(lambda: is_by_admin(settings.client, number)),
    }


def _false_on_error(question: Callable[[], bool]) -> bool:
    try:
        return question()
    except GitHubError as failure:
        warn(redacted(f"Could not read the approvals, so none is counted: {failure}."))
        return False
