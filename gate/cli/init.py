"""`gate init`."""

import os
import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from gate.cli.options import config_option
from gate.syntax.inert import for_terminal

if TYPE_CHECKING:
    from gate.commands.init import NewGate
    from gate.commands.scaffold.coding import Instructions
    from gate.records.agent import AgentKind

# What the user must do before these kinds of agent can be measured.
_PREPARATION = {
    "model": "Name your model and its address in {config}",
    "http": "Start the service with `python3 {agent}/server.py`",
    "docker": "Have Docker or Podman running",
    "cli": "Have Docker or Podman running, and set {key}",
}
_PRESETS = ("claude", "codex", "gemini")


@click.command("init")
@click.option(
    "--agent",
    "choice",
    type=click.Choice(["python", "command", "model", "http", "docker", "cli", *_PRESETS]),
    default="python",
    show_default=True,
    help="The kind of agent to start with. cli is the coding agent that fits your files.",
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
    choice: str,
    spreadsheet: Path | None,
    columns: tuple[tuple[str, str], ...],
    action: str | None,
    solo: bool,
    config: Path,
) -> None:
    """Write a small working gate and its workflow. Nothing is overwritten."""
    from gate.commands.init import init

    if columns and not spreadsheet:
        raise click.UsageError("--column needs --from")
    preset = choice if choice in _PRESETS else None
    kind = cast("AgentKind", "cli" if preset else choice)
    if spreadsheet and kind == "cli":
        raise click.UsageError("--from is not for a coding agent; copy the sheet into scenarios/")
    new_gate = init(
        config,
        kind,
        solo=solo,
        spreadsheet=spreadsheet,
        columns=dict(columns),
        preset=preset,
        action=action,
    )
    for path in new_gate.written:
        _say(f"Wrote {os.path.relpath(path)}")
    for path in new_gate.kept:
        _say(f"Kept  {os.path.relpath(path)}, which was already there")
    if kind not in _PREPARATION:
        _measure(new_gate)
    _say("\nNext:")
    for number, step in enumerate(_steps(new_gate, kind), 1):
        # A command stays on one line, so that it can be copied.
        parts = [p.replace(" ", "\0") if at % 2 else p for at, p in enumerate(step.split("`"))]
        lines = textwrap.wrap("`".join(parts), 75, break_long_words=False, break_on_hyphens=False)
        _say(f"  {number}. " + "\n     ".join(lines).replace("\0", " "))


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


def _steps(new_gate: "NewGate", kind: str) -> list[str]:
    from gate.commands.scaffold.files import STARTER_CASES

    config, agent = os.path.relpath(new_gate.config), os.path.relpath(new_gate.agent_folder)
    flag = "" if config == "gate.yaml" else f" --config {shlex.quote(config)}"
    cases = os.path.relpath(new_gate.config.parent / STARTER_CASES)
    found, workflow = new_gate.instructions, new_gate.workflow
    if kind in _PREPARATION:
        key = found and found.key_variable
        first = _PREPARATION[kind].format(config=config, agent=agent, key=key)
        first += f", then measure it with `gate baseline{flag}`."
    else:
        first = f"See it block: set RETURN_DAYS to 60 in {agent}/desk.py, run `gate check{flag}`, "
        first += "and undo the edit."
    review = f"correct the {new_gate.guesses} guessed phrases in {config}. "
    review += f"Read how each row was understood with `gate validate --explain{flag}`"
    own = review if new_gate.guesses else f"your cases in place of {cases}"
    facts = f"These columns are given to the agent as facts: {', '.join(new_gate.variables)}. If "
    facts += f'one holds checks, later turns or notes, say so under "columns" in {config}.'
    place, last = f"your own agent in {agent}/", "Commit and push"
    if found and kind == "cli":
        fixtures = os.path.relpath(new_gate.config.parent / "fixtures")
        place = f"a small copy of your project in {fixtures}/"
        last = f"Add {found.key_variable} to the repository's secrets, commit and push"
    return [
        first,
        *([facts] if new_gate.variables else []),
        f"Put {place} and {own}. Try them with `gate run{flag}`, then run `gate baseline{flag}`.",
        *([] if workflow.address else [_replace_placeholder(workflow.path)]),
        f'{last}, and make the "{workflow.job}" job a required check on GitHub.',
        *([_offer(found)] if found and kind != "cli" else []),
    ]


def _replace_placeholder(path: str) -> str:
    from gate.commands.scaffold.workflow import PLACEHOLDER

    return (
        f"In {path}, replace {PLACEHOLDER.repository} with the GitHub repository that holds Agent "
        "Gate. This copy was not installed from GitHub, so its address is unknown. Name only one "
        "that you trust: the action gets the job's secrets."
    )


def _offer(found: "Instructions") -> str:
    from gate.syntax.wording import counted

    skills = f", with {counted(len(found.skills), 'skill')}" if found.skills else ""
    return (
        f"This repository instructs a coding agent in {', '.join(found.entries)}{skills}. To gate "
        f"that too, run `gate init --agent {found.preset} --config coding-gate/gate.yaml`."
    )


def _say(text: str) -> None:
    click.echo(for_terminal(text))
