"""How a step ended, and posting that to the pull request."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gate.action.github.client import GitHubError
from gate.action.github.comments import upsert_comment
from gate.action.job import warn
from gate.action.settings import Settings
from gate.commands.publish import publish
from gate.errors import InputError, Problem, Unmeasured
from gate.records.result import Finding, Result, Run, verdict_of
from gate.report import markdown as md
from gate.report.annotations import annotations, workflow_command
from gate.report.comment import comment_blocks
from gate.report.manual import BAD_INPUT
from gate.store.redaction import Redactor
from gate.syntax.wording import counted

# GitHub takes 65,536 characters. The rest is for our own paragraphs and the marker.
_COMMENT_LIMIT = 62000
_PROBLEMS_SHOWN = 40
_PROBLEM_LENGTH = 700


@dataclass(frozen=True, slots=True)
class StepOutcome:
    """A step's exit code, with its comment, annotations and log text."""

    code: int
    blocks: Sequence[str] = ()
    """The comment's Markdown blocks. The first is the heading."""
    annotations: list[str] = field(default_factory=list)
    run: Run | None = None
    log: str = ""
    """What to print besides the run's summary."""

    @property
    def markdown(self) -> str:
        return "\n\n".join(self.blocks)

    def with_note(self, sentence: str) -> "StepOutcome":
        """Return a copy with `sentence` added to the log, and right below the verdict."""
        blocks = [*self.blocks[:1], md.prose(sentence, 1000), *self.blocks[1:]]
        return replace(self, blocks=blocks, log=f"{self.log}\n{sentence}".strip())

    def with_request(self, sentence: str, label: str, url: str) -> "StepOutcome":
        """Return a copy that asks the reader to follow a link, in a note and in a warning."""
        warning = workflow_command(
            "warning", f"{label}: {url}\n{sentence}", {"title": "Agent Gate"}
        )
        heading, *rest = self.with_note(sentence).blocks
        blocks = [heading, md.link(f"**{label}**", url), *rest]
        return replace(self, blocks=blocks, annotations=[warning, *self.annotations])

    def with_error(self, cause: str) -> "StepOutcome":
        """Return a copy that keeps the verdict, but fails the step and says why."""
        error = workflow_command("error", cause, {"title": "Agent Gate"})
        failed = replace(self, code=self.code or 3, annotations=[error, *self.annotations])
        return failed.with_note(cause)


def of_run(run: Run) -> StepOutcome:
    return StepOutcome(
        run.result.exit_code, comment_blocks(run, _COMMENT_LIMIT), annotations(run.result), run
    )


def of_no_trials(settings: Settings, findings: list[Finding], **fields: Any) -> StepOutcome:
    """Publish a result for which nothing was run, and return its outcome."""
    result = Result(
        verdict=verdict_of(findings),
        findings=findings,
        cases=[],
        command="baseline" if settings.mode == "baseline" else "check",
        config=settings.gate,
        run_url=settings.run_url,
        **fields,
    )
    run = Run(result, [])
    try:
        run = publish(run, settings.out, config=None, baseline=None, corrections={})
    except Unmeasured as error:
        warn(f"There is no report: {error}.")
    return of_run(run)


def unmeasured(cause: str) -> Finding:
    return Finding(kind="error", blocks=True, subject="run", message=redacted(cause))


def of_problems(error: InputError, gate: str = "") -> StepOutcome:
    """Return the outcome of bad input: no verdict, and each problem annotated at its line.

    `gate` is the path of the config, whose folder the problems' files are relative to.
    """
    shown = [
        redacted(str(problem))[:_PROBLEM_LENGTH] for problem in error.problems[:_PROBLEMS_SHOWN]
    ]
    hidden = len(error.problems) - len(shown)
    blocks = [
        f"### Not checked: {counted(len(error.problems), 'problem')} to fix first.",
        md.fence(shown),
        f"The log has {hidden} more." if hidden else "",
        f"<sub>{BAD_INPUT.pointer()}</sub>",
    ]
    marks = [_annotation(problem, posixpath.dirname(gate)) for problem in error.problems[:10]]
    return StepOutcome(2, list(filter(None, blocks)), marks, log=redacted(str(error)))


def _annotation(problem: Problem, folder: str) -> str:
    properties = {"title": problem.code}
    if problem.location and problem.location.line:
        file = posixpath.normpath(posixpath.join(folder, problem.location.file))
        properties |= {"file": file, "line": str(problem.location.line)}
    message = redacted(str(replace(problem, location=None) if "file" in properties else problem))
    return workflow_command(problem.severity, message[:2000], properties)


def redacted(text: str) -> str:
    """Redact secrets. GitHub's runner masks them in its log, but not in API requests."""
    return Redactor().redact(text)


def post(settings: Settings, number: int, topic: str, body: str, **how: Any) -> bool:
    """Create or update this gate's comment on `topic`. On failure, warn and return False."""
    try:
        upsert_comment(settings.client, number, f"{topic}:{settings.gate}", body, **how)
    except GitHubError as failure:
        advice = (
            " The token needs `pull-requests: write`, which a fork's token never has."
            if failure.status in (403, 404)
            else ""
        )
        warn(redacted(f"Could not comment: {failure}.{advice} The report is in the job summary."))
        return False
    return True
