"""Read a file of traces, in any supported format, as episodes."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from gate.errors import InputError, Location, Problem
from gate.importers.accounting import unused_calls
from gate.importers.chats import RecordedCall, offered_tools, read_chat, read_tools
from gate.importers.episodes import Episode, from_chat
from gate.importers.langfuse import langfuse_column, read_langfuse
from gate.importers.steps import TracedStep, from_steps
from gate.records.trace import Span
from gate.records.trial import Trial
from gate.spans.attributes import answer_messages, read_list, sent_messages
from gate.spans.genai import convert_span
from gate.spans.otel import OtelSpan, read_otel
from gate.spans.values import as_dict, as_list, as_text, dicts_in, first
from gate.store.versioned import require_version
from gate.syntax.documents import parse_all
from gate.syntax.tables import read_tables
from gate.syntax.text import decode_with_warnings
from gate.syntax.trees import digest

_OTEL_KEYS = {"resourceSpans", "batches", "scopeSpans", "spans", "spanId", "spanID"}
_INPUT_KEYS = ("input.value", "ai.prompt", "gen_ai.prompt", "langfuse.observation.input")
_OUTPUT_KEYS = ("output.value", "final_result", "langfuse.observation.output")
_OFFERED_KEYS = ("gen_ai.tool.definitions", "llm.request.functions", "llm.tools", "ai.prompt.tools")
_FORMATS_HELP = "give OTLP or Jaeger JSON, a Langfuse export, a log of messages, or a traces.jsonl"


def read_episodes(data: bytes, file: str, warnings: list[Problem] | None = None) -> list[Episode]:
    """Return an episode for each trace in a file. Raises `InputError` if there is none.

    What a reader should know of how the file was read is added to `warnings`.
    """
    items = _items(data, file, [] if warnings is None else warnings)
    rows = dicts_in(items)
    with _as_input_error(file):
        if any(map(_is_trial, rows)):
            episodes = _from_trials(_trials(rows, file))
        elif any(map(_is_otel, rows)):
            episodes = _from_otel(rows)
        else:
            episodes = read_langfuse(rows) or _from_logs(items)
    if not episodes:
        message = "this file holds no agent trace"
        raise InputError(Problem("bad-trace", message, _FORMATS_HELP, Location(file)))
    return episodes


def read_shown_trials(data: bytes, file: str, warnings: list[Problem]) -> list[Trial]:
    """Return the trials in a `traces.jsonl` that are not held out. Raises `InputError`."""
    rows = dicts_in(_items(data, file, warnings))
    if not any(map(_is_trial, rows)):
        advice = "give a run's traces.jsonl; for other traces, use `gate import trace`"
        raise InputError(Problem("bad-trace", "this file holds no trial", advice, Location(file)))
    with _as_input_error(file):
        return [trial for trial in _trials(rows, file) if not _is_held_out(trial)]


def own_tools(trial: Trial) -> dict[str, dict[str, Any]]:
    """Return the definitions of the agent's own tools that the proxy saw it offer, by name."""
    listed = (as_dict(span.details.get("own_tools")) for span in trial.trace.spans)
    return {name: as_dict(tool) for tools in listed for name, tool in tools.items()}


def recorded_call(span: Span) -> RecordedCall:
    args = span.input if isinstance(span.input, dict) else None
    return RecordedCall(span.name, args, None, span.error or span.output, span.error is not None)


@contextmanager
def _as_input_error(file: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        detail = error.errors()[0]
        message = f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}"
        raise InputError(Problem("bad-trace", message, _FORMATS_HELP, Location(file))) from None
    except (ValueError, OverflowError) as error:
        raise InputError(Problem("bad-trace", str(error), _FORMATS_HELP, Location(file))) from None


def _items(data: bytes, file: str, warnings: list[Problem]) -> list[Any]:
    if file.lower().endswith(".csv"):
        tables = read_tables(data, file, langfuse_column)
        if problems := [problem for table in tables for problem in table.problems]:
            raise InputError(*problems)
        warnings += [warning for table in tables for warning in table.warnings]
        return [
            {
                langfuse_column(heading) or heading: cell
                for heading, cell in zip(table.header.cells, row.cells, strict=True)
            }
            for table in tables
            for row in table.rows
        ]
    text, doubts = decode_with_warnings(data, file)
    warnings += doubts
    documents = parse_all(text, file)
    if errors := [p for each in documents for p in each.problems if p.severity == "error"]:
        raise InputError(*errors)
    return as_list(documents[0].data) if len(documents) == 1 else [each.data for each in documents]


