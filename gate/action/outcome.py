"""How a step ended, in the forms that the job and the pull request are told."""

import posixpath
from dataclasses import dataclass, field, replace
from typing import Any

from gate.action.github.client import Refused
from gate.action.github.comments import keep_comment
from gate.action.job import warn
from gate.action.settings import Settings
from gate.commands.publish import publish
from gate.errors import InputError, Problem, Unmeasured
from gate.records.result import Finding, Result, Run, verdict_of
from gate.report import markdown as md
from gate.report.annotations import annotations, workflow_command
from gate.report.comment import render_comment
from gate.store.redaction import Redactor
from gate.syntax.wording import counted

# GitHub takes 65,536 characters. The rest is for our own paragraphs and the marker.
_ROOM = 62000
_PROBLEMS_SHOWN = 40
_PROBLEM_LENGTH = 700


@dataclass(frozen=True, slots=True)
class Outcome:
    code: int
    markdown: str
    annotations: list[str] = field(default_factory=list)
    run: Run | None = None
    log: str = ""
    """What to print besides the run's summary."""

    def advised(self, sentence: str) -> "Outcome":
        """With a paragraph of ours right under the verdict, where it will be read."""
        heading, _, rest = self.markdown.partition("\n\n")
        markdown = "\n\n".join(filter(None, [heading, md.prose(sentence, 1000), rest]))
        return replace(self, markdown=markdown, log=f"{self.log}\n{sentence}".strip())

    def spoilt_by(self, cause: str) -> "Outcome":
        """The verdict stands, but the step could not do its work."""
        error = workflow_command("error", cause, {"title": "Agent Gate"})
        spoilt = replace(self, code=self.code or 3, annotations=[error, *self.annotations])
        return spoilt.advised(cause)


def of_run(run: Run) -> Outcome:
    return Outcome(run.result.exit_code, render_comment(run, _ROOM), annotations(run.result), run)


def of_no_trials(settings: Settings, findings: list[Finding], **fields: Any) -> Outcome:
    """Publish a result for which nothing was run."""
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


def of_problems(error: InputError, gate: str = "") -> Outcome:
    """Bad input: no verdict, and every problem at its line of the gate whose config is `gate`."""
    shown = [
        redacted(str(problem))[:_PROBLEM_LENGTH] for problem in error.problems[:_PROBLEMS_SHOWN]
    ]
    hidden = len(error.problems) - len(shown)
    blocks = [
        f"### Not checked: {counted(len(error.problems), 'problem')} to fix first.",
        md.fence(shown),
        f"The log has {hidden} more." if hidden else "",
    ]
    marks = [_annotation(problem, posixpath.dirname(gate)) for problem in error.problems[:10]]
    return Outcome(2, "\n\n".join(filter(None, blocks)), marks, log=redacted(str(error)))


def _annotation(problem: Problem, folder: str) -> str:
    properties = {"title": problem.code}
    if problem.location and problem.location.line:
        file = posixpath.normpath(posixpath.join(folder, problem.location.file))
        properties |= {"file": file, "line": str(problem.location.line)}
    message = redacted(str(replace(problem, location=None) if "file" in properties else problem))
    return workflow_command(problem.severity, message[:2000], properties)


def redacted(text: str) -> str:
    """The runner masks secrets in its log, but not in what is sent to the API."""
    return Redactor().redact(text)


def post(settings: Settings, number: int, topic: str, body: str, **how: Any) -> bool:
    """Keep this gate's comment on `topic`. A failure is only a warning."""
    try:
        keep_comment(settings.client, number, f"{topic}:{settings.gate}", body, **how)
    except Refused as refusal:
        advice = (
            " The token needs `pull-requests: write`, which a fork's never has."
            if refusal.status in (403, 404)
            else ""
        )
        warn(redacted(f"Could not comment: {refusal}.{advice} The report is in the job summary."))
        return False
    return True
