"""Printing a run."""

from pathlib import Path

import click

from gate.records.result import Run
from gate.report import words
from gate.syntax.inert import for_terminal


def print_summary(run: Run, out: Path) -> None:
    """The findings, notes and verdict of `run`."""
    result = run.result
    lines = []
    for finding in words.in_order(result.findings):
        lines.append(f"{finding.kind} {finding.case or finding.subject}")
        parts = (finding.message, finding.rule, finding.detail, finding.help)
        lines += [f"  {part}" for part in parts if part]
    lines += [*result.notes, f"{words.title(result)}: {words.headline(result)}", f"Results: {out}"]
    click.echo(for_terminal("\n".join(lines)))