def _is_otel(row: dict[str, Any]) -> bool:
    inner = [one for key in ("trace", "data", "result") for one in dicts_in(row.get(key))]
    keys = {key for each in (row, *inner) for key in each}
    return bool(keys & _OTEL_KEYS) or "span_id" in as_dict(row.get("context"))


def _from_logs(items: list[Any]) -> list[Episode]:
    """Read message logs. The items are the messages of one conversation, or one log each."""
    is_one_chat = any(
        "role" in row or "role" in as_dict(row.get("message")) for row in dicts_in(items)
    )
    is_one_chat = is_one_chat or all(as_dict(each).get("type") for each in items)
    episodes = []
    for number, log in enumerate([dicts_in(items)] if is_one_chat else items, 1):
        chat = read_chat(log if isinstance(log, dict | list) else None)
        if chat.said or chat.calls:
            episode = from_chat(digest(log), chat)
            episode.tools = offered_tools(first(as_dict(log), "request", "body") or log)
            episode.unread += unused_calls([log], episode.calls)
            episodes.append(episode)
        else:
            episodes.append(Episode(f"item {number}"))
    is_log = any(episode.messages or episode.calls or episode.reply for episode in episodes)
    return list({episode.id: episode for episode in episodes}.values()) if is_log else []


def _is_trial(row: dict[str, Any]) -> bool:
    return "case" in row and "trace" in row


def _is_held_out(trial: Trial) -> bool:
    """A held-out case must never be written to the gate's files, even if the run revealed it."""
    return trial.case.startswith("held-")


def _trials(rows: list[dict[str, Any]], file: str) -> Iterator[Trial]:
    for row in rows:
        require_version(row, Trial.model_fields["version"].default, file)
        yield Trial.model_validate(row)


def _from_trials(trials: Iterator[Trial]) -> list[Episode]:
    """Return an episode for each case: its first trial that did not pass, or else its first."""
    chosen: dict[str, Trial] = {}
    for trial in trials:
        kept = chosen.get(trial.case)
        if kept is None or (kept.outcome == "pass" and trial.outcome != "pass"):
            chosen[trial.case] = trial
    episodes = []
    for case, trial in chosen.items():
        spans = [] if _is_held_out(trial) else trial.trace.spans
        messages = [as_text(span.output) for span in spans if span.kind == "user"]
        replies = [as_text(s.output) for s in spans if s.kind == "reply" and s.name != "aside"]
        calls = [recorded_call(span) for span in spans if span.kind == "tool"]
        episodes.append(Episode(case, [], messages, calls, "".join(replies[-1:])))
    return episodes


def _from_otel(rows: list[dict[str, Any]]) -> list[Episode]:
    traces: defaultdict[str, dict[str, TracedStep]] = defaultdict(dict)
    for raw in sorted(read_otel(rows), key=lambda each: each.start):
        traces[raw.trace][raw.id] = _step(raw)
    return [from_steps(trace, list(steps.values())) for trace, steps in traces.items()]


def _step(raw: OtelSpan) -> TracedStep:
    attributes, span = raw.attributes, convert_span(raw)
    step = TracedStep(raw.id, raw.parent, "other", raw.name, error=raw.error)
    if span and span.kind == "tool":
        step.kind, step.name, step.input, step.output = "tool", span.name, span.input, span.output
        step.call_id = first(attributes, "gen_ai.tool.call.id", "ai.toolCall.id")
        if description := span.details.get("description"):
            step.tools[span.name] = {"description": str(description)}
        return step
    step.kind = "model" if span and span.kind == "model" else "other"
    step.input = sent_messages(attributes) or first(attributes, *_INPUT_KEYS)
    step.output = answer_messages(attributes) or first(attributes, *_OUTPUT_KEYS)
    step.attributes = attributes
    offered = read_list(attributes, *_OFFERED_KEYS)
    step.tools = read_tools([one.get("tool.json_schema", one) for one in offered])
    step.tools |= offered_tools(attributes.get("gcp.vertex.agent.llm_request"))
    return step
