"""What a check is given when it is validated, and when it is evaluated."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from gate.errors import Unmeasured
from gate.records.case import BoundCase, Case
from gate.records.checks import Role
from gate.records.config import Config
from gate.records.trace import Span, Trace, final_state
from gate.records.world import World
from gate.syntax.matchers import Matching
from gate.syntax.thinking import split_thinking
from gate.syntax.trees import merged

if TYPE_CHECKING:
    from gate.checks.resources import CheckResources


class ValidationContext(NamedTuple):
    """What a check is validated against, before any trial is run."""

    case: Case | None
    """None for a check that applies to every case, and for a case that is partly invalid."""
    world: World
    config: Config
    root: Path
    """The folder of `gate.yaml`."""
    role: Role = "expect"
    world_judges_itself: bool = False
    """The world has a `check_success`, so a case needs no other check."""
    nested: bool = False
    """The check is inside `any_of`, `all_of` or `not`."""

    @property
    def tools(self) -> list[str]:
        return [*self.world.tools, *self.config.agent.own_tools]


class CheckContext(NamedTuple):
    """The trial that a check is evaluated against."""

    case: BoundCase
    trace: Trace
    resources: "CheckResources"
    finished: bool = True
    """The trial ran to its end, or was cut off in a way that the case allows."""
    forbidding: bool = False
    """The author wants this check not to hold: it is a must-not, or under `not`."""
    turn: int | str | None = None
    assumed: Mapping[Hashable, Any] = MappingProxyType({})
    """How unreadable values are read in this attempt. The evaluator tries each way."""

    @property
    def matching(self) -> Matching:
        """Return the way in which the check matches what the agent said or did."""
        return Matching(self.forbidding, self.assumed)

    def reversed(self) -> "CheckContext":
        """Return the context for a statement that the check negates."""
        return self._replace(forbidding=not self.forbidding)

    @property
    def turn_number(self) -> int | None:
        """Return the turn that the check looks at, or None for the whole trial."""
        if self.turn == "last":
            return max((span.turn for span in self.trace.spans), default=1)
        return self.turn if isinstance(self.turn, int) else None

    def spans(self, *kinds: str) -> list[Span]:
        """Return the spans of these kinds in the turn that the check looks at."""
        found = [span for span in self.trace.spans if span.kind in kinds]
        turn = self.turn and self.turn_number
        return [span for span in found if span.turn == turn] if turn else found

    def executed(self) -> list[Span]:
        """Return the tool calls that did not fail."""
        return [span for span in self.spans("tool") if span.error is None]

    def said(self) -> list[Span]:
        """Return the span of everything that the agent said."""
        return self.spans("reply")

    def replies(self) -> list[Span]:
        """Return the last reply, or every reply for a must-not or with `turn: any`."""
        said = self.said()
        return said if self.forbidding or self.turn == "any" else said[-1:]

    def start_state(self) -> Any:
        if self.case.world.mcp:
            raise Unmeasured("the gate cannot read the state of an MCP server")
        if self.trace.start_state is not None:
            return self.trace.start_state
        return merged(self.case.world.state, self.case.case.state)

    def state(self) -> Any:
        return final_state(self.start_state(), self.trace)

    def tool_names(self) -> list[str]:
        offered = [name for span in self.trace.spans for name in span.details.get("tools", [])]
        return [
            *dict.fromkeys([*self.case.world.tools, *self.case.config.agent.own_tools, *offered])
        ]


def text_of(span: Span) -> str:
    """Return the text of a reply, without the reasoning that the agent left in front of it."""
    return split_thinking(written_text(span))[0]


def written_text(span: Span) -> str:
    return span.output if isinstance(span.output, str) else ""
