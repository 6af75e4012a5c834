"""Putting reports on standard output, in colour only on a terminal and without `NO_COLOR`."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import click

from gate.records.result import Run
from gate.report.screen import Screen, Tone
from gate.report.summary import draw_summary

_STYLES: dict[Tone, dict[str, Any]] = {
    "strong": {"bold": True},
    "faint": {"dim": True},
    "good": {"fg": "green"},
    "bad": {"fg": "red"},
    "warn": {"fg": "yellow"},
}


def print_summary(run: Run, out: Path) -> None:
    """The findings, rates, notes and verdict of `run`, in at most 80 columns."""
    screen = Screen(min(80, terminal_width()))
    draw_summary(screen, run)
    screen.add(f"Report: {out / 'report.html'}", "faint")
    print_screen(screen)


def terminal_width() -> int:
    return max(40, shutil.get_terminal_size().columns) if sys.stdout.isatty() else 80


def print_screen(screen: Screen) -> None:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    lines = (
        text if plain or tone == "plain" else click.style(text, **_STYLES[tone])
        for text, tone in screen.lines
    )
    click.echo("\n".join(lines))
