"""`gate report`."""

from pathlib import Path

import click

from gate.app.publish import write_reports
from gate.app.stored import read_run
from gate.cli.options import config_option, out_option
from gate.cli.printing import print_summary


@click.command("report")
@config_option
@out_option
def command(config: Path, out: Path) -> None:
    """Write the reports of a stored run again, without running anything."""
    run = read_run(out)
    write_reports(run, out)
    print_summary(run, out)
