"""`gate import`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gate.cli.options import config_option
from gate.syntax.inert import for_terminal

if TYPE_CHECKING:
    from gate.commands.imports import Imported

_FILE = click.Path(path_type=Path, exists=True, dir_okay=False)
_NOT_MASKED = "Names and postal addresses are not masked: read the file before you commit it."


@click.group("import")
def command() -> None:
    """Draft cases or a world from a suite, a trace or a run."""


@command.command()
@click.argument("file", type=_FILE, default="promptfooconfig.yaml")
@click.option(
    "--map",
    "maps",
    multiple=True,
    metavar="VAR=CHECK",
    help="Check a variable, as in expected_tool=call. May be repeated.",
)
@click.option(
    "--map-script",
    "mapped",
    multiple=True,
    nargs=2,
    metavar="TEXT CHECK",
    help="Use CHECK for each script whose code or file name has TEXT. May be repeated.",
)
@click.option(
    "--drop-script",
    "dropped",
    multiple=True,
    metavar="TEXT",
    help="Leave out each script whose code or file name has TEXT. May be repeated.",
)
@click.option("--prompt", help="The template of each input, in place of the suite's prompts.")
@config_option
def promptfoo(
    file: Path,
    maps: tuple[str, ...],
    mapped: tuple[tuple[str, str], ...],
    dropped: tuple[str, ...],
    prompt: str | None,
    config: Path,
) -> None:
    """Write cases from a promptfoo config, or from a file or a table of its tests."""
    from gate.commands.imports import import_promptfoo

    scripts = [*mapped, *((text, None) for text in dropped)]
    _report(import_promptfoo(file, config, maps, prompt, scripts))


@command.command()
@click.argument("file", type=_FILE)
@click.option(
    "--id", "ids", multiple=True, help="Only traces whose id starts with this. May be repeated."
)
@config_option
def trace(file: Path, ids: tuple[str, ...], config: Path) -> None:
    """Draft a case from each trace: OTLP, Jaeger, Langfuse, a message log or traces.jsonl."""
    from gate.commands.imports import import_trace

    _report(import_trace(file, config, ids))
    _say(_NOT_MASKED)


@command.command()
@click.argument("file", type=_FILE, required=False)
@click.option(
    "--to",
    type=click.Path(path_type=Path, dir_okay=False),
    help="The file to write, in place of worlds/recorded.yaml.",
)
@config_option
def world(file: Path | None, to: Path | None, config: Path) -> None:
    """Draft a world from the agent's own tools in the latest run, or in a traces.jsonl."""
    from gate.commands.imports import import_world
    from gate.suite.load import config_path

    imported = import_world(file, config, to)
    _report_files(imported)
    path = os.path.relpath(imported.written[0], config_path(config).parent)
    _say(f"\nAdd `world: {path}` to the config, or copy the tools into the world that it has.")
    _say("Mark each tool that changes something with `writes: true`.")
    _say(_NOT_MASKED)


def _report_files(imported: "Imported") -> None:
    for warning in imported.warnings:
        click.echo(for_terminal(str(warning)), err=True)
    for path in imported.written:
        _say(f"Wrote {os.path.relpath(path)}")
    if imported.remarks:
        _say("\nTo review:")
    for remark, cases in imported.remarks.items():
        more = f" and {len(cases) - 3} more" if len(cases) > 3 else ""
        _say(f"  - {remark}" + (f"\n    in {', '.join(cases[:3])}{more}" if cases else ""))


def _report(imported: "Imported") -> None:
    _report_files(imported)
    _say(f"\nCases: {imported.cases - imported.drafts} ready, {imported.drafts} in draft.")
    if imported.drafts:
        _say(
            'In each draft, write what should happen under "expect" or "must_not". Remove "draft".'
        )
    _say("Next, run `gate validate`.")


def _say(text: str) -> None:
    click.echo(for_terminal(text))
