"""Recognise the spans of model calls, tool calls, retrievals and agents, and convert them.

Besides OpenTelemetry's GenAI conventions, this reads the attributes of OpenInference, OpenLLMetry,
Google's ADK, Pydantic AI, Strands and Vercel's AI SDK. A tool span whose arguments were not
captured has the input `None`.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from gate.records.trace import Span, SpanKind, Usage
from gate.spans.arguments import read_arguments, records
from gate.spans.attributes import (
    OtelAttributes,
    answer_messages,
    model_input,
    model_output,
    read_list,
    sent_messages,
)
from gate.spans.messages import CallPart, ResultPart, parse_message
from gate.spans.otel import OtelSpan
from gate.spans.values import decode_json, first

_KIND_KEYS = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind")
_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "call_llm", "llm"), "model"),
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
    **dict.fromkeys(("retrieval", "retriever"), "retrieval"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow", "agent", "workflow"), "step"),
}
_MODEL_KEYS = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
_TOOL_KEYS = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_ARGS_KEYS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "tool_arguments", "ai.toolCall.args"),
    *("gcp.vertex.agent.tool_call_args", "traceloop.entity.input", "input.value"),
    "ai.toolCall.input",
)
_RESULT_KEYS = (
    *("gen_ai.tool.call.result", "gen_ai.output", "tool_response", "ai.toolCall.result"),
    *("gcp.vertex.agent.tool_response", "traceloop.entity.output", "output.value"),
    "ai.toolCall.output",
)
_ADK_KEYS = ("gcp.vertex.agent.tool_call_args", "gcp.vertex.agent.tool_response")
_PER_SPAN = 200  # characters that stand for remembering a span at all
_TOKEN_KEYS = {
    "input_tokens": ("input_tokens", "prompt_tokens", "prompt"),
    "output_tokens": ("output_tokens", "completion_tokens", "completion"),
    "cached_tokens": (
        *("cache_read.input_tokens", "cache_read_input_tokens", "prompt_details.cache_read"),
    ),
    "cache_write_tokens": ("cache_creation.input_tokens", "cache_creation_input_tokens"),
    "reasoning_tokens": ("reasoning.output_tokens", "completion_details.reasoning"),
}


class SpanConverter:
    """Converts OpenTelemetry spans to the gate's spans as they arrive, without duplicates.

    Libraries wrap one another, so one call is often two or three nested spans. The innermost is
    kept, unless it lacks the arguments. The returned spans have no id, and start in Unix time.
    """

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._descendants: defaultdict[str, list[Span]] = defaultdict(list)
        self._without_args: list[Span] = []
        self._requested_calls: list[dict[str, Any]] = []
        self.withheld = 0
        """About how many characters it has kept of spans that `add` did not return."""

    def add(self, spans: Iterable[OtelSpan]) -> list[Span]:
        """Convert new spans, and return them in the order in which they ended.

        A tool call without arguments is held back, because its parent span may still supply them.
        """
        fresh = {each.id: each for each in spans if each.id not in self._seen}
        self._seen.update(fresh)
        ordered = sorted(fresh.values(), key=lambda each: -_depth(each, fresh))
        pairs = [(raw, convert_span(raw)) for raw in ordered]
        for _, span in pairs:
            if span and _requests_calls(span):
                self._requested_calls += span.output["tool_calls"]
        taken = [
            self._deduplicate(raw, span and self._with_arguments(raw, span)) for raw, span in pairs
        ]
        for (raw, span), returned in zip(pairs, taken, strict=True):
            is_kept = span and not returned and (span.kind == "tool" or _requests_calls(span))
            self.withheld += _PER_SPAN + len(raw.id) + len(raw.parent)
            self.withheld += len(repr((span.name, span.output))) if span and is_kept else 0
        return sorted(filter(None, taken), key=lambda each: each.start + each.seconds)

    def rest(self) -> list[Span]:
        """Return the held-back tool calls, whose arguments no span has supplied."""
        rest, self._without_args = self._without_args, []
        return rest

    def _with_arguments(self, raw: OtelSpan, span: Span) -> Span:
        """Give a tool span the model's arguments, if its own are a poorer record of them."""
        if span.kind != "tool":
            return span
        asked = [each["arguments"] for each in self._requested_calls if each["name"] == span.name]
        if span.input is not None and span.input in asked:
            return span
        written = span.input or _written_arguments(raw.attributes)
        fitting = [args for args in asked if isinstance(args, dict) and records(written, args)]
        if not fitting:
            return span
        # An empty record fits every request, so it stays unknown if they differ.
        is_certain = all(args == fitting[0] for args in fitting)
        return span.model_copy(update={"input": fitting[0] if is_certain else None})

    def _deduplicate(self, raw: OtelSpan, span: Span | None) -> Span | None:
        """Return `span`, or None if it repeats a span nested inside it or is held back."""
        descendants = self._descendants.pop(raw.id, [])
        if span is None:
            self._descendants[raw.parent] += descendants
            return None
        duplicates = [each for each in descendants if _same_call(each, span)]
        if duplicates and _requests_calls(span) and not any(map(_requests_calls, duplicates)):
            # Only this span shows the calls. The inner one has the tokens.
            span = span.model_copy(update={"usage": None}) if duplicates[0].usage else span
        elif any(each.input is not None or each.kind != "tool" for each in duplicates):
            self._descendants[raw.parent] += duplicates
            return None
        self._without_args = [each for each in self._without_args if each not in duplicates]
        self._descendants[raw.parent].append(span)
        if span.kind == "tool" and span.input is None:
            self._without_args.append(span)
            return None
        return span


