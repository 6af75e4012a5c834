"""Values and messages among a span's attributes, in the ways that instrumentations write them."""

import contextlib
import json
from typing import Any

Attributes = dict[str, Any]


def first(attributes: Attributes, *keys: str) -> Any:
    """The value of the first of `keys` that has one."""
    return next((attributes[key] for key in keys if attributes.get(key) is not None), None)


def decoded(value: Any) -> Any:
    """Attributes cannot nest, so a structure is usually written as JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def listed(attributes: Attributes, *keys: str) -> list[Attributes]:
    """A list of mappings, written under one key or spread over `key.0.field`, `key.1.field`..."""
    for key in keys:
        if isinstance(whole := decoded(attributes.get(key)), list):
            return [each for each in whole if isinstance(each, dict)]
        items: dict[int, Attributes] = {}
        for name, value in attributes.items():
            index, _, field = name.removeprefix(f"{key}.").partition(".")
            if name.startswith(f"{key}.") and index.isdecimal():
                items.setdefault(int(index), {})[field] = value
        if items:
            return [items[index] for index in sorted(items)]
    return []


def asked(attributes: Attributes) -> list[dict[str, Any]]:
    """What a model was sent: messages with a `role`, a `content` and any `tool_calls`."""
    keys = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "ai.prompt.messages")
    messages = [_message(each) for each in listed(attributes, *keys)]
    system = _text(decoded(attributes.get("gen_ai.system_instructions")))
    return [{"role": "system", "content": system}, *messages] if system else messages


def answered(attributes: Attributes) -> str | dict[str, Any]:
    """What a model gave back: its text, or `content` and `tool_calls`."""
    keys = ("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages")
    calls = listed(attributes, "ai.response.toolCalls")
    calls += [each for each in listed(attributes, "gen_ai.output") if "tool.name" in each]
    text = attributes.get("ai.response.text") or (
        None if calls else attributes.get("gen_ai.output")
    )
    choices = listed(attributes, *keys) or [{"content": text, "tool_calls": calls}]
    message = _message(choices[0])
    del message["role"]
    return message if "tool_calls" in message else str(message["content"])


def _message(raw: Attributes) -> dict[str, Any]:
    raw = {key.removeprefix("message."): value for key, value in raw.items()}
    content = first(raw, "parts", "content") or listed(raw, "contents")
    parts = [each for each in content if isinstance(each, dict)] if type(content) is list else []
    calls = [each for each in parts if each.get("type") in ("tool_call", "tool-call", "tool_use")]
    calls += listed(raw, "tool_calls")
    is_result = any(each.get("type") in ("tool_call_response", "tool_result") for each in parts)
    role = "tool" if is_result else str(raw.get("role", "user"))
    message = {"role": role, "content": _text(content)}
    return message | {"tool_calls": [_call(each) for each in calls]} if calls else message


def _call(raw: Attributes) -> dict[str, Any]:
    fields = raw["function"] if isinstance(raw.get("function"), dict) else raw
    fields = {key.rpartition(".")[2]: value for key, value in fields.items()}
    args = decoded(first(fields, "arguments", "args", "input"))
    return {"name": str(first(fields, "name", "toolName")), "arguments": args}


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict) and content.get("type") not in ("reasoning", "thinking"):
        found = first(content, "text", "content", "message_content.text", "response", "result")
        return found if isinstance(found, str) else json.dumps(found) if found else ""
    return content if isinstance(content, str) else ""
