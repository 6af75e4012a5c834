"""Converting spans to OpenTelemetry's GenAI conventions.

https://opentelemetry.io/docs/specs/semconv/gen-ai/gen-ai-spans/
"""

import json
from typing import Any

from gate.records.trace import Span, Trace, Usage

ExportedAttributes = dict[str, Any]

_SETTINGS = ("temperature", "top_p", "top_k", "max_tokens", "seed")


def as_text(data: Any) -> str | None:
    return data if data is None or isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def conversation(trace: Trace) -> ExportedAttributes:
    """Return the root span's attributes: what the user said, and what the agent answered."""

    def said(kind: str, role: str) -> str | None:
        spoken = [span.output for span in trace.spans if span.kind == kind]
        return as_text([_message(role, content) for content in spoken] or None)

    return {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.input.messages": said("user", "user"),
        "gen_ai.output.messages": said("reply", "assistant"),
    }


def name_and_attributes(span: Span) -> tuple[str, ExportedAttributes]:
    """Return the span's name and attributes, which are `gate.*` if no convention covers it."""
    if span.kind == "tool":
        return f"execute_tool {span.name}", {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": span.name,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.arguments": as_text(span.input),
            "gen_ai.tool.call.result": as_text(span.output),
        }
    if span.kind == "retrieval":
        return f"retrieval {span.name}", {
            "gen_ai.operation.name": "retrieval",
            "gen_ai.data_source.id": span.name,
            "gen_ai.retrieval.query.text": as_text(span.input),
            "gen_ai.retrieval.documents": as_text(span.output),
        }
    if span.kind == "model":
        return f"chat {span.name}", _chat(span) | (_usage(span.usage) if span.usage else {})
    return span.name, {
        "gate.span.kind": span.kind,
        "gate.input": as_text(span.input),
        "gate.output": as_text(span.output),
        "gate.fields": as_text(span.details.get("fields") or None),
    }


def _chat(span: Span) -> ExportedAttributes:
    params, system = span.details.get("params"), span.details.get("system")
    settings = params if isinstance(params, dict) else {}
    given = span.input if isinstance(span.input, list) else [span.input] * (span.input is not None)
    messages = [
        _message(str(one["role"]), one)
        if isinstance(one, dict) and "role" in one
        else _message("user", one)
        for one in given
    ]
    answer = None if span.output is None else [_message("assistant", span.output)]
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": span.name,
        **{f"gen_ai.request.{name}": settings.get(name) for name in _SETTINGS},
        "gen_ai.system_instructions": as_text([_text_part(system)]) if system else None,
        "gen_ai.input.messages": as_text(messages or None),
        "gen_ai.output.messages": as_text(answer),
    }


def _usage(used: Usage) -> ExportedAttributes:
    return {
        "gen_ai.usage.input_tokens": used.input_tokens,
        "gen_ai.usage.output_tokens": used.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": used.cached_tokens or None,
        "gen_ai.usage.cache_creation.input_tokens": used.cache_write_tokens or None,
        "gen_ai.usage.reasoning.output_tokens": used.reasoning_tokens or None,
        "gate.cost": used.cost,
    }


def _text_part(content: Any) -> dict[str, Any]:
    return {"type": "text", "content": as_text(content)}


def _message(role: str, said: Any) -> dict[str, Any]:
    content, calls = said, None
    if isinstance(said, dict) and said.keys() & {"content", "tool_calls"}:
        content, calls = said.get("content"), said.get("tool_calls")
    if role == "tool":
        return {"role": role, "parts": [{"type": "tool_call_response", "response": content}]}
    parts = [_text_part(content)] if content else []
    parts += [
        {"type": "tool_call", "name": call.get("name"), "arguments": call.get("arguments")}
        for call in (calls if isinstance(calls, list) else [])
        if isinstance(call, dict)
    ]
    if role != "assistant":
        return {"role": role, "parts": parts}
    return {"role": role, "parts": parts, "finish_reason": "tool_call" if calls else "stop"}
