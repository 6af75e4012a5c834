"""What the tool server needs from a running trial."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from gate.records.protocols import ToolResult
from gate.spans.otel import OtelSpan


class ServedTrial(Protocol):
    """A trial whose agent sends requests to the server. The server calls it from many threads.

    A method raises `AgentFailure` or `Unmeasured` if the trial cannot go on.
    """

    id: str
    """The trace id that the agent is asked to give its spans."""
    tools: list[dict[str, Any]]
    """The `name`, `description` and `parameters` of each tool that the agent is offered."""

    def call(self, name: str, args: Any) -> ToolResult:
        """Call a tool of the world, and record the call."""

    def report(self, parts: Any) -> None:
        """Validate and record the agent's report of its own work."""

    def add_spans(self, spans: list[OtelSpan]) -> None:
        """Record OpenTelemetry spans that the agent exported."""

    def paused(self) -> AbstractContextManager[None]:
        """Stop the trial's clock during a block."""

    def log(self, text: str) -> None:
        """Add text to the trial's log."""
