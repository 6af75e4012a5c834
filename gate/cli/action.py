"""`gate action`."""

import os
import sys

import click

from gate.action.main import run_action
from gate.cli.printing import print_summary
from gate.cli.progress import progress
from gate.cli.verbose import enable_logging


@click.command("action")
def command() -> None:
    """Run as a step of a GitHub workflow.

    Reads the step's INPUT_* variables and the runner's GITHUB_* variables.
    """
    # The runner sets this when a job is re-run with debug logging.
    if os.environ.get("RUNNER_DEBUG") == "1":
        enable_logging()
    with progress() as report:
        code = run_action(report, print_summary)
    sys.exit(code)
