"""`gate show`."""

from pathlib import Path

import click

from gate.cli.options import config_option, out_option
from gate.cli.printing import print_text, terminal_width
from gate.errors import InputError, Problem
from gate.records.trial import Trial
from gate.report.terminal import TerminalText
from gate.report.terminal_trial import draw_case, draw_trial
from gate.report.trials import first_to_show, numbered
from gate.store.runs import read_case


@click.command("show")
@click.argument("case")
@click.option(
    "--trial",
    type=click.IntRange(min=1),
    metavar="N",
    help="The trial to show, by its number in the list.  [default: the worst]",
)
@click.option(
    "--full", is_flag=True, help="Cut nothing short, and show each model call's messages."
)
@click.option(
    "--reveal", is_flag=True, help="Show a held-out case. It is then no longer a blind test."
)
@config_option
@out_option
def command(
    case: str, trial: int | None, full: bool, reveal: bool, config: Path, out: Path
) -> None:
    """Show one case's checks and trace, from the last run."""
    found, trials = read_case(out, case)
    hidden = found.set == "holdout" and not any(one.trace.spans for one in trials)
    if reveal and hidden:
        trials, hidden = _revealed(trials, out), False
    trials = numbered(trials)
    if trial is not None and trial > len(trials):
        raise click.BadParameter(f"the case has {len(trials)} trials", param_hint="--trial")
    terminal = TerminalText(terminal_width())
    draw_case(terminal, found, trials)
    if trials:
        draw_trial(terminal, trials, trial - 1 if trial else first_to_show(trials), full=full)
    terminal.gap()
    if found.replayed and not trials:
        terminal.add("It was replayed, so no trial was kept. `gate run` plays it live.", "faint")
    elif not trials:
        terminal.add("No trial of this case was kept.", "faint")
    elif hidden:
        terminal.add("This case is held out. A maintainer can see it with --reveal.", "faint")
    print_text(terminal)


def _revealed(trials: list[Trial], out: Path) -> list[Trial]:
    """Return `trials`, with each one that has a sealed copy replaced by that full copy."""
    from gate.store.runs import read_sealed_trials

    whole = {(one.key, one.trace.started): one for one in read_sealed_trials(out)}
    opened = [whole.get((one.key, one.trace.started), one) for one in trials]
    if opened == trials:
        advice = "run the case again with `gate run --reveal CASE`"
        raise InputError(Problem("not-kept", "only trials that did not pass are kept", advice))
    return opened
