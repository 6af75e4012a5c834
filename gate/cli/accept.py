"""`gate accept`."""

import datetime
import os
from typing import Any

import click

from gate.cli import options
from gate.syntax.inert import for_terminal


@click.command("accept")
@click.argument("names", nargs=-1, metavar="[CASE]...")
@click.option("--reason", required=True, help="Why the findings are intended, for the reviewer.")
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Accept every finding that blocks the last check, except errors.",
)
@click.option(
    "--until",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="The last day on which the acceptance applies.",
)
@click.option("--across-cases", is_flag=True, help="Accept the violated must-nots in every case.")
@click.option("--unmeasured", is_flag=True, help="Waive this change's errors, as during an outage.")
@options.config_option
@options.out_option
def command(until: datetime.datetime | None, **given: Any) -> None:
    """Record that findings of the last check are intended.

    CASE is a case, a subject such as policy.trials, or a finding's id from the comment. An id works
    even if the check was not run on this machine.
    """
    from gate.commands.accept import AcceptOptions, accept

    file, acceptance = accept(AcceptOptions(until=until.date() if until else None, **given))
    lines = [f"Wrote {os.path.relpath(file)}, which accepts:"]
    lines += [
        f"  {item.id.rpartition('@')[0]}: {item.note or item.id}" for item in acceptance.findings
    ]
    lines += ["  this change's errors: it will be merged unmeasured"] * acceptance.unmeasured
    lines.append("Commit it. Unless policy.solo is set, someone with write access has to approve.")
    click.echo(for_terminal("\n".join(lines)))
