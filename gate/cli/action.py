"""`gate action`."""

import sys

import click

from gate.action.main import act
from gate.cli.printing import print_summary
from gate.cli.progress import progress


@click.command("action")
def command() -> None:
    """Run as a step of a GitHub workflow.

    Reads the step's INPUT_* variables and the runner's GITHUB_* variables.
    """
    with progress() as report:
        code = act(report, print_summary)
    sys.exit(code)
