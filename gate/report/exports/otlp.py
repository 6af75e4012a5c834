"""Trials as OTLP traces, in the protocol's JSON encoding.

https://opentelemetry.io/docs/specs/otlp/#json-protobuf-encoding
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from gate import __version__
from gate.records.result import CaseResult, Result, Run
from gate.records.trace import Span
from gate.records.trial import Trial
from gate.report.exports.genai import ExportedAttributes, conversation, name_and_attributes
from gate.syntax.trees import digest

_INTERNAL, _CLIENT = 1, 3
_ERROR = 2


@dataclass(frozen=True, slots=True)
class ExportedTrial:
    """A trial, with the id that it has in every export of its run."""

    trace_id: str
    trial: Trial
    case: CaseResult
    result: Result

    def span_id(self, span: int | None) -> str:
        """Return the OTLP id of a span, or of the root if `span` is None."""
        return digest([self.trace_id, span], 16)


ExtraAttributes = Callable[[ExportedTrial, Span | None], ExportedAttributes]
"""Returns the attributes that one receiver adds to a span, or to the root if given None."""


def trials_to_export(run: Run) -> list[ExportedTrial]:
    """Return the trials to export. Held-out trials that were revealed are never exported."""
    result = run.result
    cases = {case.id: case for case in result.cases}
    found = []
    for trial in run.trials:
        case = cases.get(trial.case)
        if case and not (case.set == "holdout" and trial.trace.spans):
            which = [trial.case, trial.side, trial.number, trial.earlier, trial.trace.started]
            found.append(ExportedTrial(digest([result.started, *which], 32), trial, case, result))
    return found


def spans(
    trials: Iterable[ExportedTrial], extras: ExtraAttributes = lambda *_: {}
) -> Iterator[bytes]:
    """Yield each span, encoded. Each trial becomes a root span with its trace below it."""
    for one in trials:
        known = {span.id for span in one.trial.trace.spans}
        yield encoded(_root(one, extras(one, None)))
        for span in one.trial.trace.spans:
            name, attributes = name_and_attributes(span)
            parent = one.span_id(span.parent if span.parent in known else None)
            common = _span(one, span, attributes | extras(one, span), span.error)
            kind = _CLIENT if span.kind == "model" else _INTERNAL
            yield encoded(common | {"name": name, "kind": kind, "parentSpanId": parent})


def request(result: Result, encoded_spans: list[bytes]) -> bytes:
    """Return an `ExportTraceServiceRequest`, as one line of JSON."""
    resource = {"service.name": "agent-gate", "vcs.ref.head.revision": result.commit}
    return b'{"resourceSpans":[{"resource":%b,"scopeSpans":[{"scope":%b,"spans":[%b]}]}]}\n' % (
        encoded({"attributes": _attributes(resource)}),
        encoded({"name": "agent-gate", "version": __version__}),
        b",".join(encoded_spans),
    )


def encoded(data: Any) -> bytes:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _root(one: ExportedTrial, extras: ExportedAttributes) -> dict[str, Any]:
    trial, case = one.trial, one.case
    attributes = conversation(trial.trace) | {
        "gate.case.id": case.id,
        "gate.case.set": case.set,
        "gate.case.type": case.type,
        "gate.case.tags": case.tags or None,
        "gate.trial.side": trial.side,
        "gate.trial.number": trial.number,
        "gate.trial.outcome": trial.outcome,
    }
    failure = None if trial.outcome == "pass" else trial.cause or trial.outcome
    evaluations = [
        {
            "gen_ai.evaluation.name": check.rule or check.kind,
            "gen_ai.evaluation.score.label": check.outcome,
            "gen_ai.evaluation.explanation": check.detail or None,
            "gate.check.role": check.role,
        }
        for check in trial.checks
        if not check.advisory
    ]
    root = _span(one, None, attributes | extras, failure)
    event = {"name": "gen_ai.evaluation.result", "timeUnixNano": root["endTimeUnixNano"]}
    events = [event | {"attributes": _attributes(found)} for found in evaluations]
    return root | {"name": f"invoke_agent {case.id}", "kind": _INTERNAL, "events": events}


def _span(
    one: ExportedTrial, span: Span | None, attributes: ExportedAttributes, error: str | None
) -> dict[str, Any]:
    trace = one.trial.trace
    start = max(0, trace.started + (span.start if span else 0))
    # A trial's own time leaves out waits, such as for a busy provider, but its span holds them.
    ends = [span.seconds] if span else [trace.seconds, *(s.start + s.seconds for s in trace.spans)]
    seconds = max(0, *ends)
    return {
        "traceId": one.trace_id,
        "spanId": one.span_id(span.id if span else None),
        "startTimeUnixNano": str(round(start * 1e9)),
        "endTimeUnixNano": str(round((start + seconds) * 1e9)),
        "attributes": _attributes(attributes),
        "status": {} if error is None else {"code": _ERROR, "message": error},
    }


def _attributes(attributes: ExportedAttributes) -> list[dict[str, Any]]:
    return [{"key": key, "value": _value(v)} for key, v in attributes.items() if v is not None]


def _value(value: Any) -> dict[str, Any]:
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int) and abs(value) < 2**53:
        return {"intValue": value}
    if isinstance(value, float) and math.isfinite(value):
        return {"doubleValue": value}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(_value, value))}}
    return {"stringValue": str(value)}
