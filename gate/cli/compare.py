"""`gate compare`."""

import sys
from pathlib import Path
from typing import Any

import click

from gate.cli import options
from gate.syntax.limits import TRIALS


@click.command("compare")
@click.option(
    "--agent",
    "files",
    multiple=True,
    type=click.Path(path_type=Path, exists=True, dir_okay=False),
    help="A file that defines an agent, or the config, to use its agent. May be repeated.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help="A model to put in each --agent, or else in the config's agent. May be repeated.",
)
@options.selection_options
@click.option(
    "--trials",
    type=click.IntRange(1, TRIALS),
    help="Trials of each case.  [default: baseline.trials]",
)
@options.cache_option
@options.seed_option
@options.config_option
@options.out_option
def command(
    files: tuple[Path, ...],
    models: tuple[str, ...],
    ids: tuple[str, ...],
    tags: tuple[str, ...],
    types: tuple[str, ...],
    failed: bool,
    trials: int | None,
    **given: Any,
) -> None:
    """Run several agents or models on the same cases and seeds.

    One candidate alone is compared with the config's agent. Exits 0 whoever wins, and 3 if a
    candidate could not be measured.
    """
    from gate.cli.printing import print_summary
    from gate.cli.progress import progress
    from gate.commands.compare import compare
    from gate.commands.options import RunOptions
    from gate.commands.selection import Selection

    selection = Selection(ids, tags, types, failed)
    with progress() as advance:
        done = compare(RunOptions(**given), files, models, selection, trials, advance)
    print_summary(done, given["out"])
    sys.exit(done.result.exit_code)
