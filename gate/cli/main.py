"""The command group. A command's module is imported only when it is asked for."""

import importlib
import io
import sys

import click

from gate import __version__
from gate.cli.interrupts import raise_if_signalled
from gate.cli.verbose import verbose_option
from gate.errors import InputError, ShardDone, Unmeasured

# In the order of `gate --help`. Each module holds a click command named `command`.
_COMMANDS = {
    "init": "init",
    "validate": "validate",
    "run": "run",
    "show": "show",
    "baseline": "baseline",
    "check": "check",
    "accept": "accept",
    "report": "report",
    "compare": "compare",
    "simulate": "simulate",
    "calibrate": "calibrate",
    "holdout": "holdout",
    "import": "imports",
    "action": "action",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"gate.cli.{_COMMANDS[cmd_name]}").command
        _add_verbose(command)
        return command


def _add_verbose(command: click.Command) -> None:
    """Let `--verbose` come after a command's name as well as before it."""
    if not any(param.name == "verbose" for param in command.params):
        command.params.append(verbose_option())
    for inner in getattr(command, "commands", {}).values():
        _add_verbose(inner)


@click.group(
    cls=_Commands,
    params=[verbose_option()],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="gate %(version)s")
def gate() -> None:
    """Stop a pull request from making an LLM agent worse.

    Exit codes: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive.
    """


def start() -> None:
    """Run the command, and turn what it raises into a message and an exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
    try:
        try:
            gate(prog_name="gate")
        finally:
            raise_if_signalled()
    except InputError as error:
        _exit_with(str(error), 2)
    except ShardDone as done:
        click.echo(str(done))
    except Unmeasured as error:
        _exit_with(f"inconclusive: {error}", 3)
    except Exception as error:  # noqa: BLE001 - Python's own exit code, 1, would blame the change
        _exit_with(bug_report(error), 3)


def bug_report(error: Exception) -> str:
    """Return a traceback of a bug in the gate, without the error's text.

    That text may quote a held-out case.
    """
    import traceback

    frames = "".join(traceback.format_tb(error.__traceback__))
    cause = f": {error.strerror}" if isinstance(error, OSError) and error.strerror else ""
    return (
        f"Traceback (most recent call last):\n{frames}{type(error).__name__}{cause}\n"
        f"inconclusive: gate {__version__} broke, which is not this change's fault. "
        "Please report the lines above."
    )


def _exit_with(message: str, code: int) -> None:
    from gate.syntax.inert import for_terminal

    click.echo(for_terminal(message), err=True)
    sys.exit(code)
