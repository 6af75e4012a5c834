"""Recording the work that an agent does by itself, and knowing whether all of it was seen."""

import threading
from collections import Counter
from typing import Any
from urllib.parse import urlsplit

from gate.agents.reports import Report
from gate.records.config import Config
from gate.records.protocols import Session
from gate.records.trace import Span, Usage
from gate.spans.genai import Reader, traces_tools
from gate.spans.otel import OtelSpan


class Account:
    """One trial's reports and OpenTelemetry spans. Safe across threads.

    A turn's own calls count as seen if it reported `calls`, or if its root span has arrived and
    the framework itself is instrumented. Neither is enough when a span shows that one is missing.
    """

    def __init__(self, config: Config, session: Session) -> None:
        self._config, self._session = config, session
        self._changed = threading.Condition()
        self._reader = Reader()
        self._served: Counter[str] = Counter()
        self._turn = 1
        self._clear()

    def _clear(self) -> None:
        self._reported = self._rooted = self._instrumented = False
        self._unmatched: Counter[str] = Counter()
        """Calls that a model asked for, less those that we know the end of."""

    @property
    def parent(self) -> str:
        """The span id under which an agent is asked to trace this turn."""
        return f"{self._turn:016x}"

    def served(self, tool: str) -> None:
        """Note a call to the world, which frameworks will report along with their own."""
        with self._changed:
            self._served[tool] += 1

    def add_report(self, report: Report) -> None:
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
            # Typed languages write an empty text for "no error".
            error = call.error or None
            spans.append(_span("tool", call.name, input=call.args, output=call.result, error=error))
        with self._changed:
            self._reported |= report.calls is not None
            for span in spans:
                self._record(span)

    def add_spans(self, raws: list[OtelSpan]) -> None:
        with self._changed:
            for span in self._reader.add(raws):
                self._record(span)
            self._instrumented |= any(map(traces_tools, raws))
            self._rooted |= any(raw.parent in ("", self.parent) for raw in raws)
            self._changed.notify_all()

    def await_spans(self, seconds: float) -> bool:
        """Wait for an exporter's next batch, if the turn is not accounted for without it."""
        with self._changed:
            return self._changed.wait_for(lambda: self._reported or self._rooted, seconds)

    def end_turn(self) -> None:
        own = self._config.agent.own_tools
        with self._changed:
            # A call recorded without its arguments would pass every must-not that names one.
            missing = [span.name for span in self._reader.rest() if not self._was_served(span.name)]
            missing += [name for name, count in self._unmatched.items() if count > 0]
            complete = self._reported or (self._rooted and self._instrumented)
            if complete and not any(name in own for name in missing):
                self._session.reported_calls()
            self._turn += 1
            self._clear()

    def _record(self, span: Span) -> None:
        if span.kind == "model" and isinstance(span.output, dict):
            self._unmatched.update(call["name"] for call in span.output["tool_calls"])
        if span.kind == "tool":
            self._unmatched[span.name] -= 1
            if self._was_served(span.name):
                return
        self._session.record(
            span.kind,
            span.name,
            seconds=span.seconds,
            input=span.input,
            output=span.output,
            error=span.error,
            usage=span.usage and self._priced(span.name, span.usage),
        )

    def _was_served(self, tool: str) -> bool:
        if self._served[tool] <= 0:
            return False
        self._served[tool] -= 1
        return True

    def _priced(self, model: str, usage: Usage) -> Usage:
        from gate.providers.prices import Tariff

        tariff = Tariff(model, urlsplit(""), self._config.prices)
        return usage.model_copy(update={"cost": tariff.cost(usage.model_dump())})


def _span(kind: Any, name: str, **fields: Any) -> Span:
    return Span(id=0, kind=kind, name=name, **fields)
