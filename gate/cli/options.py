"""Options that several commands share."""

from pathlib import Path

import click

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    default="gate.yaml",
    show_default=True,
    help="The gate's config file.",
)
out_option = click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    default=".gate/latest",
    show_default=True,
    help="The folder for results, reports and traces.",
)
