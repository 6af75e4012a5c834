"""The `model` agent: a prompt, a model, and the loop that runs the tools it calls."""

import re
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from gate.errors import Unmeasured
from gate.providers.client import Completion, ModelClient
from gate.providers.finish import failure_of
from gate.providers.retries import as_agent_fault
from gate.providers.wire import Json, Turn, result_text
from gate.records.config import Config
from gate.records.protocols import Session, ToolSpec


class ModelAgent:
    """An `Agent` that calls a model. Trials that allow it reuse answers from the `cache` folder."""

    def __init__(self, config: Config, cache: Path | None = None) -> None:
        agent = config.agent
        assert agent.model is not None
        assert isinstance(agent.system, str | None), "the loader reads the prompt's file"
        self._system = agent.system or ""
        self._client = ModelClient(
            agent.model,
            agent,
            retries=config.retries,
            seconds=config.limits.seconds,
            prices=config.prices,
            cache=cache,
            cache_prompt=True,
        )

    def converse(self, session: Session) -> None:
        dialogue = _Dialogue(self._client, self._system, session)
        message: str | None = session.input
        while message is not None:
            message = session.reply(dialogue.answer(message))

    def close(self) -> None:
        self._client.close()


class _Dialogue:
    """One trial's conversation, kept both in the provider's format and in the trace's."""

    def __init__(self, client: ModelClient, system: str, session: Session) -> None:
        self._client = client
        self._system = system
        self._session = session
        self._params = client.params(session.params)
        offered = _by_wire_name(session.tools)
        self._names = {name: tool.name for name, tool in offered.items()}
        self._tools = [replace(tool, name=name) for name, tool in offered.items()]
        self._items: list[Json] = [{"role": m.role, "content": m.content} for m in session.history]
        self._unrecorded = list(self._items)
        setup = {"system": system, "params": self._params, "tools": list(self._names.values())}
        self._setup: Json = {key: value for key, value in setup.items() if value}

    def answer(self, message: str) -> str:
        """Run the model and its tools until it has a reply for the user."""
        self._items.append({"role": "user", "content": message})
        self._unrecorded.append(self._items[-1])
        while True:
            turn, span = self._next_turn()
            ends = turn.stop in {"done", "refused"} and not turn.calls
            for text in (turn.aside, "" if ends else turn.text):
                if text.strip():
                    self._session.say(text, span)
            if ends:
                return turn.text
            if failure := failure_of(turn):
                raise failure
            if turn.calls and turn.stop != "paused":
                self._run_calls(turn, span)

    def _next_turn(self) -> tuple[Turn, int]:
        session, client = self._session, self._client
        session.remaining()
        session.step()
        began = time.monotonic()
        try:
            done = client.complete(
                self._system, self._items, self._params, tools=self._tools, salt=session.cache_salt
            )
        except Unmeasured as error:
            lost = time.monotonic() - began
            session.extend_deadline(lost)
            session.record(
                "model", client.model, seconds=lost, input=self._unrecorded, error=str(error)
            )
            raise as_agent_fault(error) from None
        # A replay is charged the time that the model once took.
        session.extend_deadline(time.monotonic() - began - done.seconds)
        self._items += done.turn.items
        return done.turn, self._record(done)

    def _record(self, done: Completion) -> int:
        turn = done.turn
        calls = [
            {"name": self._tool_name(call.name), "arguments": call.args} for call in turn.calls
        ]
        output: Any = {"content": turn.text, "tool_calls": calls} if calls else turn.text
        details = {
            "reasoning": turn.reasoning,
            "stop": turn.stop if turn.stop != "done" else None,
            "cached": done.cached,
        }
        span = self._session.record(
            "model",
            self._client.model,
            seconds=done.seconds,
            input=self._unrecorded,
            output=output,
            usage=done.usage,
            details=self._setup | {key: value for key, value in details.items() if value},
        )
        self._unrecorded, self._setup = [], {}
        return span

    def _run_calls(self, turn: Turn, span: int) -> None:
        answered = []
        for call in turn.calls:
            name = self._tool_name(call.name)
            result = self._session.call(name, call.args, span)
            answered.append((call, result))
            self._unrecorded.append({"role": "tool", "name": name, "content": result_text(result)})
        self._items += self._client.wire.results(answered)

    def _tool_name(self, called: str) -> str:
        return self._names.get(called, called)


def _by_wire_name(tools: list[ToolSpec]) -> dict[str, ToolSpec]:
    """Return the tools by names that providers accept: up to 64 letters, digits, `_` and `-`."""
    taken = {tool.name for tool in tools}
    named: dict[str, ToolSpec] = {}
    for number, tool in enumerate(tools):
        name = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[:64]
        if name != tool.name and (name in taken or name in named):
            name = f"{name[:58]}_{number}"
        named[name] = tool
    return named
