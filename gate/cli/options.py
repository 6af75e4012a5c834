"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

CommandFunction = Callable[..., Any]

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
cache_option = click.option(
    "--cache", is_flag=True, help="Reuse a model's answers to identical requests, for local work."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), help="Repeat the values that a run with this seed drew."
)
reveal_option = click.option(
    "--reveal", is_flag=True, help="Show and store held-out cases in full. For local use only."
)


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    from gate.commands.options import parse_shard

    return None if text is None else parse_shard(text)


def _all_of(
    *decorators: Callable[[CommandFunction], CommandFunction],
) -> Callable[[CommandFunction], CommandFunction]:
    return lambda command: functools.reduce(
        lambda inner, d: d(inner), reversed(decorators), command
    )


shard_options = _all_of(
    click.option(
        "--shard",
        metavar="I/N",
        callback=_shard,
        help="Run only part I of N of the cases, and give no verdict.",
    ),
    click.option(
        "--merge",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="Finish a sharded run. DIR holds every shard's output folder.",
    ),
)
selection_options = _all_of(
    click.argument("ids", nargs=-1, metavar="[CASE]..."),
    click.option("--tag", "tags", multiple=True, help="Only cases with this tag. May be repeated."),
    click.option(
        "--type", "types", multiple=True, help="Only cases of this type. May be repeated."
    ),
    click.option("--failed", is_flag=True, help="Only cases that did not pass in the last run."),
)
