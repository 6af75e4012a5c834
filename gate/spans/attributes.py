"""Read lists and chat messages from a span's attributes.

Attributes cannot nest, so instrumentations write a structure as JSON text or as dotted keys.
"""

from typing import Any

from gate.spans.messages import CallPart, ResultPart, all_text, parse_message
from gate.spans.values import decoded, first, mappings

Attributes = dict[str, Any]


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
    messages = [_stored_message(each) for each in listed(attributes, *keys)]
    system = all_text(decoded(attributes.get("gen_ai.system_instructions")))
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
    message = _stored_message(choices[0])
    del message["role"]
    return message if "tool_calls" in message else str(message["content"])


def _stored_message(raw: Attributes) -> dict[str, Any]:
    """Return a message as a trace stores it: `role`, `content` as text, and any `tool_calls`."""
    raw = {key.removeprefix("message."): value for key, value in raw.items()}
    content = first(raw, "parts", "content") or listed(raw, "contents")
    message = parse_message(
        {
            # In a span, a part that holds a call or a result always states its type.
            "content": [part for part in mappings(content) if "type" in part],
            "tool_calls": [_without_prefixes(call) for call in listed(raw, "tool_calls")],
        }
    )
    is_result = any(isinstance(part, ResultPart) for part in message.parts)
    role = "tool" if is_result else str(raw.get("role", "user"))
    calls = [
        {"name": str(part.name), "arguments": decoded(part.arguments)}
        for part in (*message.parts, *message.tool_calls)
        if isinstance(part, CallPart)
    ]
    stored = {"role": role, "content": all_text(content)}
    return stored | {"tool_calls": calls} if calls else stored


def _without_prefixes(fields: Attributes) -> Attributes:
    """Shorten each dotted key, such as `tool_call.function.name`, to its last word."""
    return {key.rpartition(".")[2]: value for key, value in fields.items()}
