"""The part of a case that sets up a trial: what the user says and what the world holds."""

from typing import Any, Self

from pydantic import Field, model_validator

from gate.records.base import Record, new_list
from gate.records.trace import Message
from gate.records.world import Moment


class Fault(Record):
    """A tool that misbehaves: on every call, unless `nth` or `chance` says otherwise."""

    tool: str
    nth: int | list[int] | None = Field(default=None, description="Which calls, from 1.")
    chance: float | None = Field(default=None, gt=0, le=1)
    error: str | None = Field(default=None, min_length=1, description="Fail with this message.")
    timeout: float | None = Field(default=None, gt=0, description="Time out after these seconds.")
    returns: Any = Field(default=None, description="Run, but give the agent this result.")

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if sum(each is not None for each in (self.error, self.timeout, self.returns)) != 1:
            raise ValueError("a fault needs exactly one of: error, timeout, returns")
        if self.nth is not None and min(self.calls, default=0) < 1:
            raise ValueError("nth counts calls from 1")
        return self

    @property
    def calls(self) -> list[int]:
        return [self.nth] if isinstance(self.nth, int) else self.nth or []


class Event(Record):
    """A change that the agent did not make: before a user turn, or after a tool has run."""

    turn: int | None = Field(default=None, ge=2)
    after: str | None = Field(default=None, description="The tool after which it happens.")
    nth: int = Field(default=1, ge=1, description="Which of that tool's executed calls.")
    state: dict[str, Any] = Field(min_length=1, description="Merged over the state.")

    @model_validator(mode="after")
    def _one_trigger(self) -> Self:
        if (self.turn is None) == (self.after is None):
            raise ValueError("an event needs exactly one of: turn, after")
        if self.turn is not None and self.nth != 1:
            raise ValueError("nth goes with after, not with turn")
        return self


class Withheld(Record):
    """An answer that the user gives once, and only if the agent asks for it."""

    asked: str | list[str] = Field(
        default_factory=new_list,
        description="The question must hold one of these. By default, any question will do.",
    )
    say: str = Field(min_length=1)


class PlayedUser(Record):
    """A user whom a model plays, after the scripted turns have run out."""

    goal: str = Field(min_length=1, description="Who they are, what they want, what they know.")
    max_turns: int = Field(default=8, ge=1, description="The most messages that the model writes.")


class Staging(Record):
    """What the user says in a case, and what happens in its world."""

    input: str
    history: list[Message] = Field(
        default_factory=new_list, description="Messages before the input."
    )
    turns: list[str] = Field(default_factory=new_list, description="The user's later messages.")
    answers: list[Withheld] = Field(default_factory=new_list)
    user: PlayedUser | None = None
    state: dict[str, Any] = Field(
        default_factory=dict, description="Merged over the world's state."
    )
    vars: dict[str, Any] = Field(default_factory=dict, description="For the world's templates.")
    now: Moment | None = Field(default=None, description="The fixed clock. Replaces the world's.")
    faults: list[Fault] = Field(default_factory=new_list)
    events: list[Event] = Field(default_factory=new_list)
    vary: dict[str, Any] = Field(
        default_factory=dict,
        description="Values drawn for each trial: from a list, from {min, max}, or by a template. "
        "Only a case that has this key is itself a template.",
    )
