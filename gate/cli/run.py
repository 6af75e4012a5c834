"""`gate run`."""

import sys
from typing import Any

import click

from gate.cli import options
from gate.syntax.limits import TRIALS


@click.command("run")
@options.selection_options
@click.option("--trials", type=click.IntRange(1, TRIALS), help="Trials of each case.")
@options.cache_option
@click.option(
    "--rescore",
    is_flag=True,
    help="Score the last run's traces again, for the cases that need no new trial.",
)
@options.seed_option
@options.reveal_option
@options.config_option
@options.out_option
def command(
    ids: tuple[str, ...],
    tags: tuple[str, ...],
    types: tuple[str, ...],
    failed: bool,
    trials: int | None,
    **given: Any,
) -> None:
    """Run cases and show the results, with no comparison.

    CASE is an id or a glob. Exits 1 if a trial failed, else 3 if one could not be measured.
    """
    from gate.cli.printing import print_summary
    from gate.cli.progress import progress
    from gate.commands.options import RunOptions
    from gate.commands.run import run
    from gate.commands.selection import Selection

    with progress() as advance:
        done = run(RunOptions(**given), Selection(ids, tags, types, failed), trials, advance)
    print_summary(done, given["out"])
    sys.exit(done.result.exit_code)
