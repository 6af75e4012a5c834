"""Printing reports to standard output, in colour only on a terminal and without `NO_COLOR`."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import click

from gate.records.result import Run
from gate.report.manual import where_to_start
from gate.report.terminal import TerminalText, Tone
from gate.report.terminal_summary import draw_summary

_STYLES: dict[Tone, dict[str, Any]] = {
    "strong": {"bold": True},
    "faint": {"dim": True},
    "good": {"fg": "green"},
    "bad": {"fg": "red"},
    "warn": {"fg": "yellow"},
}


def print_summary(run: Run, out: Path) -> None:
    """Print the findings, rates, notes and verdict of `run`, wrapped to 80 columns."""
    terminal = TerminalText(min(80, terminal_width()))
    draw_summary(terminal, run)
    terminal.add(f"Report: {out / 'report.html'}", "faint")
    if section := where_to_start(run.result):
        terminal.add_unwrapped(f"Help: {section.url or section.in_words}", "faint")
    print_text(terminal)


def terminal_width() -> int:
    return max(40, shutil.get_terminal_size().columns) if sys.stdout.isatty() else 80


def print_text(terminal: TerminalText) -> None:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    lines = (
        text if plain or tone == "plain" else click.style(text, **_STYLES[tone])
        for text, tone in terminal.lines
    )
    click.echo("\n".join(lines))
