"""A file of traces, in whichever format, as episodes."""

from collections import defaultdict
from typing import Any

from pydantic import ValidationError

from gate.errors import InputError, Location, Problem
from gate.importers.chats import Call, read_chat, read_tools, result_of
from gate.importers.episodes import Episode, from_chat, from_steps
from gate.importers.langfuse import read_langfuse
from gate.records.trace import Span
from gate.records.trial import Trial
from gate.spans.attributes import listed
from gate.spans.genai import read_traces
from gate.spans.otel import OtelSpan, read_otel
from gate.spans.values import as_text, first, mapping, mappings, several, unpacked
from gate.store.versioned import require_version
from gate.syntax.documents import parse_all
from gate.syntax.tables import read_tables
from gate.syntax.text import decode
from gate.syntax.trees import digest

_OTEL = {"resourceSpans", "batches", "scopeSpans", "spans", "spanId"}
_FORMATS = "give OTLP JSON, a Langfuse export, OpenAI or Anthropic messages, or a traces.jsonl"


def read_episodes(data: bytes, file: str) -> list[Episode]:
    """Every trace in a file, at least one. Raises `InputError`."""
    items = _items(data, file)
    rows = mappings(items)
    try:
        if any("case" in row and "trace" in row for row in rows):
            episodes = _trials(rows, file)
        elif any(map(_is_otel, rows)):
            episodes = _otel(rows)
        else:
            episodes = read_langfuse(rows) or _logs(items)
    except ValidationError as error:
        fault = error.errors()[0]
        message = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        raise InputError(Problem("bad-trace", message, _FORMATS, Location(file))) from None
    except (ValueError, OverflowError) as error:
        raise InputError(Problem("bad-trace", str(error), _FORMATS, Location(file))) from None
    if not episodes:
        message = "there is no trace of an agent here"
        raise InputError(Problem("bad-trace", message, _FORMATS, Location(file)))
    return episodes


def _items(data: bytes, file: str) -> list[Any]:
    if file.lower().endswith(".csv"):
        tables = read_tables(data, file)
        if problems := [problem for table in tables for problem in table.problems]:
            raise InputError(*problems)
        return [dict(zip(t.header.cells, r.cells, strict=True)) for t in tables for r in t.rows]
    documents = parse_all(decode(data, file), file)
    if errors := [p for each in documents for p in each.problems if p.severity == "error"]:
        raise InputError(*errors)
    return several(documents[0].data) if len(documents) == 1 else [each.data for each in documents]


def _is_otel(row: dict[str, Any]) -> bool:
    keys = row.keys() | mapping(row.get("trace")).keys()
    return bool(keys & _OTEL) or "span_id" in mapping(row.get("context"))


def _logs(items: list[Any]) -> list[Episode]:
    """One conversation with a message an item, or a conversation in each item."""
    is_one = any("role" in row or "role" in mapping(row.get("message")) for row in mappings(items))
    is_one = is_one or all(mapping(each).get("type") for each in items)
    episodes = []
    for log in [mappings(items)] if is_one else items:
        chat = read_chat(log if isinstance(log, dict | list) else None)
        if chat.said or chat.calls:
            episode = from_chat(digest(log), chat)
            request = mapping(first(mapping(log), "request", "body") or log)
            episode.tools = read_tools(first(request, "tools", "functions"))
            episodes.append(episode)
    return list({episode.id: episode for episode in episodes}.values())


def _trials(rows: list[dict[str, Any]], file: str) -> list[Episode]:
    """For each case, its first trial that did not pass, or else its first."""
    chosen: dict[str, Trial] = {}
    for row in rows:
        require_version(row, Trial.model_fields["version"].default, file)
        trial = Trial.model_validate(row)
        kept = chosen.get(trial.case)
        if kept is None or (kept.outcome == "pass" and trial.outcome != "pass"):
            chosen[trial.case] = trial
    episodes = []
    for case, trial in chosen.items():
        # Even from a run that revealed it, a held-out case must not land in scenarios/.
        spans = [] if case.startswith("held-") else trial.trace.spans
        messages = [as_text(span.output) for span in spans if span.kind == "user"]
        replies = [as_text(span.output) for span in spans if span.kind == "reply"]
        calls = [_call(span, span.output) for span in spans if span.kind == "tool"]
        episodes.append(Episode(case, [], messages, calls, "".join(replies[-1:])))
    return episodes


def _call(span: Span, result: Any, failed: bool = False) -> Call:
    args = span.input if isinstance(span.input, dict) else None
    return Call(span.name, args, None, span.error or result, failed or span.error is not None)


def _otel(rows: list[dict[str, Any]]) -> list[Episode]:
    raws: defaultdict[str, list[OtelSpan]] = defaultdict(list)
    for raw in sorted(read_otel(rows), key=lambda each: each.start):
        raws[raw.trace].append(raw)
    return [_traced(trace, spans, raws[trace]) for trace, spans in read_traces(rows).items()]


def _traced(trace: str, spans: list[Span], raws: list[OtelSpan]) -> Episode:
    steps = [
        (read_chat(span.input), read_chat(span.output, "assistant"))
        for span in spans
        if span.kind == "model"
    ]
    runs = [span for span in spans if span.kind == "tool"]
    if runs:
        # These messages have lost their ids, so a tool's own span is the surer record.
        for asked, _ in steps:
            asked.calls.clear()
    opening = read_chat(None)
    if not any(asked.said for asked, _ in steps):
        keys = ("gen_ai.input.messages", "gcp.vertex.agent.llm_request", "input.value")
        chats = (read_chat(unpacked(first(raw.attributes, *keys))) for raw in raws)
        opening = next((chat for chat in chats if chat.said), opening)
    episode = from_steps(trace, opening, steps, [_call(s, *result_of(s.output)) for s in runs])
    for span in runs:
        if description := span.details.get("description"):
            episode.tools[span.name] = {"description": str(description)}
    for raw in raws:
        keys = ("gen_ai.tool.definitions", "llm.request.functions", "llm.tools")
        offered = listed(raw.attributes, *keys)
        episode.tools |= read_tools([unpacked(one.get("tool.json_schema", one)) for one in offered])
    return episode
