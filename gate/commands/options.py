"""The options of the commands that run trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.errors import InputError, Problem


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    config: Path = Path("gate.yaml")
    out: Path = Path(".gate/latest")
    reveal: bool = False
    """Show and store held-out cases like any other."""
    cache: bool = False
    rescore: bool = False
    reuse: bool = False
    """Decide again from the last check's trials in `out`, if the agent and suite are the same."""
    not_reused: str = ""
    """Why the caller could not put an earlier check's trials in `out`, for the report to say."""
    fresh: bool = False
    """Run every trial live: use no stored trial, no unfinished run and no recording."""
    shard: tuple[int, int] | None = None
    """(i, n): run that share of the first trials, then raise `ShardDone`."""
    merge: Path | None = None
    """A folder with the output of every shard, whose trials are used as the first batch."""
    dependencies: Sequence[Path] = ()
    """Files that list the agent's packages, besides those known by their names."""
    fetch: Callable[[str], None] | None = None
    """Brings a commit that the clone lacks, if it can."""
    agent_unavailable: str | None = None
    """Why the agent cannot run, if the caller knows. It is then not started."""
    seed: int | None = None
    """Chooses the values that cases draw for `vary` and `chance`, to repeat an earlier run."""
    run_url: str | None = None

    def __post_init__(self) -> None:
        if self.shard and self.merge:
            advice = "run every shard first, and then merge them in a run of its own"
            raise InputError(Problem("bad-shard", "a shard cannot also merge", advice))
        if self.reuse and self.fresh:
            message = "--reuse and --fresh contradict each other"
            advice = "give --reuse to decide from the stored trials, or --fresh to run new ones"
            raise InputError(Problem("bad-flags", message, advice))


@dataclass(frozen=True, kw_only=True)
class CheckOptions(RunOptions):
    base: str | None = None
    proposed: str | None = None
    """The commit whose diff reviewers see, if what is checked out is its merge with the base."""
    always: bool = False
    """Measure even if nothing that concerns the gate has changed."""
    approved: Callable[[], bool] = lambda: False
    """Whether someone with write access has approved the latest commit."""
    by_admin: Callable[[], bool] = lambda: False
    """Whether an admin of the repository made the change."""


def parse_shard(text: str) -> tuple[int, int]:
    index, _, count = (part.strip() for part in text.partition("/"))
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count) <= 1000):
        advice = "write it as I/N, counting from 1: the second of four is 2/4"
        raise InputError(Problem("bad-shard", f'"{text}" is not a shard', advice))
    return int(index), int(count)
