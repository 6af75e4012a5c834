"""GitHub annotations, which show each finding at the line of its case, and at its culprits."""

import posixpath
from collections.abc import Hashable
from itertools import islice

from gate.records.result import UNMEASURED, CaseResult, Finding, Result
from gate.report import culprits, words
from gate.syntax.inert import for_terminal
from gate.syntax.wording import listed, shortened

# GitHub keeps ten annotations of each level for a step, and drops the rest.
_PER_LEVEL = 10
_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(result: Result) -> list[str]:
    """Return a workflow command for the lines to blame, and for each finding, worst first.

    A finding that blocks is an error, and any other is a warning.
    """
    cases = {case.id: case for case in result.cases}
    levels: dict[str, dict[Hashable, list[Finding]]] = {"error": {}, "warning": {}}
    for finding in words.in_order(result.findings):
        level = "error" if finding.blocks and not result.report_only else "warning"
        # An outage affects many cases in the same way, so it gets a single annotation.
        cause = (finding.kind, finding.detail or finding.message, finding.accepted)
        key = cause if finding.kind in UNMEASURED else id(finding)
        levels[level].setdefault(key, []).append(finding)
    commands: dict[str, list[str]] = {"error": [], "warning": []}
    level = "warning" if result.report_only else "error"
    blamed = islice(culprits.annotated_lines(result), _PER_LEVEL // 2)
    commands[level] += [workflow_command(level, *each) for each in blamed]
    for level, groups in levels.items():
        commands[level] += [
            _annotation(level, group, cases.get(group[0].case or ""), result.config)
            for group in islice(groups.values(), _PER_LEVEL - len(commands[level]))
        ]
    return [*commands["error"], *commands["warning"]]


def _annotation(level: str, group: list[Finding], case: CaseResult | None, config: str) -> str:
    finding = group[0]
    properties: dict[str, str] = {}
    if case and case.location:
        folder = posixpath.dirname(config)
        properties["file"] = posixpath.normpath(posixpath.join(folder, case.location.file))
        properties["line"] = str(case.location.line or 1)
    kind = f"accepted {finding.kind}" if finding.accepted else finding.kind
    named = listed([one.case or one.subject for one in group], 1)
    properties["title"] = shortened(f"{kind} {named}", 200)
    parts = (finding.message, finding.rule, finding.detail, finding.acceptance)
    message = "\n".join(shortened(part, 600) for part in dict.fromkeys(parts) if part) or kind
    return workflow_command(level, message, properties)


def workflow_command(level: str, message: str, properties: dict[str, str]) -> str:
    """Return one line for GitHub's runner. The message and properties may hold any text."""
    pairs = ",".join(
        f"{key}={for_terminal(value).translate(_PROPERTY)}" for key, value in properties.items()
    )
    return f"::{level}{pairs and ' '}{pairs}::{for_terminal(message).translate(_MESSAGE)}"
