"""Read Langfuse exports: a downloaded trace or session, API responses, or rows of a table."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from gate.importers.chats import offered_tools, read_tools
from gate.importers.episodes import Episode
from gate.importers.steps import TracedStep, from_steps
from gate.spans.values import as_dict, dicts_in, first, unpack_json

LangfuseRow = dict[str, Any]

_COLUMNS = (
    *("id", "traceId", "parentObservationId", "type", "name", "startTime", "timestamp"),
    *("input", "output", "metadata", "level", "statusMessage"),
)


def langfuse_column(heading: str) -> str:
    """Return the field that a table's heading names, in any case or spacing, if it names one."""
    letters = re.sub("[^a-z]", "", heading.lower())
    return next((name for name in _COLUMNS if name.lower() == letters), "")


def read_langfuse(documents: list[Any]) -> list[Episode]:
    """Return an episode for each trace, or an empty list if the documents are not from Langfuse."""
    traces: dict[str, LangfuseRow] = {}
    observations: defaultdict[str, dict[str, LangfuseRow]] = defaultdict(dict)
    for trace, row in _rows(documents, ""):
        if "type" in row:
            observations[trace][str(row.get("id", len(observations[trace])))] = row
        else:
            traces[trace] = row
    return [
        _episode(trace, traces.get(trace, {}), list(observations[trace].values()))
        for trace in traces | observations
    ]


def _rows(value: Any, trace: str) -> Iterator[tuple[str, LangfuseRow]]:
    """Yield every trace and observation, each with the id of its trace."""
    for row in dicts_in(value):
        if "type" in row and first(row, "startTime", "start_time"):
            if owner := first(row, "traceId", "trace_id") or trace:
                yield str(owner), row
        elif "observations" in row or {"id", "timestamp", "input"} <= row.keys():
            head = as_dict(row.get("trace")) or row
            own = str(head.get("id") or "trace")
            yield own, head
            yield from _rows(row.get("observations") or head.get("observations"), own)
        else:
            for key in ("data", "traces", "trace", "session"):
                yield from _rows(row.get(key), trace)


def _episode(trace: str, head: LangfuseRow, rows: list[LangfuseRow]) -> Episode:
    rows = sorted(rows, key=_start)
    whole = TracedStep("", "", "other", "the trace", head.get("input"), head.get("output"))
    return from_steps(trace, [whole, *(_step(row, at) for at, row in enumerate(rows))])


def _start(row: LangfuseRow) -> float:
    written = str(first(row, "startTime", "start_time"))
    if written.replace(".", "", 1).isdecimal():
        return float(written)
    try:
        start = datetime.fromisoformat(written.removesuffix(" UTC"))
    except ValueError:
        raise ValueError(f'the start time "{written}" is not in ISO 8601 form') from None
    return start.replace(tzinfo=start.tzinfo or UTC).timestamp()


def _step(row: LangfuseRow, number: int) -> TracedStep:
    metadata = as_dict(unpack_json(row.get("metadata")))
    attributes = as_dict(metadata.get("attributes"))
    tool = first(attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name")
    kind = str(row["type"]).upper()
    step = TracedStep(
        id=str(row.get("id") or number),
        parent=str(first(row, "parentObservationId", "parent_observation_id") or ""),
        kind="tool" if tool or kind == "TOOL" else "model" if kind == "GENERATION" else "other",
        name=str(tool or row.get("name") or "unnamed").removeprefix("execute_tool "),
        input=_cell(row.get("input")),
        output=_cell(row.get("output")),
        call_id=first(attributes, "gen_ai.tool.call.id", "ai.toolCall.id"),
    )
    if row.get("level") == "ERROR":
        step.error = first(row, "statusMessage", "status_message") or step.output or "failed"
    if step.kind == "model":
        sent = dicts_in(unpack_json(step.input))
        listed = [each.get("content") for each in sent if each.get("role") == "tool"]
        step.tools = read_tools([each for each in listed if "function" in as_dict(each)])
        for holder in (metadata, step.input, step.output):
            step.tools |= offered_tools(holder)
    return step


def _cell(value: Any) -> Any:
    """Return None for an empty cell of a table, and any other value unchanged."""
    return None if value == "" else value
