"""`gate baseline`."""

import os
import sys
from typing import Any

import click

from gate.cli import options


@click.command("baseline")
@click.option("--all", "always", is_flag=True, help="Also run unchanged cases, to look for drift.")
@options.shard_options
@options.config_option
@options.out_option
def command(always: bool, **given: Any) -> None:
    """Measure what has changed, and write baselines/.

    A case's baseline entry is raised only on strong evidence, and lowered only under an acceptance.
    Exits 0 even if cases fail, or 3 if something could not be measured.
    """
    from gate.cli.printing import print_summary
    from gate.cli.progress import progress
    from gate.commands.baseline import update_baseline
    from gate.commands.options import RunOptions
    from gate.syntax.inert import for_terminal

    with progress() as advance:
        update = update_baseline(RunOptions(**given), advance, always=always)
    print_summary(update.run, given["out"])
    update.write()
    name = for_terminal(os.path.relpath(update.file))
    if not update.measured:
        click.echo(f"{name} was not written, since something could not be measured.")
        sys.exit(3)
    click.echo(f"{name} is unchanged." if update.text is None else f"Wrote {name}. Commit it.")
    if update.recordings:
        folder = for_terminal(os.path.relpath(update.file.with_name("recordings")))
        click.echo(f"Updated the recordings in {folder}. Commit them.")
