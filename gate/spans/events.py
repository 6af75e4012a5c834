"""Read the messages that some instrumentations put in a span's events and not its attributes."""

import re
from typing import Any

from gate.spans.values import as_dict, decode_json, dicts_in

SpanEvent = tuple[str, dict[str, Any]]

_MESSAGE = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")


def event_attributes(events: list[SpanEvent], attributes: dict[str, Any]) -> dict[str, Any]:
    """Return the content of a span's GenAI events, as the attributes that would hold it."""
    # Pydantic AI's first format lists the events in an attribute.
    listed = dicts_in(decode_json(attributes.get("events")))
    found: dict[str, Any] = {}
    sent, answered = [], []
    for name, fields in [*events, *((str(each.get("event.name")), each) for each in listed)]:
        body = as_dict(decode_json(fields.get("gen_ai.event.content"))) or fields
        if role := _MESSAGE.fullmatch(name):
            sent.append({"role": role[1]} | (as_dict(body.get("message")) or body))
        elif name == "gen_ai.choice":
            message = decode_json(body.get("message", body))
            whole = message if isinstance(message, dict) else {"content": body["message"]}
            answered.append(
                {"role": "assistant", "finish_reason": body.get("finish_reason")} | whole
            )
        elif name.startswith("gen_ai."):
            found |= fields
    messages = {"gen_ai.input.messages": sent, "gen_ai.output.messages": answered}
    return found | {key: each for key, each in messages.items() if each}
