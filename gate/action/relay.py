"""Posting the comment for a run whose own token could not, from a `workflow_run` job.

A stranger's workflow wrote the artifact. So the pull request and the link come from GitHub, and the
comment is rendered again from a validated `result.json`: none of the artifact's Markdown is used.
"""

from gate.action.event import WorkflowRun
from gate.action.forks import is_denied_secrets, route_to_green
from gate.action.github.artifacts import files_named
from gate.action.github.client import Refused
from gate.action.github.pulls import open_at
from gate.action.job import warn
from gate.action.outcome import Outcome, of_run, post
from gate.action.settings import Settings
from gate.errors import InputError, Location
from gate.records.result import Result, Run, verdict_of
from gate.report import markdown as md
from gate.store.runs import RESULT_FORMAT

_ARTIFACTS = "agent-gate"


def relay(settings: Settings) -> Outcome:
    """Succeeds whatever the verdict was, since the other run is the check."""
    origin = settings.event.workflow_run
    if origin is None or not origin.event.startswith("pull_request"):
        return _only("That run was not for a pull request, so there is nothing to post.")
    if origin.conclusion not in ("success", "failure", "timed_out"):
        return _only("That run did not finish, so there is nothing to post.")
    try:
        numbers = _pull_requests(settings, origin)
        if len(numbers) != 1:
            return _only(
                f"{len(numbers)} open pull requests are at that commit. Nothing is posted."
            )
        result = _result(settings, origin)
    except Refused as refusal:
        needs = "The token needs `actions: read` and `pull-requests: write`."
        return Outcome(0, "").spoilt_by(f"Could not read that run: {refusal}. {needs}")
    link = md.link("The pull request's own run", origin.html_url)
    if result is None:
        told = Outcome(0, f"### No result\n\n{link} left none that can be read. Its log says why.")
    else:
        report = of_run(Run(result.model_copy(update={"run_url": origin.html_url}), []))
        ended = "succeeded" if origin.conclusion == "success" else "**failed**"
        told = Outcome(0, f"{report.markdown.rstrip()}\n\n{link} reported this, and {ended}.")
        if result.verdict == "inconclusive" and is_denied_secrets(settings, origin.head_repository):
            told = told.advised(route_to_green(settings, numbers[0], origin.head_sha))
    if post(settings, numbers[0], "check", told.markdown, head=origin.head_sha):
        return told
    return told.spoilt_by("The comment was not posted.")


def _only(sentence: str) -> Outcome:
    return Outcome(0, "").advised(sentence)


def _pull_requests(settings: Settings, origin: WorkflowRun) -> list[int]:
    """The payload's own list is empty for a fork."""
    if origin.head_repository is None:
        return []
    head = f"{origin.head_repository.full_name.partition('/')[0]}:{origin.head_branch}"
    return open_at(settings.client, head, origin.head_repository.id, origin.head_sha)


def _result(settings: Settings, origin: WorkflowRun) -> Result | None:
    for stored in files_named(settings.client, origin.id, _ARTIFACTS, "result.json"):
        try:
            result = RESULT_FORMAT.parse(stored, Location("result.json"))
        except InputError as error:
            warn(f"An artifact was passed over: {error.problems[0].message[:300]}.")
            continue
        if result.verdict != verdict_of(result.findings):
            warn("An artifact was passed over: its verdict does not follow from its findings.")
        elif result.config == settings.gate:
            return result
    return None
