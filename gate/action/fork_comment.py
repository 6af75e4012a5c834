"""Posting the comment from a `workflow_run` job, for a run whose own token could not.

The artifact is untrusted, since a fork's workflow wrote it. So the pull request and the link come
from GitHub, and the comment is rendered again from a validated `result.json`: none of the
artifact's Markdown is used.
"""

from gate.action.event import WorkflowRun
from gate.action.forks import how_to_run_with_secrets, is_denied_secrets
from gate.action.github.artifacts import ARTIFACTS, files_named
from gate.action.github.client import GitHubError
from gate.action.github.pulls import open_at
from gate.action.job import warn
from gate.action.outcome import StepOutcome, of_run, post
from gate.action.settings import Settings
from gate.errors import InputError, Location
from gate.records.result import Result, Run, verdict_of
from gate.report import markdown as md
from gate.store.runs import RESULT_FORMAT


def post_fork_comment(settings: Settings) -> StepOutcome:
    """Post the other run's result. This succeeds whatever the verdict: that run is the check."""
    origin = settings.event.workflow_run
    if origin is None or not origin.event.startswith("pull_request"):
        return _nothing_to_post("That run was not for a pull request, so there is nothing to post.")
    if origin.conclusion not in ("success", "failure", "timed_out"):
        return _nothing_to_post("That run did not finish, so there is nothing to post.")
    try:
        numbers = _pull_requests(settings, origin)
        if len(numbers) != 1:
            return _nothing_to_post(
                f"{len(numbers)} open pull requests are at that commit. Nothing is posted."
            )
        result = _result(settings, origin)
    except GitHubError as failure:
        needs = "The token needs `actions: read` and `pull-requests: write`."
        return StepOutcome(0).with_error(f"Could not read that run: {failure}. {needs}")
    link = md.link("The pull request's own run", origin.html_url)
    if result is None:
        outcome = StepOutcome(
            0, ["### No result", f"{link} left no readable result. Its log says why."]
        )
    else:
        report = of_run(Run(result.model_copy(update={"run_url": origin.html_url}), []))
        ended = "succeeded" if origin.conclusion == "success" else "**failed**"
        outcome = StepOutcome(0, [*report.blocks, f"{link} reported this, and {ended}."])
        if result.verdict == "inconclusive" and is_denied_secrets(settings, origin.head_repository):
            outcome = outcome.with_note(
                how_to_run_with_secrets(settings, numbers[0], origin.head_sha)
            )
    if post(settings, numbers[0], "check", outcome.markdown, head=origin.head_sha):
        return outcome
    return outcome.with_error("The comment was not posted.")


def _nothing_to_post(sentence: str) -> StepOutcome:
    return StepOutcome(0).with_note(sentence)


def _pull_requests(settings: Settings, origin: WorkflowRun) -> list[int]:
    """Look up the run's open pull requests. The payload's own list is empty for a fork."""
    if origin.head_repository is None:
        return []
    head = f"{origin.head_repository.full_name.partition('/')[0]}:{origin.head_branch}"
    return open_at(settings.client, head, origin.head_repository.id, origin.head_sha)


def _result(settings: Settings, origin: WorkflowRun) -> Result | None:
    for stored in files_named(settings.client, origin.id, ARTIFACTS, "result.json"):
        try:
            result = RESULT_FORMAT.parse(stored, Location("result.json"))
        except InputError as error:
            warn(f"An artifact was ignored: {error.problems[0].message[:300]}.")
            continue
        if result.verdict != verdict_of(result.findings):
            warn("An artifact was ignored: its verdict does not follow from its findings.")
        elif result.config == settings.gate:
            return result
    return None
