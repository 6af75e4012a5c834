"""Parse one chat message, as OpenAI, Anthropic, Gemini, OpenTelemetry or a framework writes it.

Live tracing and the importers both use this parser. Names, arguments and results are returned as
they were written, and the caller decides how to decode them.
"""

import json
from dataclasses import dataclass
from typing import Any

from gate.spans.values import as_dict, as_list, as_text, decode_json, dicts_in, first

_CALL_TYPES = ("tool_use", "tool_call", "tool-call", "function_call", "custom_tool_call")
_RESULT_TYPES = (
    *("tool_result", "tool-result", "tool-return", "tool_call_response"),
    *("function_call_output", "custom_tool_call_output"),
)
# Gemini's and Bedrock's parts have no type. They hold a call or a result under a key of its own.
_CALL_KEYS = ("function_call", "functionCall", "toolUse")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult")
_TEXT_TYPES = ("text", "input_text", "output_text", "refusal", "user-prompt")
_MEDIA_TYPES = (
    *("image", "image_url", "input_image", "input_audio", "blob", "uri"),
    *("file", "input_file", "document", "inline_data", "inlineData", "file_data", "fileData"),
)
# Reasoning and instructions are not part of the conversation.
HIDDEN_TYPES = ("reasoning", "thinking", "redacted_thinking", "reasoningContent", "system-prompt")
CALL_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId")
NAME_KEYS = ("name", "toolName", "tool_name")
ARGUMENT_KEYS = ("arguments", "args", "input")


@dataclass(frozen=True, slots=True)
class CallPart:
    """A model's request to call a tool. A field that the message lacks is None."""

    id: Any
    name: Any
    arguments: Any


@dataclass(frozen=True, slots=True)
class ResultPart:
    """A tool's result. `call_id` and `name` identify the call, if the message has them."""

    call_id: Any
    name: Any
    value: Any
    failed: bool


@dataclass(frozen=True, slots=True)
class MediaPart:
    """An image, a recording or a file. Its content is not kept."""


@dataclass(frozen=True, slots=True)
class UnknownPart:
    """A part of a kind that this parser does not know. `kind` is its type, or else its keys."""

    kind: str


MessagePart = str | CallPart | ResultPart | MediaPart | UnknownPart


def parse_message(message: dict[str, Any]) -> list[MessagePart]:
    """Split a message into its text, tool calls, tool results and media, without reasoning."""
    content = [message] if is_tool_item(message) else first(message, "content", "parts")
    items = _serialised_parts(content) or as_list(content or message.get("refusal"))
    parts = [part for each in items if (part := _parse_part(each))]
    if message.get("role") == "tool" and not any(
        isinstance(part, ResultPart | CallPart) for part in parts
    ):
        # Langfuse's LangChain handler lists each tool's definition as a tool message.
        return [] if "function" in as_dict(content) else [_parse_result(message, content)]
    listed = _listed_calls(message) or _listed_calls(as_dict(message.get("additional_kwargs")))
    # LangChain repeats in `tool_calls` the calls that Anthropic gave as parts of the content.
    inline = [part for part in parts if isinstance(part, CallPart)]
    ids = [call.id for call in inline if call.id]
    return parts + [call for call in listed if call.id not in ids and call not in inline]


def is_tool_item(item: dict[str, Any]) -> bool:
    """Return whether `item` is a call or a result on its own, as in OpenAI's Responses API."""
    return _is_call(item) or _type(item) in _RESULT_TYPES


def is_error(result: dict[str, Any]) -> bool:
    """Return whether a tool result is marked as an error."""
    return bool(first(result, "is_error", "isError")) or result.get("status") == "error"


def all_text(content: Any) -> str:
    """Return a message's content as one string, with tool results but without reasoning."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(all_text, content)))
    if isinstance(content, dict) and content.get("type") not in ("reasoning", "thinking"):
        found = first(content, "text", "content", "message_content.text", "response", "result")
        return found if isinstance(found, str) else json.dumps(found) if found else ""
    return content if isinstance(content, str) else ""


def _type(part: dict[str, Any]) -> Any:
    return first(part, "type", "part_kind")


def _is_call(part: dict[str, Any]) -> bool:
    return (
        _type(part) in _CALL_TYPES
        or {"name", "arguments"} <= as_dict(part.get("function")).keys()
        or ({"toolCallId", "toolName"} <= part.keys() and _type(part) is None)
    )


def _serialised_parts(content: Any) -> list[dict[str, Any]]:
    """Return the parts that a tracer wrote as JSON text, or none if the content is other text."""
    items = decode_json(content) if isinstance(content, str) else None
    parts = dicts_in(items) if isinstance(items, list) else []
    has_step = any(is_tool_item(p) or first(p, *_CALL_KEYS, *_RESULT_KEYS) for p in parts)
    has_text = any(p.keys() == {"text"} or ("text" in p and _type(p) in _TEXT_TYPES) for p in parts)
    return parts if has_step or has_text else []


def _parse_part(raw: Any) -> MessagePart | None:
    if not isinstance(raw, dict):
        return None if raw is None else as_text(raw)
    kind = _type(raw)
    if call := raw if _is_call(raw) else as_dict(first(raw, *_CALL_KEYS)):
        return _parse_call(call)
    if result := raw if kind in _RESULT_TYPES else as_dict(first(raw, *_RESULT_KEYS)):
        return _parse_result(result, first(result, "content", "output", "response", "result"))
    if kind in _MEDIA_TYPES or first(raw, *_MEDIA_TYPES):
        return MediaPart()
    if kind in HIDDEN_TYPES or raw.get("thought") is True or "reasoningContent" in raw:
        return None
    text = first(raw, "text", "content", "refusal")
    if kind in _TEXT_TYPES or (kind is None and text is not None):
        return as_text(text or "")
    keys = [key for key, value in raw.items() if value is not None]
    return UnknownPart(str(kind or ", ".join(keys))) if keys else None


def _listed_calls(message: dict[str, Any]) -> list[CallPart]:
    calls = first(message, "tool_calls", "toolCalls") or message.get("function_call")
    return [_parse_call(each) for each in dicts_in(decode_json(calls))]


def _parse_call(raw: dict[str, Any]) -> CallPart:
    fields = as_dict(first(raw, "function", "custom")) or raw
    call_id = first(raw, *CALL_ID_KEYS, "id")
    return CallPart(call_id, first(fields, *NAME_KEYS), first(fields, *ARGUMENT_KEYS))


def _parse_result(raw: dict[str, Any], value: Any) -> ResultPart:
    return ResultPart(first(raw, *CALL_ID_KEYS, "id"), first(raw, *NAME_KEYS), value, is_error(raw))
