"""Read conversations and tool definitions from the logs of model APIs and frameworks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gate.spans.arguments import read_arguments
from gate.spans.messages import (
    HIDDEN_TYPES,
    CallPart,
    MediaPart,
    ResultPart,
    UnknownPart,
    is_error,
    is_tool_item,
    parse_message,
)
from gate.spans.values import as_dict, as_list, as_text, dicts_in, first, unpack_json
from gate.syntax.trees import ABSENT

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system"}
_ROLES |= {"function": "tool", **{role: role for role in ("user", "assistant", "system", "tool")}}
_ROLES |= {"request": "user", "response": "assistant", "bot": "assistant", "chatbot": "assistant"}
_ANSWER_KEYS = {"role", "choices", "candidates", "generations", "parts", "tool_calls", "toolCalls"}
_MESSAGE_KEYS = (
    "request",
    "body",
    "messages",
    "input",
    "contents",
    "new_message",
    "choices",
    "candidates",
    "generations",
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
    turn: int = 0
    """How many messages the user had sent, in the conversation where the call was found."""


@dataclass(slots=True)
class Chat:
    """A conversation: its messages, its system prompts and its tool calls."""

    said: list[tuple[str, str]] = field(default_factory=list)
    """The role and text of each message from the user or the assistant."""
    system: list[str] = field(default_factory=list)
    calls: list[RecordedCall] = field(default_factory=list)
    results: list[RecordedCall] = field(default_factory=list)
    """The results whose calls are not in this conversation. Their names may be empty."""
    reply: str = ""
    """The assistant's last text, unless a call or a message from the user follows it."""
    has_media: bool = False
    unread: list[str] = field(default_factory=list)
    """A description of each message or part that was not understood."""


def read_chat(value: Any, role: str = "user") -> Chat:
    """Return the conversation in a request, a response or a list of messages.

    Text that names no role is given `role`.
    """
    chat = Chat()
    for message in _messages(value):
        named = first(message, "role", "type", "kind")
        speaker = role if named in (None, "message", "text") else _ROLES.get(str(named).lower(), "")
        if any(call.name == named and call.result is ABSENT for call in chat.calls):
            # Some tracers give a result the name of its tool as its role.
            speaker, message = "tool", message | {"name": named}
        if speaker or is_tool_item(message):
            _add_message(chat, message | {"role": speaker}, speaker)
        elif named not in HIDDEN_TYPES:
            chat.unread.append(f'a message of the role or type "{named}"')
    return chat


def read_answer(value: Any) -> Chat:
    """Return a model's answer. JSON that is not a message is a structured reply, kept whole."""
    data = unpack_json(value)
    if data in ("None", "null") or not data:
        return Chat()
    is_text = len(as_dict(data)) == 1 and isinstance(first(data, "text", "output", "message"), str)
    if is_text or isinstance(data, str) or _holds_message(data):
        return read_chat(data, "assistant")
    return read_chat(as_text(value), "assistant")


def _holds_message(value: Any) -> bool:
    if isinstance(value, dict):
        is_typed = value.get("type") in ("text", "ai", "message", "constructor")
        if is_typed or "content" in value or value.keys() & _ANSWER_KEYS or is_tool_item(value):
            return True
        value = list(value.values())
    return isinstance(value, list) and any(map(_holds_message, value))


def read_tools(value: Any) -> dict[str, dict[str, Any]]:
    """Return the `description` and `parameters` of each function in tool definitions, by name."""
    tools: dict[str, dict[str, Any]] = {}
    for each in dicts_in([unpack_json(one) for one in as_list(unpack_json(value))]):
        tools |= read_tools(first(each, "function_declarations", "functionDeclarations"))
        fields = as_dict(first(each, "function", "toolSpec")) or each
        if each.get("type") in (None, "function", "custom") and (name := fields.get("name")):
            keys = ("parameters", "input_schema", "inputSchema", "parameters_json_schema")
            schema = as_dict(unpack_json(first(fields, *keys)))
            schema = as_dict(unpack_json(schema.get("json", schema)))  # Bedrock's wrapper
            tool = {"description": str(fields.get("description") or "")}
            found = tool | {"parameters": _json_schema(schema)}
            tools[str(name)] = {key: part for key, part in found.items() if part}
    return tools


def offered_tools(request: Any) -> dict[str, dict[str, Any]]:
    """Return the tools that a request offers to a model, as `read_tools` does."""
    request = as_dict(unpack_json(request))
    tools: dict[str, dict[str, Any]] = {}
    for holder in (request, request.get("config"), request.get("toolConfig")):
        tools |= read_tools(first(as_dict(holder), "tools", "functions"))
    return tools


