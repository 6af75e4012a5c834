"""Read lists and chat messages from a span's attributes.

Attributes cannot nest, so instrumentations write a structure as JSON text or as dotted keys.
"""

from typing import Any

from gate.spans.messages import CallPart, ResultPart, all_text, parse_message
from gate.spans.values import decode_json, dicts_in, first

OtelAttributes = dict[str, Any]


def read_list(attributes: OtelAttributes, *keys: str) -> list[OtelAttributes]:
    """Return the list of dicts under the first of `keys` that has one.

    It may be under the key itself, or spread over `key.0.field`, `key.1.field` and so on.
    """
    for key in keys:
        if isinstance(whole := decode_json(attributes.get(key)), list):
            return [each for each in whole if isinstance(each, dict)]
        items: dict[int, OtelAttributes] = {}
        for name, value in attributes.items():
            index, _, field = name.removeprefix(f"{key}.").partition(".")
            if name.startswith(f"{key}.") and index.isdecimal():
                items.setdefault(int(index), {})[field] = value
        if items:
            return [items[index] for index in sorted(items)]
    return []


def model_input(attributes: OtelAttributes) -> list[dict[str, Any]]:
    """Return the messages sent to a model, with `role`, `content` and any `tool_calls`."""
    keys = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "ai.prompt.messages")
    messages = [_stored_message(each) for each in read_list(attributes, *keys)]
    system = all_text(decode_json(attributes.get("gen_ai.system_instructions")))
    return [{"role": "system", "content": system}, *messages] if system else messages


def model_output(attributes: OtelAttributes) -> str | dict[str, Any]:
    """Return what a model answered: its text, or `content` and `tool_calls` if it made calls."""
    keys = ("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages")
    calls = read_list(attributes, "ai.response.toolCalls")
    calls += [each for each in read_list(attributes, "gen_ai.output") if "tool.name" in each]
    text = attributes.get("ai.response.text") or (
        None if calls else attributes.get("gen_ai.output")
    )
    choices = read_list(attributes, *keys) or [{"content": text, "tool_calls": calls}]
    message = _stored_message(choices[0])
    del message["role"]
    return message if "tool_calls" in message else str(message["content"])


def _stored_message(raw: OtelAttributes) -> dict[str, Any]:
    """Return a message as a trace stores it: `role`, `content` as text, and any `tool_calls`."""
    raw = {key.removeprefix("message."): value for key, value in raw.items()}
    content = first(raw, "parts", "content") or read_list(raw, "contents")
    message = parse_message(
        {
            # In a span, a part that holds a call or a result always states its type.
            "content": [part for part in dicts_in(content) if "type" in part],
            "tool_calls": [_without_prefixes(call) for call in read_list(raw, "tool_calls")],
        }
    )
    is_result = any(isinstance(part, ResultPart) for part in message.parts)
    role = "tool" if is_result else str(raw.get("role", "user"))
    calls = [
        {"name": str(part.name), "arguments": decode_json(part.arguments)}
        for part in (*message.parts, *message.tool_calls)
        if isinstance(part, CallPart)
    ]
    stored = {"role": role, "content": all_text(content)}
    return stored | {"tool_calls": calls} if calls else stored


def _without_prefixes(fields: OtelAttributes) -> OtelAttributes:
    """Shorten each dotted key, such as `tool_call.function.name`, to its last word."""
    return {key.rpartition(".")[2]: value for key, value in fields.items()}
