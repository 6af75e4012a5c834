"""`gate report`."""

from pathlib import Path

import click

from gate.cli.options import config_option, out_option
from gate.cli.printing import print_summary
from gate.commands.publish import export_run, write_reports
from gate.errors import InputError, Problem
from gate.records.export import Exports
from gate.store.runs import read_run
from gate.suite.load import load_config


@click.command("report")
@click.option("--export", is_flag=True, help="Also make the exports that the config sets.")
@config_option
@out_option
def command(export: bool, config: Path, out: Path) -> None:
    """Write the reports of a stored run again.

    Nothing is run. Exits 0 whatever the run's verdict was.
    """
    run = read_run(out)
    settings = load_config(config).export if export else None
    if settings == Exports():
        advice = "under `export`, set `otlp`, `otlp_file` or `langfuse`"
        raise InputError(Problem("no-export", f"{config} sets no export", advice))
    write_reports(run, out)
    print_summary(export_run(run, out, settings) if settings else run, out)
