"""The interfaces between agents, worlds and the runner. Trials run on threads, so calls block."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from gate.records.trace import ANY_TOOL, Message, Span, SpanKind, Usage
from gate.syntax.path_names import PathNames


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool as the agent sees it. `parameters` is always a JSON Schema of an object."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolResult(NamedTuple):
    """A tool call's result. With `error` set, the call did not execute, and the agent sees why."""

    value: Any = None
    error: str | None = None
    writes: bool = False

    @property
    def for_agent(self) -> Any:
        """What the agent is given: the value, or `{"error": ...}` if the call did not execute."""
        return self.value if self.error is None else {"error": self.error}


class LiveWorld(Protocol):
    """One trial's world. A bug in it raises `Unmeasured`."""

    tools: list[ToolSpec]

    def call(self, name: str, args: Any) -> ToolResult:
        """Check the arguments and run the tool."""

    def begin_turn(self, turn: int) -> None:
        """Apply whatever is set to happen before this user turn."""

    def view(self) -> Any:
        """Return the state that the world shows to a step-style agent."""

    def finish(self) -> dict[str, Any]:
        """Release the world, and return its trace fields: `changes`, `start_state`, `success`."""


class Session(Protocol):
    """All that an agent may know and do in one trial. Safe across threads.

    A method raises `AgentFailure` when a limit is reached and `Unmeasured` when the world breaks.
    The session remembers the first of these, so the trial ends that way even if it is caught.
    """

    input: str
    history: list[Message]
    tools: list[ToolSpec]
    params: dict[str, Any]
    """The case's settings for a model agent."""
    seed: int
    cache_salt: int | None
    """The trial's number if its model requests may be served from the local cache."""
    spans: list[Span]
    """Those recorded so far."""
    workspace: Path | None
    """The trial's fresh git repository, if its world has one. Its parent folder is empty."""
    paths: PathNames
    """The trial's random folders. Traces and recordings hide them. A driver may add its own."""

    @property
    def provider_failed(self) -> bool:
        """Whether the proxy has seen a model request fail, which explains the agent's error."""

    def remaining(self) -> float:
        """Return the seconds left. Raises `AgentFailure` when there are none."""

    def extend_deadline(self, seconds: float) -> None:
        """Add time that was lost through no fault of the agent, such as waiting to retry."""

    def paused(self) -> AbstractContextManager[None]:
        """Stop the trial's clock during a block of the gate's own work, such as a slow import."""

    def step(self) -> None:
        """Count one model call or step against the turn limit, before taking it."""

    def call(self, name: str, args: Any, parent: int | None = None) -> ToolResult:
        """Call a tool of the world, and record it. It is rejected unless `args` is a mapping."""

    def view(self) -> Any:
        """Return the state that the world shows to a step-style agent."""

    def record(
        self,
        kind: SpanKind,
        name: str,
        *,
        seconds: float = 0,
        parent: int | None = None,
        input: Any = None,
        output: Any = None,
        error: str | None = None,
        usage: Usage | None = None,
        details: dict[str, Any] | None = None,
    ) -> int:
        """Record a span that has just ended, and return its id."""

    def amend(self, span: int, **fields: Any) -> None:
        """Change the fields of a span that has been recorded."""

    def missed_calls(self, tool: str = ANY_TOOL) -> None:
        """Note that calls to a tool may have been made, and not seen."""

    def reported_calls(self, tools: Collection[str] | None = None) -> None:
        """Note that this turn's calls to these of the agent's own tools, or to all, are known."""

    def log(self, text: str) -> None:
        """Keep what the agent wrote to its standard error."""

    def say(self, text: str, parent: int | None = None) -> None:
        """Record something said to the user that does not end the turn."""

    def reply(self, text: str, fields: dict[str, Any] | None = None) -> str | None:
        """End the turn. Returns the user's next message, or None when the conversation is over."""


class FullSession(Session, Protocol):
    """A `Session` with what the model proxy needs besides."""

    world_tools: frozenset[str]
    """The names of all the world's tools, whether or not this agent is offered them."""

    @property
    def overdue(self) -> bool:
        """Whether the time is up. Unlike `remaining`, this does not end the trial."""

    def count_call(self) -> None:
        """Count a call that the world does not run against the limit on calls."""


class Agent(Protocol):
    """The agent under test. One instance serves many trials at once."""

    def converse(self, session: FullSession) -> None:
        """Answer `session.input` and each later message, until `session.reply` returns None.

        Raises `AgentFailure` if the agent is to blame, and `Unmeasured` if it is not.
        """

    def close(self) -> None:
        """Stop every process, container and connection, promptly, even with trials under way."""


class AgentDriver(Agent, Protocol):
    """An `Agent` that needs only a `Session`, so that the model proxy can stand around it."""

    def converse(self, session: Session) -> None: ...
