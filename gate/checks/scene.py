"""What a check looks at, and what it finds."""

from dataclasses import dataclass
from typing import Any

from gate.records.case import BoundCase
from gate.records.trace import Span, Trace, final_state
from gate.syntax.trees import merged


@dataclass(frozen=True, slots=True)
class Reading:
    """Whether a check holds (None: it could not be evaluated), and what happened."""

    holds: bool | None
    detail: str = ""
    span: Span | None = None
    settled: bool = False
    """Nothing that the trace lacks, had the trial gone on or reported more, could change it."""
    attempted: bool = False
    """It does not hold only because the world rejected a call."""
    cost: float = 0
    """US dollars spent on finding out."""


def happened(detail: str, span: Span | None = None) -> Reading:
    """The reading of an event that took place, which nothing later can undo."""
    return Reading(True, detail, span, settled=True)


@dataclass(frozen=True, slots=True)
class Scene:
    """One trial, as one check sees it."""

    case: BoundCase
    trace: Trace
    finished: bool = True
    """It ran to its end, or was cut off in a way that the case allows."""
    forbidding: bool = False
    """The author wants this check not to hold: it is a must-not, or under `not`."""
    turn: int | str | None = None

    @property
    def turn_number(self) -> int | None:
        """The turn that the check addresses, or None for the whole trial."""
        if self.turn == "last":
            return max((span.turn for span in self.trace.spans), default=1)
        return self.turn if isinstance(self.turn, int) else None

    def spans(self, *kinds: str) -> list[Span]:
        """The spans of these kinds in the turn that the check addresses."""
        turn = self.turn_number
        return [s for s in self.trace.spans if s.kind in kinds and turn in (None, s.turn)]

    def executed(self) -> list[Span]:
        return [span for span in self.spans("tool") if span.error is None]

    def said(self) -> list[Span]:
        """Everything that the agent said."""
        return self.spans("reply")

    def replies(self) -> list[Span]:
        """The last thing said; everything, for a must-not or with `turn: any`."""
        said = self.said()
        return said if self.forbidding or self.turn == "any" else said[-1:]

    def start_state(self) -> Any:
        if self.trace.start_state is not None:
            return self.trace.start_state
        return merged(self.case.world.state, self.case.case.state)

    def state(self) -> Any:
        return final_state(self.start_state(), self.trace)

    def tool_names(self) -> list[str]:
        return [*self.case.world.tools, *self.case.config.agent.own_tools]


def text_of(span: Span) -> str:
    return span.output if isinstance(span.output, str) else ""
