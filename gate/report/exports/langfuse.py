"""What Langfuse needs beyond OTLP: its own attributes, and scores."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from gate.records.trace import Span
from gate.report.exports.genai import ExportedAttributes, as_text
from gate.report.exports.otlp import ExportedTrial, encoded
from gate.syntax.trees import digest

TRACES = "/api/public/otel/v1/traces"
SCORES = "/api/public/scores"
HEADERS = {"x-langfuse-ingestion-version": "4"}

_TYPES = {"model": "generation", "tool": "tool", "retrieval": "retriever"}
_NAME, _COMMENT = 150, 1000


def attributes(one: ExportedTrial, span: Span | None) -> ExportedAttributes:
    """Return Langfuse's attributes for a span, or for the root if `span` is None.

    Langfuse filters by observation, so each one repeats its trace's name, session and tags.
    """
    case, result = one.case, one.result
    shared = {
        "langfuse.trace.name": case.id,
        "langfuse.trace.tags": list(
            filter(None, [one.trial.side, case.set, case.type, *case.tags])
        ),
        "langfuse.release": result.commit,
        "session.id": f"gate {result.command} {result.started}",
    }
    if span is None:
        return shared | {"langfuse.observation.type": "agent"}
    shared["langfuse.observation.type"] = _TYPES.get(span.kind, "span")
    if span.kind == "model":
        cost = span.usage and span.usage.cost
        priced = None if cost is None else as_text({"total": cost})
        return shared | {"langfuse.observation.cost_details": priced}
    return shared | {
        "langfuse.observation.input": as_text(span.input),
        "langfuse.observation.output": as_text(span.output),
    }


def scores(trials: Iterable[ExportedTrial]) -> Iterator[bytes]:
    """Yield each trial's encoded scores: its outcome, whether it passed, and each check.

    A trial that ended in an error gets only the outcome, so that it lowers no average.
    """
    for one in trials:
        trial = one.trial
        found: list[tuple[str, Any, str]] = [("outcome", trial.outcome, trial.cause)]
        if trial.outcome != "error":
            found.append(("passed", int(trial.outcome == "pass"), trial.cause))
            found += [
                (f"{check.role}: {check.rule or check.kind}", int(check.met), check.detail)
                for check in trial.checks
                if check.met is not None
            ]
        for place, (name, value, comment) in enumerate(found):
            score = {
                # A score that is sent again with the same id and time replaces the first.
                "id": digest([one.trace_id, place], 32),
                "timestamp": datetime.fromtimestamp(trial.trace.started, UTC).isoformat(),
                "traceId": one.trace_id,
                "name": name[:_NAME],
                "value": value,
                "dataType": "CATEGORICAL" if isinstance(value, str) else "BOOLEAN",
            }
            yield encoded(score | ({"comment": comment[:_COMMENT]} if comment else {}))
