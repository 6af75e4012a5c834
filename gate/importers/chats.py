"""Chat messages and tool definitions, as OpenAI, Anthropic, Gemini and frameworks write them."""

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
from gate.spans.values import as_text, first, mapping, mappings, unpacked
from gate.syntax.trees import ABSENT

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system"}
_ROLES |= {"function": "tool", **{role: role for role in ("user", "assistant", "system", "tool")}}
_LISTS = (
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
class Call:
    """`args` is `None` where they were not recorded, and `result` is `ABSENT`."""

    name: str
    args: dict[str, Any] | None
    id: Any = None
    result: Any = ABSENT
    failed: bool = False


@dataclass(slots=True)
class Chat:
    said: list[tuple[str, str]] = field(default_factory=list)
    """The role and the text of what the user and the assistant said."""
    system: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    has_media: bool = False


def read_chat(value: Any, role: str = "user") -> Chat:
    """The conversation in a request, a response or a list of messages. Bare text is `role`'s."""
    chat = Chat()
    for message in _messages(value):
        named = first(message, "role", "type")
        speaker = _ROLES.get(str(named).lower(), "") if named else role
        if speaker or is_tool_item(message):
            _add_message(chat, parse_message(message | {"role": speaker}), speaker)
    return chat


def read_tools(value: Any) -> dict[str, dict[str, Any]]:
    """The `description` and `parameters` of each function among tool definitions, by name."""
    tools: dict[str, dict[str, Any]] = {}
    for each in mappings(unpacked(value)):
        tools |= read_tools(first(each, "function_declarations", "functionDeclarations"))
        fields = mapping(first(each, "function", "toolSpec")) or each
        if each.get("type") in (None, "function", "custom") and (name := fields.get("name")):
            schema = unpacked(first(fields, "parameters", "input_schema", "inputSchema"))
            tool = {"description": str(fields.get("description") or "")}
            found = tool | {"parameters": _json_schema(mapping(schema))}
            tools[str(name)] = {key: part for key, part in found.items() if part}
    return tools


def result_of(value: Any) -> tuple[Any, bool]:
    """What a tool gave, out of any MCP or LangChain envelope, and whether it failed."""
    value, failed = unpacked(value), False
    outer = mapping(value)
    is_mcp = outer.keys() <= {"content", "isError", "is_error"} and _is_text(outer.get("content"))
    if is_mcp or {"content", "tool_call_id"} <= outer.keys():
        value, failed = outer["content"], is_error(outer)
    if _is_text(value):
        value = "\n".join(as_text(block["text"]) for block in value)
    return unpacked(value), failed


def _is_text(blocks: Any) -> bool:
    return (
        isinstance(blocks, list)
        and bool(blocks)
        and all(mapping(each).get("type") == "text" and "text" in each for each in blocks)
    )


def _json_schema(schema: Any) -> Any:
    """Gemini spells types in capitals."""
    if not isinstance(schema, dict):
        return schema
    return {
        key: part.lower() if key == "type" and isinstance(part, str) else _json_schema(part)
        for key, part in schema.items()
    }


def _messages(value: Any) -> Iterator[dict[str, Any]]:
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
            yield mapping(value.get("kwargs")) | {"role": kind}
        elif key := _holder(value):
            yield from _messages(value[key])
            answer = first(value, *(each for each in ("response", "output") if each != key))
            is_text = isinstance(answer, str)
            yield from _messages({"role": "assistant", "content": answer} if is_text else answer)
        elif "role" in mapping(value.get("content")):
            yield value["content"]
        elif "content" in value or "parts" in value:
            yield value
        elif "type" in value and isinstance(value.get("data"), dict):
            yield value["data"] | {"role": value["type"]}
        else:
            yield from _messages(first(value, "prompt", "query", "question", "user_input", "text"))


def _holder(value: dict[str, Any]) -> str | None:
    """The key under which the messages are: a usual one, or any that holds a list of them."""
    lists = (key for key, one in value.items() if isinstance(one, list) and one)
    found = (key for key in lists if "role" in mapping(value[key][0]))
    return next((key for key in _LISTS if value.get(key)), None) or next(found, None)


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


def _call(part: CallPart) -> Call:
    args = unpacked(part.arguments or {})
    return Call(str(part.name or "unnamed"), args if isinstance(args, dict) else None, part.id)


def _add_result(chat: Chat, result: ResultPart) -> None:
    """Attach a result to the call with its id, or else to the first unanswered call that fits."""
    call_id = result.call_id
    waiting = [call for call in chat.calls if call.result is ABSENT]
    fitting = [call for call in waiting if call_id and call.id == call_id] or [
        call for call in waiting if not (call_id and call.id) and result.name in (None, call.name)
    ]
    if fitting:
        fitting[0].result, failed = result_of(result.value)
        fitting[0].failed = failed or result.failed
