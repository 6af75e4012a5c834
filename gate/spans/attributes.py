"""Read lists and chat messages from a span's attributes.

Attributes cannot nest, so instrumentations write a structure as JSON text or as dotted keys.
"""

from typing import Any

from gate.spans.messages import CallPart, ResultPart, all_text, parse_message
from gate.spans.values import as_dict, as_text, decode_json, dicts_in, first

OtelAttributes = dict[str, Any]


def read_list(attributes: OtelAttributes, *keys: str) -> list[OtelAttributes]:
    """Return the list of dicts under the first of `keys` that has one.

    It may be under the key itself, or spread over `key.0.field`, `key.1.field` and so on.
    """
    for key in keys:
        if isinstance(whole := decode_json(attributes.get(key)), list):
            return dicts_in([decode_json(each) for each in whole])
        items: dict[int, OtelAttributes] = {}
        for name, value in attributes.items():
            index, _, field = name.removeprefix(f"{key}.").partition(".")
            if name.startswith(f"{key}.") and index.isdecimal():
                items.setdefault(int(index), {})[field] = value
        if items:
            return [items[index] for index in sorted(items)]
    return []


def sent_messages(attributes: OtelAttributes) -> list[dict[str, Any]]:
    """Return the messages that a span sent to a model, in a form that `parse_message` reads."""
    keys = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "ai.prompt.messages")
    request = as_dict(decode_json(attributes.get("gcp.vertex.agent.llm_request")))
    return [*map(_nested, read_list(attributes, *keys) or dicts_in(request.get("contents")))]


def answer_messages(attributes: OtelAttributes) -> list[dict[str, Any]]:
    """Return the messages of a model's answer, in a form that `parse_message` reads."""
    keys = ("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages")
    response = as_dict(decode_json(attributes.get("gcp.vertex.agent.llm_response")))
    listed = read_list(attributes, *keys) or dicts_in(response.get("content"))
    if not listed:
        calls = read_list(attributes, "ai.response.toolCalls")
        calls += [each for each in read_list(attributes, "gen_ai.output") if "tool.name" in each]
        text = first(attributes, "ai.response.text", "ai.response.object", "gen_ai.completion")
        text = text or (None if calls else attributes.get("gen_ai.output"))
        listed = [{"content": text, "tool_calls": calls}] if text or calls else []
    listed = [each for each in listed if each.get("role") != "thinking"]
    # One answer may take several messages. Several that each finish are alternative answers.
    are_alternatives = sum(bool(each.get("finish_reason")) for each in listed) > 1
    chosen = listed[:1] if are_alternatives else listed
    return [_nested(each) | {"role": "assistant"} for each in chosen]


def model_input(attributes: OtelAttributes) -> list[dict[str, Any]]:
    """Return the messages sent to a model, with `role`, `content` and any `tool_calls`."""
    messages = [_stored_message(each) for each in sent_messages(attributes)]
    system = all_text(decode_json(attributes.get("gen_ai.system_instructions")))
    return [{"role": "system", "content": system}, *messages] if system else messages


def model_output(attributes: OtelAttributes) -> str | dict[str, Any]:
    """Return what a model answered: its text, or `content` and `tool_calls` if it made calls."""
    messages = [_stored_message(each) for each in answer_messages(attributes)]
    text = "\n".join(filter(None, (each["content"] for each in messages)))
    calls = [call for each in messages for call in each.get("tool_calls", [])]
    return {"content": text, "tool_calls": calls} if calls else text


def _nested(raw: OtelAttributes) -> dict[str, Any]:
    """Return a message with its dotted keys made into lists and mappings."""
    raw = {key.removeprefix("message."): value for key, value in raw.items()}
    parts = [_without_prefixes(each) for each in read_list(raw, "contents")]
    calls = [_without_prefixes(call) for call in read_list(raw, "tool_calls")]
    if name := first(raw, "function_call.name", "function_call_name"):
        arguments = first(raw, "function_call.arguments", "function_call_arguments_json")
        calls = calls or [{"name": name, "arguments": arguments}]
    content = first(raw, "parts", "content") or parts
    return raw | {"role": raw.get("role", "user"), "content": content, "tool_calls": calls}


def _stored_message(raw: dict[str, Any]) -> dict[str, Any]:
    """Return a message as a trace stores it: `role`, `content` as text, and any `tool_calls`."""
    parts = parse_message(raw)
    results = [part for part in parts if isinstance(part, ResultPart)]
    texts = [part for part in parts if isinstance(part, str)]
    texts += [all_text(each.value) or as_text(each.value or "") for each in results]
    stored = {
        "role": "tool" if results else str(raw["role"]),
        "content": "\n".join(filter(None, texts)),
    }
    calls = [
        {"name": str(part.name), "arguments": decode_json(part.arguments)}
        for part in parts
        if isinstance(part, CallPart)
    ]
    return stored | {"tool_calls": calls} if calls else stored


def _without_prefixes(fields: OtelAttributes) -> OtelAttributes:
    """Shorten each dotted key, such as `tool_call.function.name`, to its last word."""
    return {key.rpartition(".")[2]: value for key, value in fields.items()}
