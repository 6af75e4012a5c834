"""Read a file of traces, in any supported format, as episodes."""

from collections import defaultdict
from typing import Any

from pydantic import ValidationError

from gate.errors import InputError, Location, Problem
from gate.importers.chats import RecordedCall, read_chat, read_tools, unwrap_result
from gate.importers.episodes import Episode, from_chat, from_steps
from gate.importers.langfuse import read_langfuse
from gate.records.trace import Span
from gate.records.trial import Trial
from gate.spans.attributes import read_list
from gate.spans.genai import read_traces
from gate.spans.otel import OtelSpan, read_otel
from gate.spans.values import as_dict, as_list, as_text, dicts_in, first, unpack_json
from gate.store.versioned import require_version
from gate.syntax.documents import parse_all
from gate.syntax.tables import read_tables
from gate.syntax.text import decode
from gate.syntax.trees import digest

_OTEL_KEYS = {"resourceSpans", "batches", "scopeSpans", "spans", "spanId"}
_FORMATS_HELP = "give OTLP JSON, a Langfuse export, OpenAI or Anthropic messages, or a traces.jsonl"


def read_episodes(data: bytes, file: str) -> list[Episode]:
    """Return an episode for each trace in a file. Raises `InputError` if there is none."""
    items = _items(data, file)
    rows = dicts_in(items)
    try:
        if any("case" in row and "trace" in row for row in rows):
            episodes = _from_trials(rows, file)
        elif any(map(_is_otel, rows)):
            episodes = _from_otel(rows)
        else:
            episodes = read_langfuse(rows) or _from_logs(items)
    except ValidationError as error:
        detail = error.errors()[0]
        message = f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}"
        raise InputError(Problem("bad-trace", message, _FORMATS_HELP, Location(file))) from None
    except (ValueError, OverflowError) as error:
        raise InputError(Problem("bad-trace", str(error), _FORMATS_HELP, Location(file))) from None
    if not episodes:
        message = "this file holds no agent trace"
        raise InputError(Problem("bad-trace", message, _FORMATS_HELP, Location(file)))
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
    return as_list(documents[0].data) if len(documents) == 1 else [each.data for each in documents]


def _is_otel(row: dict[str, Any]) -> bool:
    keys = row.keys() | as_dict(row.get("trace")).keys()
    return bool(keys & _OTEL_KEYS) or "span_id" in as_dict(row.get("context"))


def _from_logs(items: list[Any]) -> list[Episode]:
    """Read message logs. The items are the messages of one conversation, or one log each."""
    is_one_chat = any(
        "role" in row or "role" in as_dict(row.get("message")) for row in dicts_in(items)
    )
    is_one_chat = is_one_chat or all(as_dict(each).get("type") for each in items)
    episodes = []
    for log in [dicts_in(items)] if is_one_chat else items:
        chat = read_chat(log if isinstance(log, dict | list) else None)
        if chat.said or chat.calls:
            episode = from_chat(digest(log), chat)
            request = as_dict(first(as_dict(log), "request", "body") or log)
            episode.tools = read_tools(first(request, "tools", "functions"))
            episodes.append(episode)
    return list({episode.id: episode for episode in episodes}.values())


def _from_trials(rows: list[dict[str, Any]], file: str) -> list[Episode]:
    """Return an episode for each case: its first trial that did not pass, or else its first."""
    chosen: dict[str, Trial] = {}
    for row in rows:
        require_version(row, Trial.model_fields["version"].default, file)
        trial = Trial.model_validate(row)
        kept = chosen.get(trial.case)
        if kept is None or (kept.outcome == "pass" and trial.outcome != "pass"):
            chosen[trial.case] = trial
    episodes = []
    for case, trial in chosen.items():
        # A held-out case must never be written to scenarios/, even if the run revealed it.
        spans = [] if case.startswith("held-") else trial.trace.spans
        messages = [as_text(span.output) for span in spans if span.kind == "user"]
        replies = [as_text(span.output) for span in spans if span.kind == "reply"]
        calls = [_call(span, span.output) for span in spans if span.kind == "tool"]
        episodes.append(Episode(case, [], messages, calls, "".join(replies[-1:])))
    return episodes


def _call(span: Span, result: Any, failed: bool = False) -> RecordedCall:
    args = span.input if isinstance(span.input, dict) else None
    return RecordedCall(
        span.name, args, None, span.error or result, failed or span.error is not None
    )


def _from_otel(rows: list[dict[str, Any]]) -> list[Episode]:
    raws: defaultdict[str, list[OtelSpan]] = defaultdict(list)
    for raw in sorted(read_otel(rows), key=lambda each: each.start):
        raws[raw.trace].append(raw)
    return [_from_spans(trace, spans, raws[trace]) for trace, spans in read_traces(rows).items()]


def _from_spans(trace: str, spans: list[Span], raws: list[OtelSpan]) -> Episode:
    steps = [
        (read_chat(span.input), read_chat(span.output, "assistant"))
        for span in spans
        if span.kind == "model"
    ]
    runs = [span for span in spans if span.kind == "tool"]
    if runs:
        # Stored messages have no call ids, so the tool spans are the more reliable record.
        for asked, _ in steps:
            asked.calls.clear()
    opening = read_chat(None)
    if not any(asked.said for asked, _ in steps):
        keys = ("gen_ai.input.messages", "gcp.vertex.agent.llm_request", "input.value")
        chats = (read_chat(unpack_json(first(raw.attributes, *keys))) for raw in raws)
        opening = next((chat for chat in chats if chat.said), opening)
    episode = from_steps(trace, opening, steps, [_call(s, *unwrap_result(s.output)) for s in runs])
    for span in runs:
        if description := span.details.get("description"):
            episode.tools[span.name] = {"description": str(description)}
    for raw in raws:
        keys = ("gen_ai.tool.definitions", "llm.request.functions", "llm.tools")
        offered = read_list(raw.attributes, *keys)
        episode.tools |= read_tools(
            [unpack_json(one.get("tool.json_schema", one)) for one in offered]
        )
    return episode
