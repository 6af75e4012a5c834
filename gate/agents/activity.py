"""Recording the work that an agent does by itself, and deciding whether all of it was seen."""

import threading
from collections import Counter
from typing import Any
from urllib.parse import urlsplit

from gate.agents.reports import AgentReport
from gate.errors import AgentFailure
from gate.records.config import Config
from gate.records.protocols import Session
from gate.records.trace import Span, Usage
from gate.spans.genai import SpanConverter, traces_tools
from gate.spans.otel import OtelSpan

_WITHHELD_LIMIT = 32_000_000


class ActivityRecorder:
    """Records one trial's reports and OpenTelemetry spans in its session. Safe across threads.

    A turn's calls to the agent's own tools count as seen if the agent reported `calls`, or if the
    turn's root span has arrived and the framework itself is instrumented. Neither is enough when
    a span shows that a call is missing.
    """

    def __init__(self, config: Config, session: Session) -> None:
        self._config, self._session = config, session
        self._changed = threading.Condition()
        self._reader = SpanConverter()
        self._world_calls: Counter[str] = Counter()
        self._turn = 1
        self._reset_turn()

    def _reset_turn(self) -> None:
        self._reported = self._has_root_span = self._instrumented = False
        self._unmatched: Counter[str] = Counter()
        """By tool, the calls that a model asked for minus the calls that were recorded."""

    @property
    def parent_span_id(self) -> str:
        """The span id under which an agent is asked to trace this turn."""
        return f"{self._turn:016x}"

    def note_world_call(self, tool: str) -> None:
        """Note a call to the world, so that it is not recorded again if a framework reports it."""
        with self._changed:
            self._world_calls[tool] += 1

    def add_report(self, report: AgentReport) -> None:
        spans = [
            _span("step", stop) if isinstance(stop, str) else _span("person", stop.person)
            for stop in report.route or []
        ]
        for used in report.usage or []:
            usage = Usage(**used.model_dump(exclude={"model"}))
            spans.append(_span("model", used.model or "model", usage=usage))
        if report.documents is not None:
            found = [{"id": str(each.id), "text": each.text} for each in report.documents]
            spans.append(_span("retrieval", "retrieval", output=found))
        for call in report.calls or []:
            # Typed languages write an empty string for "no error".
            error = call.error or None
            spans.append(_span("tool", call.name, input=call.args, output=call.result, error=error))
        with self._changed:
            self._reported |= report.calls is not None
            for span in spans:
                self._record(span)

    def add_spans(self, spans: list[OtelSpan]) -> None:
        with self._changed:
            self._require_room()
            for span in self._reader.add(spans):
                self._record(span)
            self._instrumented |= any(map(traces_tools, spans))
            self._has_root_span |= any(each.parent in ("", self.parent_span_id) for each in spans)
            self._changed.notify_all()

    def await_spans(self, seconds: float) -> bool:
        """Wait until the turn has a report of calls or a root span. Return whether it has one."""
        with self._changed:
            return self._changed.wait_for(lambda: self._reported or self._has_root_span, seconds)

    def end_turn(self) -> None:
        """Tell the session if all of this turn's calls to the agent's own tools were seen."""
        own = self._config.agent.own_tools
        with self._changed:
            self._require_room()
            # A call recorded without its arguments would pass every must-not that names one.
            missing = [
                span.name for span in self._reader.rest() if not self._match_world_call(span.name)
            ]
            missing += [name for name, count in self._unmatched.items() if count > 0]
            complete = self._reported or (self._has_root_span and self._instrumented)
            if complete and not any(name in own for name in missing):
                self._session.reported_calls()
            self._turn += 1
            self._reset_turn()

    def _require_room(self) -> None:
        if self._reader.withheld > _WITHHELD_LIMIT:
            limit = f"{_WITHHELD_LIMIT:,} characters in spans that are not part of the trace"
            raise AgentFailure("limit", f"went past the limit of {limit}")

    def _record(self, span: Span) -> None:
        if span.kind == "model" and isinstance(span.output, dict):
            self._unmatched.update(call["name"] for call in span.output["tool_calls"])
        if span.kind == "tool":
            self._unmatched[span.name] -= 1
            if self._match_world_call(span.name):
                return
        self._session.record(
            span.kind,
            span.name,
            seconds=span.seconds,
            input=span.input,
            output=span.output,
            error=span.error,
            usage=span.usage and self._with_cost(span.name, span.usage),
        )

    def _match_world_call(self, tool: str) -> bool:
        """Return whether a reported call is one that the world ran. Each matches only once."""
        if self._world_calls[tool] <= 0:
            return False
        self._world_calls[tool] -= 1
        return True

    def _with_cost(self, model: str, usage: Usage) -> Usage:
        from gate.providers.prices import ModelPricing

        tariff = ModelPricing(model, urlsplit(""), self._config.prices)
        return usage.model_copy(update={"cost": tariff.cost(usage.model_dump())})


def _span(kind: Any, name: str, **fields: Any) -> Span:
    return Span(id=0, kind=kind, name=name, **fields)
