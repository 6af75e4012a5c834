"""The session of one trial: the agent's tools, its user, its limits, and the recorded spans."""

import contextlib
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gate.errors import AgentFailure, Unmeasured
from gate.process.worker import log_tail
from gate.records.agent import AgentConfig
from gate.records.case import BoundCase
from gate.records.protocols import LiveWorld, ToolResult, ToolSpec
from gate.records.trace import ANY_TOOL, Span, SpanKind, Usage
from gate.runner.conversation import Conversation
from gate.syntax.path_names import PathNames
from gate.syntax.text import encodable

REPLY_LIMIT = 1_000_000
SPAN_LIMIT = 10_000
TRACE_LIMIT = 32_000_000
# A trace that is nested much deeper cannot be stored.
DEPTH_LIMIT = 200


class TrialSession:
    """The `FullSession` of one trial.

    `renamed` maps a tool's name in the case to the one that this agent knows it by. The trace
    keeps the case's name, so the case's checks apply as written.
    """

    provider_failed = False

    def __init__(
        self,
        case: BoundCase,
        agent: AgentConfig,
        world: LiveWorld,
        user: Conversation,
        *,
        seed: int,
        cache_salt: int | None,
        renamed: Mapping[str, str],
        workspace: Path | None = None,
    ) -> None:
        self.workspace, self.paths = workspace, PathNames()
        self.input = case.case.input
        self.history = case.case.history
        self.params = case.case.params
        self.seed = seed
        self.cache_salt = cache_salt
        self.tools = _offered_tools(world.tools, agent, renamed)
        self.world_tools = frozenset(renamed.get(tool.name, tool.name) for tool in world.tools)
        self.spans: list[Span] = []
        self.stderr = ""
        self.fault: AgentFailure | Unmeasured | None = None
        self.finished = False
        self._world, self._user, self._limits = world, user, case.config.limits
        self._original = {new: old for old, new in renamed.items()}
        self._own_tools = {self._original.get(name, name) for name in agent.own_tools}
        self._own_tools |= {*case.config.agent.own_tools}
        if agent.proxies:
            self._own_tools -= {tool.name for tool in world.tools}
        self._lock = threading.RLock()
        self._clock_lock = threading.Lock()
        self._began = time.monotonic()
        self._deadline = self._began + self._limits.seconds
        self._pauses, self._paused_at = 0, 0.0
        self._turn = self._steps = self._calls = self._size = 0
        self._reported: dict[int, set[str]] = {}
        """By turn, the agent's own tools whose calls are all known."""
        self._missed: set[str] = set()

    def begin_turn(self, text: str, seconds: float = 0, usage: Usage | None = None) -> None:
        self._turn += 1
        self._world.begin_turn(self._turn)
        self.record("user", "user", output=text, seconds=seconds, usage=usage)

    @property
    def seconds(self) -> float:
        """The time used so far, without the waits that were not the agent's fault."""
        return max(0, self._limits.seconds - self._time_left())

    @property
    def unseen_tools(self) -> list[str]:
        """The tools whose calls may have gone unseen in any turn."""
        turns = [self._reported.get(turn, set()) for turn in range(1, self._turn + 1)]
        return sorted(self._missed.union(*(self._own_tools - seen for seen in turns)))

    @property
    def overdue(self) -> bool:
        return self._time_left() <= 0

    def remaining(self) -> float:
        left = self._time_left()
        if left <= 0:
            raise self._remember_fault(
                AgentFailure("timeout", f"no answer in {self._limits.seconds:g} s")
            )
        return left

    def extend_deadline(self, seconds: float) -> None:
        with self._clock_lock:
            self._deadline += seconds

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        with self._clock_lock:
            if not self._pauses:
                self._paused_at = time.monotonic()
            self._pauses += 1
        try:
            yield
        finally:
            with self._clock_lock:
                self._pauses -= 1
                if not self._pauses:
                    self._deadline += time.monotonic() - self._paused_at

    def _time_left(self) -> float:
        with self._clock_lock:
            return self._deadline - (self._paused_at if self._pauses else time.monotonic())

    def step(self) -> None:
        with self._lock:
            self._steps += 1
            if self._steps > self._limits.turns:
                raise self._limit_exceeded(f"{self._limits.turns} turns")

    def count_call(self) -> None:
        with self._lock:
            if self.fault:
                raise self.fault
            self._calls += 1
            if self._calls > self._limits.calls:
                raise self._limit_exceeded(f"{self._limits.calls} tool calls")

    def call(self, name: str, args: Any, parent: int | None = None) -> ToolResult:
        with self._lock:
            self.count_call()
            self._size_of(args)  # The world must not store arguments that are nested too deeply.
            began = time.monotonic()
            try:
                result = self._execute(name, args)
            except Unmeasured as error:
                raise self._remember_fault(error) from None
            self.record(
                "tool",
                name,
                seconds=time.monotonic() - began,
                parent=parent,
                input=args,
                output=result.value,
                error=result.error,
                details={"writes": True} if result.writes else None,
            )
            return result

    def _execute(self, name: str, args: Any) -> ToolResult:
        # A step-style world may list no tools. It then accepts or rejects every action itself.
        if self._world.tools and not any(tool.name == name for tool in self.tools):
            known = ", ".join(tool.name for tool in self.tools) or "none"
            return ToolResult(error=f"There is no tool {name}. The tools are: {known}.")
        if not isinstance(args, dict):
            return ToolResult(error="The arguments must be a JSON object.")
        return self._world.call(self._original.get(name, name), args)

    def view(self) -> Any:
        with self._lock:
            try:
                return self._world.view()
            except Unmeasured as error:
                raise self._remember_fault(error) from None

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
        with self._lock:
            self._require_room()
            if len(self.spans) >= SPAN_LIMIT:
                raise self._limit_exceeded(f"{SPAN_LIMIT:,} steps in a trace")
            size = 0 if kind == "user" else self._size_of(name, input, output, error, details)
            span = Span(
                id=len(self.spans),
                parent=parent,
                kind=kind,
                name=encodable(self._original.get(name, name) if kind == "tool" else name),
                turn=self._turn,
                start=round(max(0, time.monotonic() - self._began - seconds), 4),
                seconds=round(seconds, 4),
                input=input,
                output=output,
                error=None if error is None else encodable(error),
                usage=usage,
                details=details or {},
            )
            self.spans.append(span)
            self._size += size
            # The span that passes the limit is kept, since it may be a violation.
            self._require_room()
            return span.id

    def amend(self, span: int, **fields: Any) -> None:
        with self._lock:
            self._size += self._size_of(*fields.values())
            self._require_room()
            if fields.get("error"):
                fields["error"] = encodable(fields["error"])
            self.spans[span] = self.spans[span].model_copy(update=fields)

    def _size_of(self, *values: Any) -> int:
        """Return about how many characters these values take as JSON, or refuse their depth."""
        size, level = 0, list(values)
        for _ in range(DEPTH_LIMIT):
            inner: list[Any] = []
            for value in level:
                size += 4 + (len(value) if isinstance(value, str) else 0)
                if isinstance(value, dict):
                    inner += [*value, *value.values()]
                elif isinstance(value, list):
                    inner += value
            if not (level := inner):
                return size
        raise self._limit_exceeded(f"{DEPTH_LIMIT} levels of nesting")

    def _require_room(self) -> None:
        if self._size > TRACE_LIMIT:
            raise self._limit_exceeded(f"{TRACE_LIMIT:,} characters in a trace")

    def reported_calls(self, tools: Collection[str] | None = None) -> None:
        named = self._own_tools if tools is None else {self._original.get(t, t) for t in tools}
        self._reported.setdefault(self._turn, set()).update(named)

    def missed_calls(self, tool: str = ANY_TOOL) -> None:
        self._missed.add(encodable(self._original.get(tool, tool)))

    def log(self, text: str) -> None:
        with self._lock:
            self.stderr = log_tail(self.stderr + encodable(text))

    def say(self, text: str, parent: int | None = None) -> None:
        self._record_reply("aside", text, parent, None)

    def reply(self, text: str, fields: dict[str, Any] | None = None) -> str | None:
        with self._lock:
            self._record_reply("reply", text, None, {"fields": fields} if fields else None)
            began = time.monotonic()
            try:
                answer = None if self.fault else self._user.answer(text)
                waited = time.monotonic() - began
                self.extend_deadline(waited)
                if answer:
                    usage = answer.usage if answer.usage.model_fields_set else None
                    self.begin_turn(answer.text, waited, usage)
                elif self._user.closing:
                    self.record(
                        "user", "leaves", seconds=waited, output="", usage=self._user.closing
                    )
            except Unmeasured as error:
                raise self._remember_fault(error) from None
            self.finished = answer is None
            return answer.text if answer else None

    def _record_reply(self, name: str, text: str, parent: int | None, details: Any) -> None:
        kept = encodable(text if len(text) <= REPLY_LIMIT else text[: REPLY_LIMIT - 1] + "…")
        self.record("reply", name, parent=parent, output=kept, details=details)
        if len(text) > REPLY_LIMIT:
            raise self._limit_exceeded(f"{REPLY_LIMIT:,} characters in a reply")

    def _limit_exceeded(self, limit: str) -> Exception:
        return self._remember_fault(AgentFailure("limit", f"went past the limit of {limit}"))

    def _remember_fault(self, fault: AgentFailure | Unmeasured) -> Exception:
        """Keep the trial's first fault, and return it for the caller to raise."""
        self.fault = self.fault or fault
        return self.fault


def _offered_tools(
    tools: list[ToolSpec], agent: AgentConfig, renamed: Mapping[str, str]
) -> list[ToolSpec]:
    if not (renamed or agent.descriptions or agent.tools is not None):
        return tools
    named = [(renamed.get(tool.name, tool.name), tool) for tool in tools]
    return [
        replace(tool, name=name, description=agent.descriptions.get(name, tool.description))
        for name, tool in named
        if agent.tools is None or name in agent.tools
    ]
