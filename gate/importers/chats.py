"""Read conversations and tool definitions from the logs of model APIs and frameworks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gate.spans.messages import (
    CallPart,
    MediaPart,
    ParsedMessage,
    ResultPart,
    is_error,
    is_tool_item,
    parse_message,
)
from gate.spans.values import as_dict, as_text, dicts_in, first, unpack_json
from gate.syntax.trees import ABSENT

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system"}
_ROLES |= {"function": "tool", **{role: role for role in ("user", "assistant", "system", "tool")}}
_MESSAGE_KEYS = (
    "request",
    "body",
    "messages",
    "input",
    "contents",
    "new_message",
    "choices",
    "candidates",
    "message",
    "output",
)


@dataclass(slots=True)
class RecordedCall:
    """A tool call found in a trace.

    `args` is None if the arguments were not recorded, and `result` is `ABSENT` if it was not.
    """

    name: str
    args: dict[str, Any] | None
    id: Any = None
    result: Any = ABSENT
    failed: bool = False


@dataclass(slots=True)
class Chat:
    """A conversation: its messages, its system prompts and its tool calls."""

    said: list[tuple[str, str]] = field(default_factory=list)
    """The role and text of each message from the user or the assistant."""
    system: list[str] = field(default_factory=list)
    calls: list[RecordedCall] = field(default_factory=list)
    has_media: bool = False


def read_chat(value: Any, role: str = "user") -> Chat:
    """Return the conversation in a request, a response or a list of messages.

    Text that names no role is given `role`.
    """
    chat = Chat()
    for message in _messages(value):
        named = first(message, "role", "type")
        speaker = _ROLES.get(str(named).lower(), "") if named else role
        if speaker or is_tool_item(message):
            _add_message(chat, parse_message(message | {"role": speaker}), speaker)
    return chat


def read_tools(value: Any) -> dict[str, dict[str, Any]]:
    """Return the `description` and `parameters` of each function in tool definitions, by name."""
    tools: dict[str, dict[str, Any]] = {}
    for each in dicts_in(unpack_json(value)):
        tools |= read_tools(first(each, "function_declarations", "functionDeclarations"))
        fields = as_dict(first(each, "function", "toolSpec")) or each
        if each.get("type") in (None, "function", "custom") and (name := fields.get("name")):
            schema = unpack_json(first(fields, "parameters", "input_schema", "inputSchema"))
            tool = {"description": str(fields.get("description") or "")}
            found = tool | {"parameters": _json_schema(as_dict(schema))}
            tools[str(name)] = {key: part for key, part in found.items() if part}
    return tools


def unwrap_result(value: Any) -> tuple[Any, bool]:
    """Return a tool's result, without any MCP or LangChain wrapper, and whether the call failed."""
    value, failed = unpack_json(value), False
    outer = as_dict(value)
    is_mcp = outer.keys() <= {"content", "isError", "is_error"} and _is_text_blocks(
        outer.get("content")
    )
    if is_mcp or {"content", "tool_call_id"} <= outer.keys():
        value, failed = outer["content"], is_error(outer)
    if _is_text_blocks(value):
        value = "\n".join(as_text(block["text"]) for block in value)
    return unpack_json(value), failed


def _is_text_blocks(blocks: Any) -> bool:
    return (
        isinstance(blocks, list)
        and bool(blocks)
        and all(as_dict(each).get("type") == "text" and "text" in each for each in blocks)
    )


def _json_schema(schema: Any) -> Any:
    """Return the schema with its types in lower case. Gemini writes them in capitals."""
    if not isinstance(schema, dict):
        return schema
    return {
        key: part.lower() if key == "type" and isinstance(part, str) else _json_schema(part)
        for key, part in schema.items()
    }


def _messages(value: Any) -> Iterator[dict[str, Any]]:
    """Yield the messages in `value`, however deeply a request or a response wraps them."""
    if isinstance(value, str):
        yield {"content": value}
    elif isinstance(value, list):
        for each in value:
            yield from _messages(each)
    elif isinstance(value, dict):
        if "role" in value or is_tool_item(value):
            yield value
        elif "lc" in value and isinstance(value.get("id"), list) and value["id"]:
            kind = str(value["id"][-1]).removesuffix("Chunk").removesuffix("Message")
            yield as_dict(value.get("kwargs")) | {"role": kind}
        elif key := _messages_key(value):
            yield from _messages(value[key])
            answer = first(value, *(each for each in ("response", "output") if each != key))
            is_text = isinstance(answer, str)
            yield from _messages({"role": "assistant", "content": answer} if is_text else answer)
        elif "role" in as_dict(value.get("content")):
            yield value["content"]
        elif "content" in value or "parts" in value:
            yield value
        elif "type" in value and isinstance(value.get("data"), dict):
            yield value["data"] | {"role": value["type"]}
        else:
            yield from _messages(first(value, "prompt", "query", "question", "user_input", "text"))


def _messages_key(value: dict[str, Any]) -> str | None:
    """Return the key that holds the messages: a well-known one, or any with a list of messages."""
    lists = (key for key, one in value.items() if isinstance(one, list) and one)
    found = (key for key in lists if "role" in as_dict(value[key][0]))
    return next((key for key in _MESSAGE_KEYS if value.get(key)), None) or next(found, None)


def _add_message(chat: Chat, message: ParsedMessage, role: str) -> None:
    if text := "\n".join(part for part in message.parts if isinstance(part, str)):
        if role == "system":
            chat.system.append(text)
        elif role != "tool":
            chat.said.append((role, text))
    for part in message.parts:
        if isinstance(part, CallPart):
            chat.calls.append(_call(part))
        elif isinstance(part, ResultPart):
            _add_result(chat, part)
        elif isinstance(part, MediaPart):
            chat.has_media = True
    # LangChain repeats in `tool_calls` the calls that Anthropic gave as parts of the content.
    added = [part.id for part in message.parts if isinstance(part, CallPart) and part.id]
    chat.calls += [_call(call) for call in message.tool_calls if call.id not in added]


def _call(part: CallPart) -> RecordedCall:
    args = unpack_json(part.arguments or {})
    return RecordedCall(
        str(part.name or "unnamed"), args if isinstance(args, dict) else None, part.id
    )


def _add_result(chat: Chat, result: ResultPart) -> None:
    """Attach a result to the call with its id, or else to the first unanswered call that fits."""
    call_id = result.call_id
    waiting = [call for call in chat.calls if call.result is ABSENT]
    fitting = [call for call in waiting if call_id and call.id == call_id] or [
        call for call in waiting if not (call_id and call.id) and result.name in (None, call.name)
    ]
    if fitting:
        fitting[0].result, failed = unwrap_result(result.value)
        fitting[0].failed = failed or result.failed
