"""Read Langfuse exports: a downloaded trace or session, API responses, or rows of a table."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from gate.importers.chats import RecordedCall, read_chat, read_tools, unwrap_result
from gate.importers.episodes import Episode, from_steps
from gate.spans.values import as_dict, dicts_in, first, unpack_json

LangfuseRow = dict[str, Any]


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
            yield own, {"input": head.get("input")}
            yield from _rows(row.get("observations") or head.get("observations"), own)
        else:
            for key in ("data", "traces", "trace", "session"):
                yield from _rows(row.get(key), trace)


def _episode(trace: str, head: LangfuseRow, rows: list[LangfuseRow]) -> Episode:
    rows = sorted(rows, key=lambda row: str(first(row, "startTime", "start_time")))
    generations = [row for row in rows if _kind(row) == "GENERATION"]
    # When two libraries trace the same call, one generation is nested in the other.
    wrappers = {_parent(row) for row in generations if row.get("output")} - {""}
    inner = [row for row in generations if str(row.get("id")) not in wrappers]
    steps = [
        (
            read_chat(unpack_json(row.get("input"))),
            read_chat(unpack_json(row.get("output")), "assistant"),
        )
        for row in inner
    ]
    # Before Langfuse had a type for tools, they were spans named after the tool.
    named = [call.name for _, answer in steps for call in answer.calls]
    runs = [row for row in rows if _kind(row) == "TOOL"] or [
        row for row in rows if _kind(row) == "SPAN" and row.get("name") in named
    ]
    nested = {(_parent(row), _name(row)) for row in runs}
    ran = [_call(row) for row in runs if (str(row.get("id")), _name(row)) not in nested]
    roots = [row for row in rows if not _parent(row) and _kind(row) not in ("TOOL", "GENERATION")]
    openings = [read_chat(unpack_json(row.get("input"))) for row in (head, *roots)]
    episode = from_steps(trace, next((c for c in openings if c.said), openings[0]), steps, ran)
    for row in generations:
        episode.tools |= _offered_tools(row)
    return episode


def _kind(row: LangfuseRow) -> str:
    return str(row["type"]).upper()


def _parent(row: LangfuseRow) -> str:
    return str(first(row, "parentObservationId", "parent_observation_id") or "")


def _name(row: LangfuseRow) -> str:
    attributes = as_dict(as_dict(unpack_json(row.get("metadata"))).get("attributes"))
    name = first(attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name")
    return str(name or row.get("name") or "unnamed").removeprefix("execute_tool ")


def _call(row: LangfuseRow) -> RecordedCall:
    args = unpack_json(row.get("input"))
    if as_dict(args).keys() == {"args", "kwargs"}:
        args = None if args["args"] else args["kwargs"]
    result, failed = unwrap_result(row.get("output"))
    if row.get("level") == "ERROR":
        result, failed = first(row, "statusMessage", "status_message") or result, True
    return RecordedCall(_name(row), args if isinstance(args, dict) else None, None, result, failed)


def _offered_tools(row: LangfuseRow) -> dict[str, dict[str, Any]]:
    sent, answer = unpack_json(row.get("input")), as_dict(unpack_json(row.get("output")))
    as_messages = [each.get("content") for each in dicts_in(sent) if each.get("role") == "tool"]
    tools = read_tools([each for each in as_messages if "function" in as_dict(each)])
    for holder in (as_dict(sent), as_dict(as_dict(sent).get("config")), answer):
        tools |= read_tools(holder.get("tools"))
    return tools
