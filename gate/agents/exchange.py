"""The messages of one trial with an external agent, whether sent over pipes or HTTP."""

import json
import os
from contextlib import AbstractContextManager
from typing import Any

from gate.agents.activity import ActivityRecorder
from gate.agents.reports import is_report_part, read_report
from gate.errors import AgentFailure, AgentUnavailable, ProviderOutage
from gate.providers.faults import reports_malformed_output
from gate.records.config import Config
from gate.records.protocols import Session, ToolResult
from gate.spans.otel import OtelSpan
from gate.syntax.wording import shortened

PROTOCOL_VERSION = 1


class KeyRefused(AgentUnavailable):
    """The agent reported that it has no working key for its model provider."""


class Exchange:
    """Builds each turn's message, and records what the agent sends in the session.

    It is also the `ServedTrial` that the tool server calls.
    """

    def __init__(self, config: Config, session: Session) -> None:
        self.session = session
        self.id = os.urandom(16).hex()
        """The trial's id. It is random, so that it tells the agent nothing about the case."""
        self.tools: list[dict[str, Any]] = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in session.tools
        ]
        self.message: str | None = session.input
        """What the agent has to answer; None once the conversation is over."""
        self.activity = ActivityRecorder(config, session)
        self._history = [{"role": each.role, "content": each.content} for each in session.history]
        self._report_failure: AgentFailure | None = None

    def turn_message(self, addresses: dict[str, str] | None) -> dict[str, Any]:
        """Return the next turn. It is complete, so an agent need keep no state between turns."""
        return {
            "type": "turn",
            "version": PROTOCOL_VERSION,
            "trial": self.id,
            "seed": self.session.seed,
            "message": self.message,
            "history": self._history,
            "tools": self.tools,
            "traceparent": f"00-{self.id}-{self.activity.parent_span_id}-01",
            **({"server": addresses} if addresses else {}),
            **({"workspace": str(self.session.workspace)} if self.session.workspace else {}),
        }

    def call(self, name: str, args: Any) -> ToolResult:
        self.activity.note_world_call(name)
        return self.session.call(name, args)

    def report(self, parts: Any) -> None:
        """Validate and record a report. A malformed one raises `AgentFailure`.

        The tool server's threads cannot end the trial, so `end_turn` raises the failure again.
        """
        try:
            self.activity.add_report(read_report(parts))
        except AgentFailure as failure:
            self._report_failure = self._report_failure or failure
            raise

    def add_spans(self, spans: list[OtelSpan]) -> None:
        self.activity.add_spans(spans)

    def paused(self) -> AbstractContextManager[None]:
        return self.session.paused()

    def log(self, text: str) -> None:
        self.session.log(text)

    def take_reports(self, body: dict[str, Any]) -> dict[str, Any]:
        """Record the report fields of a reply, and return its other fields."""
        if isinstance(inner := body.get("reply"), dict):
            body = {key: value for key, value in body.items() if key != "reply"} | inner
        if parts := {name: value for name, value in body.items() if is_report_part(name, value)}:
            self.report(parts)
        # A single word, as in `route: billing`, is a field that checks may read too.
        return {k: value for k, value in body.items() if k not in parts or isinstance(value, str)}

    def end_turn(self, body: dict[str, Any]) -> None:
        """Record a reply that `take_reports` returned, and move to the user's next message."""
        if self._report_failure:
            raise self._report_failure
        self.activity.end_turn()
        fields = {key: value for key, value in body.items() if key != "reply"}
        text = body.get("reply")
        if body.get("error") and not text:
            raise agent_error(body)
        if all(value is None for value in body.values()):
            raise AgentFailure("crashed", "the agent ended its turn with no reply")
        if text in (None, "") and fields:
            # Text under any other key counts as the reply, so that must-not checks see it.
            text = fields
        if not isinstance(text, str):
            text = json.dumps(text, ensure_ascii=False)
        said = [{"role": "user", "content": self.message or ""}]
        self._history = [*self._history, *said, {"role": "assistant", "content": text}]
        self.message = self.session.reply(text, fields or None)


def agent_error(body: dict[str, Any]) -> Exception:
    """Return the exception that ends the trial, given an agent's `error` message."""
    text = shortened(str(body.get("error") or "no reason given"), 1000)
    if body.get("cause") == "key":
        advice = "an agent gets only the variables that `env` lists in its config"
        return KeyRefused(f"the agent's provider needs a working key: {text} ({advice})")
    if body.get("cause") == "patch":
        return AgentUnavailable(text)
    if body.get("cause") == "provider" and not reports_malformed_output(text):
        return ProviderOutage(f"the agent's provider failed: {text}")
    return AgentFailure("crashed", text)
