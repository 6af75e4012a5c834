"""`gate simulate`."""

from pathlib import Path

import click

from gate.cli import options
from gate.syntax.limits import SIMULATED_RUNS

_ROW = "{:<30}{:>9}{:>7}{:>9}{:>10}"


@click.command("simulate")
@click.option(
    "--runs", type=click.IntRange(1, SIMULATED_RUNS), help="Pull requests to simulate for each row."
)
@click.option("--no-base", is_flag=True, help="Assume that the base's agent cannot be run.")
@options.config_option
def command(runs: int | None, no_base: bool, config: Path) -> None:
    """Estimate what the gate catches, and what a check costs.

    It works from your baseline. No agent or model is called.
    """
    from gate.commands.simulate import simulate

    simulation = simulate(config, runs, base=not no_base)
    click.echo(_ROW.format("A pull request that", "Stopped", "Runs", "Trials", "Cost"))
    for name, found in simulation.rows():
        if found is None:
            click.echo(f"{name:<30}  does not apply to this baseline")
            continue
        cost = (
            "unpriced" if found.cost is None else f"${found.cost:,.{2 if found.cost >= 1 else 4}f}"
        )
        share = f"{found.stopped / found.runs:.1%}"
        click.echo(_ROW.format(name, share, found.runs, f"{found.trials:,.0f}", cost))
    click.echo(
        "\nThe first row is the false-red rate, which `policy.false_red` holds under "
        f"{simulation.policy.false_red * 100:g}%.\nTrials and the agent's cost are means for one "
        f"check of {len(simulation.cases)} cases, including the base's trials."
    )
    for note in simulation.notes:
        click.echo(note)
