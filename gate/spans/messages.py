"""Parse one chat message, as OpenAI, Anthropic, Gemini, OpenTelemetry or a framework writes it.

Live tracing and the importers both use this parser. Names, arguments and results are returned as
they were written, and the caller decides how to decode them.
"""

import json
from dataclasses import dataclass
from typing import Any

from gate.spans.values import as_dict, as_list, as_text, dicts_in, first

_CALL_TYPES = ("tool_use", "tool_call", "tool-call", "function_call")
_RESULT_TYPES = ("tool_result", "tool-result", "tool_call_response", "function_call_output")
_TEXT_TYPES = (None, "text", "input_text", "output_text")
_MEDIA_TYPES = (
    *("image", "image_url", "input_image", "input_audio"),
    *("file", "input_file", "document"),
)
_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "id")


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


MessagePart = str | CallPart | ResultPart | MediaPart


@dataclass(frozen=True, slots=True)
class ParsedMessage:
    parts: list[MessagePart]
    """The content, in order, without reasoning and parts of unknown types."""
    tool_calls: list[CallPart]
    """The calls that are listed beside the content, as in OpenAI's Chat Completions."""


def parse_message(message: dict[str, Any]) -> ParsedMessage:
    """Split a message into its text, tool calls, tool results and media."""
    content = [message] if is_tool_item(message) else first(message, "content", "parts")
    parts = [part for each in as_list(content) if (part := _parse_part(each))]
    if message.get("role") == "tool" and not any(isinstance(p, ResultPart) for p in parts):
        # Langfuse's LangChain handler lists each tool's definition as a tool message.
        is_definition = "function" in as_dict(content)
        return ParsedMessage([] if is_definition else [_parse_result(message, content)], [])
    calls = _listed_calls(message) or _listed_calls(as_dict(message.get("additional_kwargs")))
    return ParsedMessage(parts, calls)


def is_tool_item(item: dict[str, Any]) -> bool:
    """Return whether `item` is a call or a result on its own, as in OpenAI's Responses API."""
    return item.get("type") in (*_CALL_TYPES, *_RESULT_TYPES)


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


def _parse_part(raw: Any) -> MessagePart | None:
    if isinstance(raw, str):
        return raw
    part = as_dict(raw)
    kind = part.get("type")
    # Gemini's parts have no type. They hold a call or a result under a key of its own.
    gemini_call = as_dict(first(part, "function_call", "functionCall"))
    gemini_result = as_dict(first(part, "function_response", "functionResponse"))
    if call := part if kind in _CALL_TYPES else gemini_call:
        return _parse_call(call)
    if result := part if kind in _RESULT_TYPES else gemini_result:
        return _parse_result(result, first(result, "content", "output", "response", "result"))
    if kind in _MEDIA_TYPES or first(part, "inline_data", "inlineData", "file_data"):
        return MediaPart()
    if kind in _TEXT_TYPES and not part.get("thought"):
        return as_text(first(part, "text", "content") or "")
    return None


def _listed_calls(message: dict[str, Any]) -> list[CallPart]:
    calls = first(message, "tool_calls", "toolCalls") or message.get("function_call")
    return [_parse_call(each) for each in dicts_in(calls)]


def _parse_call(raw: dict[str, Any]) -> CallPart:
    fields = as_dict(raw.get("function")) or raw
    arguments = first(fields, "arguments", "args", "input")
    return CallPart(first(raw, *_ID_KEYS), first(fields, "name", "toolName"), arguments)


def _parse_result(raw: dict[str, Any], value: Any) -> ResultPart:
    return ResultPart(first(raw, *_ID_KEYS), first(raw, "name", "toolName"), value, is_error(raw))
