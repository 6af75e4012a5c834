"""`gate init`."""

import os
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from gate.cli.options import config_option
from gate.syntax.inert import for_terminal

if TYPE_CHECKING:
    from gate.commands.scaffold.new_gate import NewGate
    from gate.records.agent import AgentKind

_PRESETS = ("claude", "codex", "gemini")


@click.command("init")
@click.option("--python", metavar="FILE:NAME", help="Your agent: a function that takes a message.")
@click.option(
    "--command", "program", metavar="COMMAND", help="Your agent: a program that reads turns."
)
@click.option("--start", metavar="COMMAND", help="Your agent: a web service, run on {port}.")
@click.option(
    "--agent",
    "choice",
    type=click.Choice(["python", "command", "model", "http", "docker", "cli", *_PRESETS]),
    help="A kind of sample agent to start with. cli is the coding agent that fits your files.",
)
@click.option(
    "--from",
    "spreadsheet",
    type=click.Path(path_type=Path, exists=True, dir_okay=False),
    help="A spreadsheet of cases: CSV, TSV or xlsx.",
)
@click.option(
    "--column",
    "columns",
    nargs=2,
    multiple=True,
    metavar="HEADING COLUMN",
    help="What a heading of the spreadsheet means. May be repeated.",
)
@click.option(
    "--action",
    metavar="OWNER/REPO@REF",
    help="Where the workflow gets Agent Gate. By default, where this copy was installed from.",
)
@click.option("--solo", is_flag=True, help="For a sole maintainer: accept without an approval.")
@config_option
def command(
    python: str | None,
    program: str | None,
    start: str | None,
    choice: str | None,
    spreadsheet: Path | None,
    columns: tuple[tuple[str, str], ...],
    action: str | None,
    solo: bool,
    config: Path,
) -> None:
    """Write a gate and a workflow that fit this repository.

    With no agent named, it takes the one that is plain from the code, or else writes a sample.
    Your agent is not run, and nothing is installed or overwritten.
    """
    from gate.commands.init import InitOptions, init
    from gate.commands.scaffold.own_agent import AgentEntry

    if sum(each is not None for each in (python, program, start, choice)) > 1:
        raise click.UsageError("give only one of --python, --command, --start and --agent")
    if columns and not spreadsheet:
        raise click.UsageError("--column needs --from")
    preset = choice if choice in _PRESETS else None
    agent: AgentEntry | AgentKind | None = cast("AgentKind | None", "cli" if preset else choice)
    if spreadsheet and agent == "cli":
        raise click.UsageError("--from is not for a coding agent; copy the sheet into scenarios/")
    if python is not None:
        agent = AgentEntry("python", python)
    elif program is not None:
        agent = AgentEntry("command", program)
    elif start is not None:
        agent = AgentEntry("start", start)
    _tell(init(InitOptions(config, agent, preset, spreadsheet, dict(columns), action, solo)))


def _tell(new_gate: "NewGate") -> None:
    from gate.commands.scaffold.advice import findings, next_steps

    found = list(findings(new_gate))
    for label, text in found:
        _say_wrapped(f"{label:10}", text)
    if found:
        _say("")
    for path in new_gate.written:
        _say(f"Wrote {os.path.relpath(path)}")
    for path in new_gate.kept:
        _say(f"Kept  {os.path.relpath(path)}, which was already there")
    if new_gate.is_free_to_run:
        _measure(new_gate)
    _say("\nNext:")
    for number, step in enumerate(next_steps(new_gate), 1):
        _say_wrapped(f"  {number}. ", step)


def _measure(new_gate: "NewGate") -> None:
    from gate.commands.init import measure
    from gate.errors import Unmeasured

    update = measure(new_gate)
    result = update.run.result
    if not update.measured:
        cause = next((found.message for found in result.findings if found.blocks), "")
        raise Unmeasured(
            f"the gate is written, but has no baseline yet: run `gate baseline`. {cause}"
        )
    passing = sum(case.status == "passing" for case in result.cases)
    _say(f"Wrote {os.path.relpath(update.file)}: {passing} of {len(result.cases)} cases pass")


def _say_wrapped(margin: str, text: str) -> None:
    # A command stays on one line, so that it can be copied.
    parts = [p.replace(" ", "\0") if at % 2 else p for at, p in enumerate(text.split("`"))]
    width = 80 - len(margin)
    lines = textwrap.wrap("`".join(parts), width, break_long_words=False, break_on_hyphens=False)
    _say(margin + f"\n{' ' * len(margin)}".join(lines).replace("\0", " "))


def _say(text: str) -> None:
    click.echo(for_terminal(text))
