"""Langfuse's exports: a trace's or a session's download, the API's answers, and rows of a table."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from gate.importers.chats import Call, read_chat, read_tools, result_of
from gate.importers.episodes import Episode, from_steps
from gate.spans.values import first, mapping, mappings, unpacked

Row = dict[str, Any]


def read_langfuse(documents: list[Any]) -> list[Episode]:
    """Every trace in them. There is none if they are not Langfuse's."""
    traces: dict[str, Row] = {}
    observations: defaultdict[str, dict[str, Row]] = defaultdict(dict)
    for trace, row in _rows(documents, ""):
        if "type" in row:
            observations[trace][str(row.get("id", len(observations[trace])))] = row
        else:
            traces[trace] = row
    return [
        _episode(trace, traces.get(trace, {}), list(observations[trace].values()))
        for trace in traces | observations
    ]


def _rows(value: Any, trace: str) -> Iterator[tuple[str, Row]]:
    """Traces and observations, each with the id of its trace."""
    for row in mappings(value):
        if "type" in row and first(row, "startTime", "start_time"):
            if owner := first(row, "traceId", "trace_id") or trace:
                yield str(owner), row
        elif "observations" in row or {"id", "timestamp", "input"} <= row.keys():
            head = mapping(row.get("trace")) or row
            own = str(head.get("id") or "trace")
            yield own, {"input": head.get("input")}
            yield from _rows(row.get("observations") or head.get("observations"), own)
        else:
            for key in ("data", "traces", "trace", "session"):
                yield from _rows(row.get(key), trace)


def _episode(trace: str, head: Row, rows: list[Row]) -> Episode:
    rows = sorted(rows, key=lambda row: str(first(row, "startTime", "start_time")))
    generations = [row for row in rows if _kind(row) == "GENERATION"]
    # One call that two libraries traced is a generation inside another.
    wrappers = {_parent(row) for row in generations if row.get("output")} - {""}
    inner = [row for row in generations if str(row.get("id")) not in wrappers]
    steps = [
        (read_chat(unpacked(row.get("input"))), read_chat(unpacked(row.get("output")), "assistant"))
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
    openings = [read_chat(unpacked(row.get("input"))) for row in (head, *roots)]
    episode = from_steps(trace, next((c for c in openings if c.said), openings[0]), steps, ran)
    for row in generations:
        episode.tools |= _offered(row)
    return episode


def _kind(row: Row) -> str:
    return str(row["type"]).upper()


def _parent(row: Row) -> str:
    return str(first(row, "parentObservationId", "parent_observation_id") or "")


def _name(row: Row) -> str:
    attributes = mapping(mapping(unpacked(row.get("metadata"))).get("attributes"))
    name = first(attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name")
    return str(name or row.get("name") or "unnamed").removeprefix("execute_tool ")


def _call(row: Row) -> Call:
    args = unpacked(row.get("input"))
    if mapping(args).keys() == {"args", "kwargs"}:
        args = None if args["args"] else args["kwargs"]
    result, failed = result_of(row.get("output"))
    if row.get("level") == "ERROR":
        result, failed = first(row, "statusMessage", "status_message") or result, True
    return Call(_name(row), args if isinstance(args, dict) else None, None, result, failed)


def _offered(row: Row) -> dict[str, dict[str, Any]]:
    sent, answer = unpacked(row.get("input")), mapping(unpacked(row.get("output")))
    as_messages = [each.get("content") for each in mappings(sent) if each.get("role") == "tool"]
    tools = read_tools([each for each in as_messages if "function" in mapping(each)])
    for holder in (mapping(sent), mapping(mapping(sent).get("config")), answer):
        tools |= read_tools(holder.get("tools"))
    return tools
