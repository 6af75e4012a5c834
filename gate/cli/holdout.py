"""`gate holdout` and its subcommands."""

from pathlib import Path

import click

from gate.cli.options import config_option
from gate.process.environment import HOLDOUT_KEY
from gate.syntax.inert import for_terminal

_cases = click.argument("cases", metavar="CASE...", nargs=-1, required=True)
_REVEAL = "Show held-out cases in full. For local use only."


@click.group("holdout")
def command() -> None:
    """Seal, look at and retire held-out cases."""


@command.command("key")
@config_option
def key(config: Path) -> None:
    """Make a key pair. Only the secret key goes to standard output, and nothing is written."""
    from gate.store.sealing import new_key

    secret, public = new_key()
    click.echo(secret)
    click.echo(
        f"\nKeep the secret key in a password manager, and in the CI secret {HOLDOUT_KEY}.\n"
        f"Without it, sealed cases are lost. Add the public key to {config}:\n\n"
        f"holdout:\n  recipients: [{public}]",
        err=True,
    )


@command.command("seal")
@config_option
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--reveal", is_flag=True, help="Quote held-out text in errors. For local use only.")
def seal(config: Path, files: tuple[Path, ...], reveal: bool) -> None:
    """Encrypt FILES into holdout/, or else every unsealed file there.

    Only the public key is needed. An original inside holdout/ is deleted; any other is kept.
    """
    from gate.commands.holdout import seal_files

    names = seal_files(config, files, reveal=reveal)
    for name in names:
        click.echo(f"Wrote {name}")
    if names:
        click.echo("A case that was ever committed unsealed can still be read in git's history.")
    else:
        click.echo("There is no unsealed file in holdout/ to seal.")


@command.command("unseal")
@config_option
def unseal(config: Path) -> None:
    """Decrypt the sealed files, to edit them or change the key."""
    from gate.commands.holdout import unseal_files
    from gate.syntax.wording import counted

    if number := unseal_files(config):
        files = counted(number, "file")
        click.echo(f'Unsealed {files} in holdout/. Run "gate holdout seal" before you commit.')
    else:
        click.echo("There is no sealed file in holdout/.")


@command.command("list")
@config_option
@click.option("--reveal", is_flag=True, help=_REVEAL)
def list_cases(config: Path, reveal: bool) -> None:
    """List held-out cases by opaque id, type and tags."""
    from tabulate import tabulate

    from gate.commands.holdout import held_out

    suite = held_out(config, reveal=reveal)
    rows = [
        [case.id, case.case.type or "", ", ".join(case.case.tags)]
        + ([case.case.id, str(case.location)] if reveal else [])
        for case in suite.cases
    ]
    headers = ["case", "type", "tags"] + (["id", "place"] if reveal else [])
    if rows:
        click.echo(for_terminal(tabulate(rows, headers, "plain", disable_numparse=True)))
    if suite.locked:
        click.echo(f"Sealed files not read without {HOLDOUT_KEY}: {suite.locked}.")
    elif not rows:
        click.echo("There are no held-out cases.")


@command.command("show")
@config_option
@_cases
@click.option("--reveal", is_flag=True, help=f"Required. {_REVEAL}")
def show(config: Path, cases: tuple[str, ...], reveal: bool) -> None:
    """Print held-out cases in full, by opaque or real id."""
    from gate.commands import holdout

    if not reveal:
        raise click.UsageError("this prints held-out text; add --reveal to confirm")
    click.echo(for_terminal(holdout.show(config, cases)), nl=False)


@command.command("retire")
@config_option
@_cases
def retire(config: Path, cases: tuple[str, ...]) -> None:
    """Move cases that have been seen into scenarios/."""
    from gate.commands import holdout

    for retired in holdout.retire(config, cases):
        message = f"Retired {retired.id} into {retired.file}."
        if place := retired.left_at:
            message += f" Now delete row {place.line} of {place.file}."
        click.echo(for_terminal(message))
