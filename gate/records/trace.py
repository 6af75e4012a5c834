"""The trace of a trial: a flat list of spans, whose parent ids form a tree."""

from typing import Any, Literal

from pydantic import Field

from gate.errors import AgentEnding
from gate.records.base import Record, new_list
from gate.records.workspace import WorkspaceResult
from gate.syntax.trees import ABSENT, Step, differences, replaced

SpanKind = Literal["user", "model", "tool", "retrieval", "reply", "step", "person"]
Ending = Literal["finished", "error"] | AgentEnding
ANY_TOOL = "*"
"""In `Trace.unseen_tools`: some traffic was unreadable, so any tool may have been called."""


class Message(Record):
    role: Literal["user", "assistant"]
    content: str


class Usage(Record):
    """What one model call used. `input_tokens` includes the cached ones."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    cost: float | None = Field(
        default=None, description="US dollars; null if the price is unknown."
    )
    retries: int = 0
    prefill_seconds: float | None = None
    decode_seconds: float | None = None


class Span(Record):
    """One step. What `input` and `output` hold depends on the kind:

    user: output is the text. reply: output is the text, and `details["fields"]` any structured
    part; the name is "reply" if it ended the turn, else "aside". tool: the arguments and the
    result; it executed unless `error` is set. `details["writes"]` marks a writing tool, and
    `details["own"]` one that really ran behind the proxy. model: the messages that are new in this
    call, and the answer; `details` may hold "system", "params", "tools", the definitions of
    "own_tools", and "reasoning".
    retrieval: the query, and a list of documents, each with an
    "id" and a "text". step and person: a step, or a handover to a person, that the agent
    reports as part of its route.
    """

    id: int
    parent: int | None = None
    kind: SpanKind
    name: str
    turn: int = Field(default=1, description="The user turn that it belongs to, from 1.")
    start: float = Field(default=0, description="Seconds since the trial began.")
    seconds: float = 0
    input: Any = None
    output: Any = None
    error: str | None = None
    usage: Usage | None = None
    details: dict[str, Any] = Field(default_factory=dict)


class StateChange(Record):
    op: Literal["add", "replace", "remove"]
    path: list[Step]
    before: Any = None
    after: Any = None


class Trace(Record):
    started: float = Field(default=0, description="Unix time.")
    seconds: float = 0
    seed: int = 0
    ending: Ending = "finished"
    detail: str = Field(default="", description="Why it did not finish.")
    spans: list[Span] = Field(default_factory=new_list)
    start_state: Any = Field(
        default=None, description="Set only if the case does not determine it."
    )
    changes: list[StateChange] = Field(default_factory=new_list)
    success: bool | None = Field(default=None, description="A Python world's own judgment.")
    unseen_tools: list[str] = Field(
        default_factory=new_list, description="The agent's own tools whose calls it did not report."
    )
    stderr: str = ""
    workspace: WorkspaceResult | None = None


def state_changes(before: Any, after: Any) -> list[StateChange]:
    """Return the changes that turn the state `before` into the state `after`."""
    return [
        StateChange(
            op="add" if old is ABSENT else "remove" if new is ABSENT else "replace",
            path=list(path),
            before=None if old is ABSENT else old,
            after=None if new is ABSENT else new,
        )
        for path, old, new in differences(before, after)
    ]


def final_state(start: Any, trace: Trace) -> Any:
    """Return the state at the end of the trial. `start` is the case's state over the world's."""
    state = start if trace.start_state is None else trace.start_state
    for change in trace.changes:
        state = replaced(state, change.path, ABSENT if change.op == "remove" else change.after)
    return state
