"""The session of a trial whose agent reaches its model through the proxy."""

import contextlib
import threading
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from gate.errors import AgentFailure, ProviderOutage, Unmeasured
from gate.providers.tape import CURRENT_TAPE
from gate.proxy.formats.base import Format
from gate.proxy.model.memory import ConversationMemory
from gate.proxy.model.tracing import TrafficRecorder
from gate.proxy.model.traffic import Traffic
from gate.records.config import Config
from gate.records.protocols import FullSession, ToolResult, ToolSpec
from gate.records.trace import ANY_TOOL, SpanKind, Usage

GATE_TOOL_MARK = "\u2063\u2061\u2062"
"""Invisible characters that start the description of each tool that the gate gives the agent.

A tool that is offered to the model with this mark leads back to the world, so its calls can be
handed to the agent. Its name and wording prove nothing, since a world may copy the agent's own.
The proxy removes the mark before the model sees it.
"""
_POLL_SECONDS = 1


@dataclass(frozen=True, slots=True)
class ThreadSettings:
    """What a provider keeps with an answer, and later requests of its thread leave out."""

    system: str = ""
    tools: list[ToolSpec] = field(default_factory=list)
    from_gate: set[str] = field(default_factory=set)
    """The names of those tools that the agent took from the gate."""


class ProxiedSession:
    """A `Session` that joins what the proxy sees with what the agent says and reports.

    `require_use` is called before the reply of a turn in which nothing shows how the agent reaches
    its model. It raises if the agent seems to bypass the proxy.
    """

    def __init__(
        self,
        trial: FullSession,
        config: Config,
        require_use: Callable[["ProxiedSession"], None],
    ) -> None:
        self.trial = trial
        self.input, self.history, self.seed = trial.input, trial.history, trial.seed
        self.params, self.cache_salt = trial.params, trial.cache_salt
        self.workspace, self.paths, self.spans = trial.workspace, trial.paths, trial.spans
        self.tools = [replace(t, description=GATE_TOOL_MARK + t.description) for t in trial.tools]
        declared = trial.world_tools.union(config.world.tools if config.world else ())
        self.stand_ins = declared - {*config.agent.patch.values()}
        """The tools that the proxy keeps from the agent, even where a case's world lacks one."""
        self.threads: dict[str, ThreadSettings] = {}
        """By the id of an answer."""
        self.half_answered: dict[bytes, Callable[[], bool]] = {}
        """For each request whose calls have reached the world, whether the agent has left it."""
        self.tape = CURRENT_TAPE.get()
        self.replays = bool(self.tape and self.tape.replays)
        self.traffic = Traffic(trial)
        self.recorder = TrafficRecorder(trial)
        self.cut_off: tuple[str, AgentFailure] | None = None
        """The text of the model's latest answer, if it was not finished, and why."""
        self.offered: set[str] = set()
        self._require_use = require_use
        self._memories: dict[Format, ConversationMemory] = {}
        self._lock = threading.RLock()
        self._ended = self._reported = False

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Keep the trial from ending during the block. Raises if it has ended or cannot go on."""
        with self._lock:
            if self._ended:
                raise Unmeasured("this trial has ended")
            if fault := self.traffic.fault("never"):
                raise fault
            yield

    @property
    def provider_failed(self) -> bool:
        return self.traffic.fault() is not None

    def memory(self, format: Format) -> ConversationMemory:
        return self._memories.setdefault(format, ConversationMemory(format))

    def end(self) -> None:
        """Let no request that is still under way touch the trace or the world."""
        with self._lock:
            self._ended = True

    def remaining(self) -> float:
        """Return the seconds left. While the provider is at work, its own time limit applies."""
        if fault := self.traffic.fault("never"):
            raise fault
        return _POLL_SECONDS if self.traffic.awaits_provider else self.trial.remaining()

    def reply(self, text: str, fields: dict[str, Any] | None = None) -> str | None:
        self.traffic.replied()
        self._raise_standing_failure(text)
        while not self.traffic.await_requests(0.05):
            self.remaining()
        self.traffic.replied()
        self._raise_standing_failure(text)
        if self.cut_off and self.cut_off[0].strip() in text:
            self.trial.say(text)
            raise self.cut_off[1]
        if not (self.traffic.requests or self._reported):
            self._require_use(self)
        self.trial.reported_calls(self.offered)
        self.cut_off = None
        return self.trial.reply(text, fields)

    def _raise_standing_failure(self, reply: str) -> None:
        if fault := self.traffic.fault():
            # The agent did say it, so a must-not still applies.
            self.trial.say(reply)
            raise ProviderOutage(str(fault))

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
        """Record what the agent reports, unless the proxy has recorded the same step."""
        if kind == "model" and self.recorder.merge_reported_model_call():
            return -1
        if kind == "tool":
            if (span := self.recorder.merge_reported_call(name, input, output, error)) is not None:
                return span
            details = {"own": True}
        return self.trial.record(
            kind,
            name,
            seconds=seconds,
            parent=parent,
            input=input,
            output=output,
            error=error,
            usage=usage,
            details=details,
        )

    def reported_calls(self, tools: Collection[str] | None = None) -> None:
        self._reported = True
        self.trial.reported_calls(tools)

    def amend(self, span: int, **fields: Any) -> None:
        self.trial.amend(span, **fields)

    def missed_calls(self, tool: str = ANY_TOOL) -> None:
        self.trial.missed_calls(tool)

    def extend_deadline(self, seconds: float) -> None:
        self.trial.extend_deadline(seconds)

    def paused(self) -> contextlib.AbstractContextManager[None]:
        return self.trial.paused()

    def step(self) -> None:
        self.trial.step()

    def call(self, name: str, args: Any, parent: int | None = None) -> ToolResult:
        return self.trial.call(name, args, parent)

    def view(self) -> Any:
        return self.trial.view()

    def log(self, text: str) -> None:
        self.trial.log(text)

    def say(self, text: str, parent: int | None = None) -> None:
        self.trial.say(text, parent)