def traces_tools(raw: OtelSpan) -> bool:
    """Return whether a span comes from an agent framework, and so tool calls are traced too.

    A model client's instrumentation traces only model calls.
    """
    is_chain_step = any(
        str(raw.attributes.get(key)).lower() in ("chain", "task") for key in _KIND_KEYS
    )
    return is_chain_step or _kind(raw.attributes) in ("step", "tool")


def _depth(span: OtelSpan, by_id: dict[str, OtelSpan]) -> int:
    ancestors: set[str] = set()
    while span.parent in by_id and span.parent not in ancestors:
        ancestors.add(span.parent)
        span = by_id[span.parent]
    return len(ancestors)


def _requests_calls(span: Span) -> bool:
    return span.kind == "model" and isinstance(span.output, dict)


def _same_call(inner: Span, outer: Span) -> bool:
    if inner.kind != outer.kind or outer.kind == "step":
        return False
    if outer.kind != "tool":
        return True
    return inner.name == outer.name and (
        inner.input == outer.input or None in (inner.input, outer.input)
    )


def _kind(attributes: OtelAttributes) -> SpanKind | None:
    marks = [str(attributes[key]).lower() for key in _KIND_KEYS if key in attributes]
    tool = first(attributes, "gen_ai.tool.name", "ai.toolCall.name")
    if tool == "(merged tools)":  # ADK's summary of parallel calls, which have their own spans.
        return None
    if kind := next((_KINDS[mark] for mark in marks if mark in _KINDS), None):
        return kind
    if tool:
        return "tool"
    is_other = marks or attributes.get("llm.request.type") == "embedding"
    return "model" if first(attributes, *_MODEL_KEYS) and not is_other else None


def _written_arguments(attributes: OtelAttributes) -> Any:
    """Return a tool span's arguments as they were written, or None."""
    # When ADK is told not to capture content, it writes an empty object for both.
    if all(attributes.get(key) == "{}" for key in _ADK_KEYS):
        return None
    if (written := first(attributes, *_ARGS_KEYS)) is not None:
        return written
    for message in sent_messages(attributes):
        calls = [part for part in parse_message(message) if isinstance(part, CallPart)]
        return calls[0].arguments if calls else message["content"]
    return None


def _written_result(attributes: OtelAttributes) -> Any:
    """Return a tool span's result as it was written, or None."""
    if (written := first(attributes, *_RESULT_KEYS)) is not None:
        return written
    for message in answer_messages(attributes):
        results = [part for part in parse_message(message) if isinstance(part, ResultPart)]
        return results[0].value if results else message["content"]
    return None


def convert_span(raw: OtelSpan) -> Span | None:
    """Return one span as the gate's, without an id, or None if it is no step of an agent."""
    attributes = raw.attributes
    kind = _kind(attributes)
    fields: dict[str, Any]
    if kind == "model":
        fields = {"input": model_input(attributes), "output": model_output(attributes)}
        fields |= {"name": first(attributes, *_MODEL_KEYS), "usage": _usage(attributes)}
    elif kind == "tool":
        fields = {
            "name": first(attributes, *_TOOL_KEYS),
            "input": read_arguments(_written_arguments(attributes)),
            "output": decode_json(_written_result(attributes)),
        }
        if description := first(attributes, "gen_ai.tool.description", "tool.description"):
            fields["details"] = {"description": description}
    elif kind == "retrieval":
        query = first(attributes, "gen_ai.retrieval.query.text", "input.value")
        fields = {"input": query, "output": _documents(attributes)}
    elif kind == "step":
        fields = {"name": first(attributes, "gen_ai.agent.name", "traceloop.entity.name")}
    else:
        return None
    fields["name"] = str(fields.get("name") or raw.name.removeprefix("execute_tool "))
    seconds = raw.end - raw.start
    return Span(id=0, kind=kind, start=raw.start, seconds=seconds, error=raw.error, **fields)


def _documents(attributes: OtelAttributes) -> list[dict[str, str]]:
    return [
        {
            "id": str(first(each, "id", "document.id") or ""),
            "text": str(first(each, "content", "text", "document.content") or ""),
        }
        for each in read_list(attributes, "gen_ai.retrieval.documents", "retrieval.documents")
    ]


def _usage(attributes: OtelAttributes) -> Usage | None:
    numbers = {
        key.removeprefix("gen_ai.usage.").removeprefix("llm.token_count."): value
        for key, value in attributes.items()
        if type(value) in (int, float) and 0 <= value < math.inf
    }
    found = {field: first(numbers, *keys) for field, keys in _TOKEN_KEYS.items()}
    counts = {field: int(count) for field, count in found.items() if count is not None}
    parts = [numbers[key] for key in ("input_cost", "output_cost") if key in numbers]
    cost = sum(parts) if parts else first(numbers, "cost", "operation.cost", "llm.cost.total")
    return Usage.model_validate(counts | {"cost": cost}) if counts else None
