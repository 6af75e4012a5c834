"""Workflow commands that pin findings to the lines of their cases."""

import posixpath

from gate.records.result import CaseResult, Finding, Result
from gate.report import words
from gate.syntax.inert import for_terminal
from gate.syntax.wording import shortened

# The runner keeps ten annotations of each level for a step, and drops the rest.
_PER_LEVEL = 10
_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(result: Result) -> list[str]:
    """One line for each finding, worst first: errors for what blocks, warnings for the rest."""
    cases = {case.id: case for case in result.cases}
    levels: dict[str, list[Finding]] = {"error": [], "warning": []}
    for finding in words.in_order(result.findings):
        levels["error" if finding.blocks and not result.report_only else "warning"].append(finding)
    return [
        _annotation(level, finding, cases.get(finding.case or ""), result.config)
        for level, findings in levels.items()
        for finding in findings[:_PER_LEVEL]
    ]


def _annotation(level: str, finding: Finding, case: CaseResult | None, config: str) -> str:
    properties: dict[str, str] = {}
    if case and case.location:
        folder = posixpath.dirname(config)
        properties["file"] = posixpath.normpath(posixpath.join(folder, case.location.file))
        properties["line"] = str(case.location.line or 1)
    kind = f"accepted {finding.kind}" if finding.accepted else finding.kind
    properties["title"] = shortened(f"{kind} {finding.case or finding.subject}", 200)
    parts = (finding.message, finding.rule, finding.detail, finding.acceptance)
    message = "\n".join(shortened(part, 600) for part in dict.fromkeys(parts) if part) or kind
    return workflow_command(level, message, properties)


def workflow_command(level: str, message: str, properties: dict[str, str]) -> str:
    """One line for the runner. `message` and the values of `properties` may be any text."""
    listed = ",".join(
        f"{key}={for_terminal(value).translate(_PROPERTY)}" for key, value in properties.items()
    )
    return f"::{level}{listed and ' '}{listed}::{for_terminal(message).translate(_MESSAGE)}"
