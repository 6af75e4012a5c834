"""`gate validate`."""

from pathlib import Path

import click

from gate.cli.options import config_option


@click.command("validate")
@config_option
@click.option("--reveal", is_flag=True, help="Show held-out cases in full. For local use only.")
@click.option("--explain", is_flag=True, help="Show how each case was understood.")
def command(config: Path, reveal: bool, explain: bool) -> None:
    """Report every problem in the config and cases.

    No model is called."""
    from gate.commands.validate import validate
    from gate.process.environment import HOLDOUT_KEY
    from gate.syntax.inert import for_terminal
    from gate.syntax.wording import counted

    suite = validate(config, reveal=reveal)
    if explain:
        from gate.commands.explain import explanation

        for line in explanation(suite, reveal=reveal):
            click.echo(for_terminal(line))
    for warning in suite.warnings:
        click.echo(for_terminal(str(warning)), err=True)
    held = sum(case.set == "holdout" for case in suite.cases)
    counts = [counted(len(suite.cases) - held, "scenario"), counted(held, "held-out case")]
    if suite.warnings:
        counts.append(counted(len(suite.warnings), "warning"))
    click.echo(f"Valid: {', '.join(counts)}.")
    if suite.locked:
        click.echo(f"Not read without {HOLDOUT_KEY}: {counted(suite.locked, 'sealed file')}.")
