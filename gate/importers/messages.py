"""Chat messages and tool definitions, as OpenAI, Anthropic, Gemini and frameworks write them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gate.importers.loose import as_text, mapping, mappings, several, unpacked
from gate.spans.attributes import first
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
_CALLS = ("tool_use", "tool_call", "tool-call", "function_call")
_RESULTS = ("tool_result", "tool-result", "tool_call_response", "function_call_output")
_TEXTS = (None, "text", "input_text", "output_text")
_IDS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "id")
_MEDIA = ("image", "image_url", "input_image", "input_audio", "file", "input_file", "document")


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
        if message.get("type") in (*_CALLS, *_RESULTS):
            _take_part(chat, message)
        elif speaker:
            _take_message(chat, message, speaker)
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
        value, failed = outer["content"], _says_failed(outer)
    if _is_text(value):
        value = "\n".join(as_text(block["text"]) for block in value)
    return unpacked(value), failed


def _is_text(blocks: Any) -> bool:
    return (
        isinstance(blocks, list)
        and bool(blocks)
        and all(mapping(each).get("type") == "text" and "text" in each for each in blocks)
    )


def _says_failed(raw: dict[str, Any]) -> bool:
    return bool(first(raw, "is_error", "isError")) or raw.get("status") == "error"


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
        if "role" in value or value.get("type") in (*_CALLS, *_RESULTS):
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


def _take_message(chat: Chat, message: dict[str, Any], role: str) -> None:
    content = first(message, "content", "parts")
    parts = mappings(content)
    if role == "tool" and not any(_result_in(part) for part in parts):
        # Langfuse's LangChain handler lists each tool's definition as a message.
        if "function" not in mapping(content):
            _answer(chat, message, content)
        return
    texts = [each if isinstance(each, str) else _take_part(chat, each) for each in several(content)]
    if text := "\n".join(filter(None, texts)):
        if role == "system":
            chat.system.append(text)
        elif role != "tool":
            chat.said.append((role, text))
    for holder in (message, mapping(message.get("additional_kwargs"))):
        calls = mappings(first(holder, "tool_calls", "toolCalls") or holder.get("function_call"))
        known = [call.id for call in chat.calls[len(chat.calls) - len(calls) :] if call.id]
        # LangChain repeats as `tool_calls` what Anthropic gave as parts of the content.
        repeated = known if any(part.get("type") in _CALLS for part in parts) else []
        chat.calls += [call for call in map(_call, calls) if call.id not in repeated]
        if calls:
            break


def _result_in(part: dict[str, Any]) -> dict[str, Any]:
    inner = mapping(first(part, "function_response", "functionResponse"))
    return part if part.get("type") in _RESULTS else inner


def _take_part(chat: Chat, raw: Any) -> str:
    """Note a call or a result, and give any text."""
    part = mapping(raw)
    kind = part.get("type")
    if call := part if kind in _CALLS else mapping(first(part, "function_call", "functionCall")):
        chat.calls.append(_call(call))
    elif result := _result_in(part):
        _answer(chat, result, first(result, "content", "output", "response", "result"))
    elif kind in _MEDIA or first(part, "inline_data", "inlineData", "file_data"):
        chat.has_media = True
    elif kind in _TEXTS and not part.get("thought"):
        return as_text(first(part, "text", "content") or "")
    return ""


def _call(raw: dict[str, Any]) -> Call:
    fields = mapping(raw.get("function")) or raw
    args = unpacked(first(fields, "arguments", "args", "input") or {})
    name = str(first(fields, "name", "toolName") or "unnamed")
    return Call(name, args if isinstance(args, dict) else None, first(raw, *_IDS))


def _answer(chat: Chat, raw: dict[str, Any], value: Any) -> None:
    """Give a result to the call with its id, or else to the first that can be meant."""
    call_id, name = first(raw, *_IDS), first(raw, "name", "toolName")
    waiting = [call for call in chat.calls if call.result is ABSENT]
    fitting = [call for call in waiting if call_id and call.id == call_id] or [
        call for call in waiting if not (call_id and call.id) and name in (None, call.name)
    ]
    if fitting:
        fitting[0].result, failed = result_of(value)
        fitting[0].failed = failed or _says_failed(raw)
