"""`gate check`."""

import sys
from typing import Any

import click

from gate.cli import options


@click.command("check")
@click.option(
    "--base",
    metavar="REF",
    help="The commit to compare with. Its policy and cases apply to the change.",
)
@click.option("--approved", is_flag=True, help="A reviewer has approved this change's acceptances.")
@click.option(
    "--reuse",
    is_flag=True,
    help="Decide again from the trials in --out, if the agent and the suite are the same.",
)
@click.option(
    "--fresh", is_flag=True, help="Run every trial live, using no stored trial and no recording."
)
@options.shard_options
@options.seed_option
@options.reveal_option
@options.config_option
@options.out_option
def command(approved: bool, **given: Any) -> None:
    """Decide whether this change makes the agent worse.

    Exits 0 for pass, 1 for fail, and 3 if something could not be measured.
    """
    from gate.cli.printing import print_summary
    from gate.cli.progress import progress
    from gate.commands.check import check
    from gate.commands.options import CheckOptions

    with progress() as advance:
        run = check(CheckOptions(approved=lambda: approved, **given), advance)
    print_summary(run, given["out"])
    sys.exit(run.result.exit_code)
