"""The gate's exceptions: bad input, a failure of the agent, or something that was not measured."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Location:
    """A place in a user's file. `file` is relative to the folder of `gate.yaml`."""

    file: str
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


@dataclass(frozen=True, slots=True)
class Problem:
    """One fault in the user's input: where it is, what it is, and how to fix it."""

    code: str
    message: str
    help: str = ""
    location: Location | None = None
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        where = f"{self.location}: " if self.location else ""
        text = f"{where}{self.severity}[{self.code}]: {self.message}"
        return text + ("\n  help: " + self.help.replace("\n", "\n    ") if self.help else "")


class InputError(Exception):
    """Bad usage, config or case. Exit 2: nothing was run or written."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


AgentEnding = Literal["crashed", "timeout", "limit", "truncated", "blocked"]


class AgentFailure(Exception):
    """The agent crashed, hung, looped, or was cut off or blocked. The trial fails."""

    def __init__(self, ending: AgentEnding, detail: str) -> None:
        super().__init__(detail)
        self.ending: AgentEnding = ending


class StartFailure(AgentFailure):
    """The agent crashed or hung before it had ever been ready, as when an import fails."""


class Unmeasured(Exception):
    """Something other than the agent broke: a provider, a judge, the world, git.

    The trial is an error: never a pass, never a regression, never stored.
    """


class AgentUnavailable(Unmeasured):
    """No further trial of this agent can be measured either, as with a wrong key."""


class ProviderOutage(Unmeasured):
    """The agent ended its turn because its provider failed. Its process can still be reused."""


class ShardDone(Exception):
    """Not an error: a shard has run its trials. The run that merges them gives the verdict."""


def closest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that `word` is most likely a misspelling of, or None if none is near."""
    import difflib

    return next(iter(difflib.get_close_matches(word.lower(), list(choices), n=1)), None)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return advice that names the nearest of `choices`, or lists them when none is near."""
    known = sorted(choices)
    if near := closest(word, known):
        return f'did you mean "{near}"?'
    shown = ", ".join(known[:12]) + (", ..." if len(known) > 12 else "")
    return f"use one of: {shown}" if known else ""
