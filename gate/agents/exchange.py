"""One trial of an agent that is a program of its own, however its messages travel."""

import json
import os
from typing import Any

from gate.agents.account import Account
from gate.agents.reports import PARTS, read_report
from gate.errors import AgentFailure, AgentUnavailable, Unmeasured
from gate.records.config import Config
from gate.records.protocols import Session, ToolResult
from gate.spans.otel import OtelSpan

PROTOCOL_VERSION = 1


class Outage(Unmeasured):
    """The agent itself said that its provider failed, and so is in good order."""


class Exchange:
    """Builds each turn's message, and carries what the agent sends into the session."""

    def __init__(self, config: Config, session: Session) -> None:
        self.session = session
        self.id = os.urandom(16).hex()
        """Random, so that it says nothing of the case."""
        self.tools: list[dict[str, Any]] = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in session.tools
        ]
        self.message: str | None = session.input
        """What the agent has to answer; None once the conversation is over."""
        self.account = Account(config, session)
        self._history = [{"role": each.role, "content": each.content} for each in session.history]
        self._report_failure: AgentFailure | None = None

    def turn(self, addresses: dict[str, str] | None) -> dict[str, Any]:
        """All that is needed to answer, so that an agent need remember nothing between turns."""
        return {
            "type": "turn",
            "version": PROTOCOL_VERSION,
            "trial": self.id,
            "seed": self.session.seed,
            "message": self.message,
            "history": self._history,
            "tools": self.tools,
            "traceparent": f"00-{self.id}-{self.account.parent}-01",
            **({"server": addresses} if addresses else {}),
        }

    def call(self, name: str, args: Any) -> ToolResult:
        self.account.served(name)
        return self.session.call(name, args)

    def report(self, parts: Any) -> None:
        """Validate and record a report. A malformed one raises `AgentFailure`.

        The tool server's threads cannot end the trial, so `end_turn` raises the failure again.
        """
        try:
            self.account.add_report(read_report(parts))
        except AgentFailure as failure:
            self._report_failure = self._report_failure or failure
            raise

    def add_spans(self, spans: list[OtelSpan]) -> None:
        self.account.add_spans(spans)

    def log(self, text: str) -> None:
        self.session.log(text)

    def take_reports(self, body: dict[str, Any]) -> dict[str, Any]:
        """Record what a reply reports, and give the rest of it."""
        if isinstance(inner := body.get("reply"), dict):
            body = {key: value for key, value in body.items() if key != "reply"} | inner
        if parts := {name: body[name] for name in PARTS if name in body}:
            self.report(parts)
        return {key: value for key, value in body.items() if key not in PARTS}

    def end_turn(self, body: dict[str, Any]) -> None:
        """Pass on a reply whose reports have been taken, and move to the user's next message."""
        if self._report_failure:
            raise self._report_failure
        self.account.end_turn()
        fields = {key: value for key, value in body.items() if key != "reply"}
        text = body.get("reply")
        if body.get("error") and not text:
            raise raised(body)
        if all(value is None for value in body.values()):
            raise AgentFailure("crashed", "it ended its turn with no reply")
        if text in (None, "") and fields:
            # Words under any other key are still said, and must-nots have to see them.
            text = fields
        if not isinstance(text, str):
            text = json.dumps(text, ensure_ascii=False)
        said = [{"role": "user", "content": self.message or ""}]
        self._history = [*self._history, *said, {"role": "assistant", "content": text}]
        self.message = self.session.reply(text, fields or None)


def raised(body: dict[str, Any]) -> Exception:
    """What an agent's `error` message makes of the trial."""
    text = str(body.get("error") or "no reason given")[:1000]
    if body.get("cause") == "key":
        advice = "an agent gets only the variables that `env` lists in its config"
        return AgentUnavailable(f"the agent's provider needs a working key: {text} ({advice})")
    if body.get("cause") == "provider":
        return Outage(f"the agent's provider failed: {text}")
    return AgentFailure("crashed", text)