def unwrap_result(value: Any) -> tuple[Any, bool]:
    """Return a tool's result without the wrappers of frameworks, and whether the call failed."""
    value, failed = unpack_json(value), False
    while (inner := _wrapped(value)) is not ABSENT:
        outer = as_dict(value)
        failed = failed or is_error(outer) or outer.get("type") in ("error-text", "error-json")
        value = unpack_json(inner)
    return value, failed


def _wrapped(value: Any) -> Any:
    """Return what one wrapper holds, or `ABSENT` if `value` is not a wrapper."""
    if _is_text_blocks(value):
        return "\n".join(as_text(first(block, "text", "json") or "") for block in value)
    outer = as_dict(value)
    keys, kind = outer.keys(), outer.get("type")
    is_mcp = keys <= {"content", "isError", "is_error", "structuredContent", "meta", "_meta"}
    wrappers = {
        "content": (is_mcp and _is_text_blocks(outer.get("content"))) or "tool_call_id" in keys,
        "kwargs": "lc" in keys and kind == "constructor",  # LangChain
        "data": keys == {"type", "data"} and kind == "tool",  # LangChain
        "output": keys == {"output", "kwargs"},  # OpenLLMetry
        "response": keys == {"id", "name", "response"},  # Gemini
        "value": len(keys) == 2 and kind in ("text", "json", "error-text", "error-json"),  # Vercel
    }
    return next((outer[key] for key, fits in wrappers.items() if fits and key in outer), ABSENT)


def _is_text_blocks(blocks: Any) -> bool:
    return (
        isinstance(blocks, list)
        and bool(blocks)
        and all(
            (each.get("type") == "text" and "text" in each) or list(each) in (["text"], ["json"])
            for each in map(as_dict, blocks)
        )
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
            are_alternatives = key in ("choices", "candidates")
            yield from _messages(as_list(value[key])[0] if are_alternatives else value[key])
            answer = first(value, *(each for each in ("response", "output") if each != key))
            is_text = isinstance(answer, str)
            yield from _messages({"role": "assistant", "content": answer} if is_text else answer)
        elif "role" in as_dict(value.get("content")):
            yield value["content"]
        elif value.keys() & {"content", "parts", "tool_calls", "toolCalls"}:
            yield value
        elif "type" in value and isinstance(value.get("data"), dict):
            yield value["data"] | {"role": value["type"]}
        elif str(value.get("type")).endswith("_call"):
            yield value
        else:
            yield from _messages(first(value, "prompt", "query", "question", "user_input", "text"))


def _messages_key(value: dict[str, Any]) -> str | None:
    """Return the key that holds the messages: a well-known one, or any with a list of messages."""
    lists = (key for key, one in value.items() if isinstance(one, list) and one)
    found = (key for key in lists if "role" in as_dict(value[key][0]))
    return next((key for key in _MESSAGE_KEYS if value.get(key)), None) or next(found, None)


def _add_message(chat: Chat, message: dict[str, Any], role: str) -> None:
    parts = parse_message(message)
    if text := "\n".join(part for part in parts if isinstance(part, str)):
        if role == "system":
            chat.system.append(text)
        elif role != "tool":
            chat.said.append((role, text))
            chat.reply = text if role == "assistant" else ""
    for part in parts:
        if isinstance(part, CallPart):
            args = read_arguments(unpack_json(part.arguments or {}))
            turn = sum(speaker == "user" for speaker, _ in chat.said)
            chat.calls.append(RecordedCall(str(part.name or "unnamed"), args, part.id, turn=turn))
            chat.reply = ""
        elif isinstance(part, ResultPart):
            _add_result(chat, part)
        elif isinstance(part, MediaPart):
            chat.has_media = True
        elif isinstance(part, UnknownPart):
            chat.unread.append(f'a part of a message, of the kind "{part.kind}"')


def _add_result(chat: Chat, result: ResultPart) -> None:
    """Attach a result to the call with its id, or else to the first unanswered call that fits."""
    call_id = result.call_id
    waiting = [call for call in chat.calls if call.result is ABSENT]
    fitting = [call for call in waiting if call_id and call.id == call_id] or [
        call for call in waiting if not (call_id and call.id) and result.name in (None, call.name)
    ]
    call = fitting[0] if fitting else RecordedCall(str(result.name or ""), None, call_id)
    call.result, failed = unwrap_result(result.value)
    call.failed = failed or result.failed
    chat.results += [] if fitting else [call]
