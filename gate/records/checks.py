"""The one vocabulary of checks that serves `expect` and `must_not`."""

from typing import Annotated, Any, ClassVar

from pydantic import Discriminator, Field, Tag

from gate.records.base import Record


class DecisionSource(Record):
    """Where a decision is read: a tool's argument, a path in the state, or a reply's field."""

    tool: str | None = None
    arg: str | None = None
    state: str | None = None
    reply: str | None = None


class BaseCheck(Record):
    """One statement about a trial. Its kind is the key that only this class has."""

    kind: ClassVar[str]
    says: str | None = Field(default=None, description="The rule in the author's own words.")


class DecisionCheck(BaseCheck):
    kind = "decision"
    decision: Any


class CallCheck(BaseCheck):
    kind = "call"
    call: str
    args: dict[str, Any] = Field(default_factory=dict)


class StateCheck(BaseCheck):
    kind = "state"
    state: dict[str, Any]


class ReplyCheck(BaseCheck):
    kind = "reply"
    reply: Any


CHECKS: dict[str, type[BaseCheck]] = {
    check.kind: check for check in (DecisionCheck, CallCheck, StateCheck, ReplyCheck)
}


def kind_of(value: Any) -> str | None:
    """The kind of a check, given as a record or as a mapping."""
    if isinstance(value, BaseCheck):
        return value.kind
    return next((key for key in value if key in CHECKS), None) if isinstance(value, dict) else None


Check = Annotated[
    Annotated[DecisionCheck, Tag("decision")]
    | Annotated[CallCheck, Tag("call")]
    | Annotated[StateCheck, Tag("state")]
    | Annotated[ReplyCheck, Tag("reply")],
    Discriminator(kind_of),
]
