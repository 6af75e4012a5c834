"""One trial of an agent that is a program of its own, however its messages travel."""

import json
import os
from collections import Counter
from typing import Any

from gate.agents.reports import PARTS, Report, read_report
from gate.errors import AgentFailure, Hopeless, Unmeasured
from gate.records.config import Config
from gate.records.protocols import Session, ToolResult
from gate.records.trace import Usage

PROTOCOL_VERSION = 1


class Exchange:
    """Builds each turn's message, and carries what the agent sends into the session."""

    def __init__(self, config: Config, session: Session) -> None:
        self.session = session
        self.id = os.urandom(16).hex()
        """Random, so that it says nothing of the case."""
        self.tools = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in session.tools
        ]
        self.message: str | None = session.input
        """What the agent has to answer; None once the conversation is over."""
        self._config = config
        self._history = [{"role": each.role, "content": each.content} for each in session.history]
        self._served: Counter[str] = Counter()

    def turn(self) -> dict[str, Any]:
        """All that is needed to answer, so that an agent need remember nothing between turns."""
        return {
            "type": "turn",
            "version": PROTOCOL_VERSION,
            "trial": self.id,
            "seed": self.session.seed,
            "message": self.message,
            "history": self._history,
            "tools": self.tools,
        }

    def call(self, name: str, args: Any) -> ToolResult:
        self._served[name] += 1
        return self.session.call(name, args)

    def report(self, parts: dict[str, Any]) -> None:
        self._record(read_report(parts))

    def end_turn(self, body: dict[str, Any]) -> None:
        """Take the agent's reply, and move on to the user's next message."""
        if isinstance(inner := body.get("reply"), dict):
            body = {key: value for key, value in body.items() if key != "reply"} | inner
        if parts := {name: body[name] for name in PARTS if name in body}:
            self.report(parts)
        fields = {key: value for key, value in body.items() if key not in (*PARTS, "reply")}
        text = body.get("reply")
        if text is None and not fields:
            raise AgentFailure("crashed", "the agent ended its turn with no reply")
        if not isinstance(text, str):
            text = json.dumps(fields if text is None else text, ensure_ascii=False)
        said = [{"role": "user", "content": self.message or ""}]
        self._history = [*self._history, *said, {"role": "assistant", "content": text}]
        self.message = self.session.reply(text, fields or None)

    def _record(self, report: Report) -> None:
        record = self.session.record
        for stop in report.route or []:
            if isinstance(stop, str):
                record("step", stop)
            else:
                record("person", stop.person)
        usages = report.usage if isinstance(report.usage, list) else [report.usage]
        for used in filter(None, usages):
            record(
                "model", used.model or "model", usage=Usage(**used.model_dump(exclude={"model"}))
            )
        if report.documents is not None:
            found = [{"id": str(each.id), "text": each.text} for each in report.documents]
            record("retrieval", "retrieval", output=found)
        for call in report.calls or []:
            if not self._was_served(call.name):
                record("tool", call.name, input=call.args, output=call.result, error=call.error)
        if report.calls is not None:
            self.session.reported_calls()

    def _was_served(self, name: str) -> bool:
        """Frameworks report the world's calls along with their own. Those are recorded already."""
        if self._served[name] <= 0:
            return False
        self._served[name] -= 1
        return True


def shown(result: ToolResult) -> Any:
    """What the agent sees of a call."""
    return result.value if result.error is None else {"error": result.error}


def raised(body: dict[str, Any]) -> Exception:
    """What an agent's `error` message makes of the trial."""
    text = str(body.get("error") or "no reason given")[:1000]
    if body.get("cause") == "key":
        advice = "an agent gets only the variables that `env` lists in its config"
        return Hopeless(f"the agent's provider needs a working key: {text} ({advice})")
    if body.get("cause") == "provider":
        return Unmeasured(f"the agent's provider failed: {text}")
    return AgentFailure("crashed", text)
