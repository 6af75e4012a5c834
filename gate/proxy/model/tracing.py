"""Writing what passes through the proxy into a trial's trace."""

import threading
from dataclasses import dataclass
from typing import Any

from gate.providers.wire import Json, Turn
from gate.proxy.formats.base import Part
from gate.records.protocols import FullSession, ToolSpec
from gate.records.trace import Usage
from gate.syntax.trees import digest


@dataclass(frozen=True, slots=True)
class ModelPrompt:
    """What one request asks of the model."""

    model: str
    system: str
    params: Json
    tools: list[str]
    """The names of all the tools that it offers."""
    own_tools: list[ToolSpec]
    """Those of them that the agent runs itself."""
    parts: list[Part]


@dataclass(eq=False, slots=True)
class _OwnCall:
    part: Part
    span: int
    has_result: bool = False
    reported: bool = False


class TrafficRecorder:
    """Records model calls, and the calls that are handed to the agent. Safe across threads.

    A call that is handed over counts as executed from that moment, since the agent may run it and
    then crash. Only the agent's own report can take that back.
    """

    def __init__(self, session: FullSession) -> None:
        self._session = session
        self._lock = threading.Lock()
        self._own_calls: list[_OwnCall] = []
        self._unreported_models = 0
        self._settings: Json = {}
        self._seen_messages: set[str] = set()
        self._defined: set[str] = set()

    def model_call(
        self,
        prompt: ModelPrompt,
        seconds: float,
        turn: Turn | None = None,
        said: list[Part] | None = None,
        usage: Usage | None = None,
        error: str | None = None,
    ) -> int:
        """Record a model call, and return its span. `said` holds the parts of its `turn`."""
        output: Any = turn and turn.text
        details = {}
        if turn:
            made = [part for part in said or [] if part.kind in ("call", "hosted")]
            if calls := [{"name": part.name, "arguments": part.value} for part in made]:
                output = {"content": turn.text, "tool_calls": calls}
            details = {"reasoning": turn.reasoning, "stop": turn.stop != "done" and turn.stop}
        with self._lock:
            self._unreported_models += error is None
            self._seen_messages.add(digest(["assistant", _text_of(said or [])]))
            return self._session.record(
                "model",
                prompt.model,
                seconds=seconds,
                input=self._new_messages(prompt.parts),
                output=output,
                error=error,
                usage=usage,
                details={k: v for k, v in (self._new_settings(prompt) | details).items() if v},
            )

    def own_call(self, call: Part, parent: int) -> None:
        """Record a call that the agent or the provider runs."""
        self._session.count_call()
        if not isinstance(call.value, dict):
            # The agent's framework may repair the arguments, and then no check has seen them.
            self._session.missed_calls(call.name)
        span = self._session.record(
            "tool", call.name, parent=parent, input=call.value, details={"own": True}
        )
        with self._lock:
            self._own_calls.append(_OwnCall(call, span, has_result=call.kind == "hosted"))

    def own_results(self, request: list[Part]) -> None:
        """Add the results at the end of a request to the calls that they answer."""
        for result in _latest(request):
            with self._lock:
                waiting = [call for call in self._own_calls if not call.has_result]
                same_id = [call for call in waiting if result.id and call.part.id == result.id]
                named = [call for call in waiting if call.part.name == result.name]
                no_id = [call for call in named if not (call.part.id and result.id)]
                if result.kind == "result" and (call := next(iter(same_id + no_id), None)):
                    call.has_result = True
                    self._session.amend(call.span, output=result.value)

    def merge_reported_call(
        self, name: str, args: Any, result: Any, error: str | None
    ) -> int | None:
        """Apply the agent's report of a call to its span. Return None if the proxy never saw it."""
        with self._lock:
            named = [c for c in self._own_calls if c.part.name == name and not c.reported]
            if (call := min(named, key=lambda c: c.part.value != args, default=None)) is None:
                return None
            call.reported = True
            known = {"input": args or None, "output": result, "error": error}
            self._session.amend(call.span, **{k: v for k, v in known.items() if v is not None})
            return call.span

    def merge_reported_model_call(self) -> bool:
        """Return whether the agent's report of a model call is of one that is already recorded."""
        with self._lock:
            known = self._unreported_models > 0
            self._unreported_models -= known
            return known

    def _new_messages(self, parts: list[Part]) -> list[Json]:
        """Return the messages that follow the model's last turn, and any earlier that are new."""
        messages, latest = [], _latest(parts)
        names = {part.id: part.name for part in parts if part.kind == "call"}
        for part in parts:
            if part.kind not in ("text", "result") or part.role == "system" or part.value == "":
                continue
            key = digest([part.role, part.value])
            if key not in self._seen_messages or part in latest:
                self._seen_messages.add(key)
                name = part.kind == "result" and (part.name or names.get(part.id))
                messages.append(
                    {"role": part.role, **({"name": name} if name else {}), "content": part.value}
                )
        return messages

    def _new_settings(self, prompt: ModelPrompt) -> Json:
        """Return what differs from the last call, and the definitions of tools that are new."""
        now = {"system": prompt.system, "params": prompt.params, "tools": prompt.tools}
        changed: Json = {
            key: value for key, value in now.items() if value != self._settings.get(key)
        }
        changed["own_tools"] = {
            tool.name: {"description": tool.description, "parameters": tool.parameters}
            for tool in prompt.own_tools
            if tool.name not in self._defined
        }
        self._settings = now
        self._defined.update(changed["own_tools"])
        return changed


def _latest(parts: list[Part]) -> list[Part]:
    """Return the parts that follow the model's last turn."""
    ends = [place for place, part in enumerate(parts, 1) if part.role == "assistant"]
    return parts[max(ends, default=0) :]


def _text_of(parts: list[Part]) -> str:
    return "".join(part.value for part in parts if part.kind == "text")
