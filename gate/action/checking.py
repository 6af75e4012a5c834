"""Checking a pull request, a merge group or a branch."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gate.action import forks
from gate.action.bases import base_of
from gate.action.github.client import Refused
from gate.action.github.reviews import is_approved, is_by_admin
from gate.action.job import warn
from gate.action.outcome import Outcome, of_run, redacted
from gate.action.requirements import installed
from gate.action.settings import Settings
from gate.commands.check import check
from gate.commands.options import CheckOptions
from gate.runner.runner import Progress

_QUEUED = re.compile(r"/pr-(\d+)-\w+$")


def check_change(settings: Settings, progress: Progress) -> Outcome:
    pull = settings.event.pull_request
    base = base_of(settings)
    with installed(settings.requirements):
        withheld = forks.withheld(settings)
        lacking = forks.lack(settings, withheld.empty) if withheld.empty else None
        options = CheckOptions(
            **vars(replace(settings.options, agent_unavailable=lacking)),
            base=base,
            # With nothing to compare, the question is whether the provider has drifted.
            always=base == settings.history.head,
            **_backing(settings),
        )
        run = check(options, progress)
    outcome = of_run(run)
    if pull and (missing := withheld.to_blame_for(run.result)):
        route = forks.route_to_green(settings, pull.number, pull.head.sha)
        return outcome.advised(f"{forks.lack(settings, missing)} {route}")
    return outcome


def _backing(settings: Settings) -> dict[str, Any]:
    """Ways to ask who stands behind the change, for when an acceptance depends on it."""
    pull, group = settings.event.pull_request, settings.event.merge_group
    queued = group and _QUEUED.search(group.head_ref)
    if pull:
        number, head = pull.number, pull.head.sha
    elif queued:
        # A push takes a pull request out of the queue, so its newest commit is the queued one.
        number, head = int(queued[1]), None
    else:
        return {}
    return {
        "approved": lambda: _only_if_sure(lambda: is_approved(settings.client, number, head)),
        "by_admin": lambda: _only_if_sure(lambda: is_by_admin(settings.client, number)),
    }


def _only_if_sure(question: Callable[[], bool]) -> bool:
    try:
        return question()
    except Refused as refusal:
        warn(redacted(f"Could not learn who approves this change, so nobody does: {refusal}."))
        return False
