"""Reading the reply in a service's response, which may be JSON, text or server-sent events."""

import codecs
import contextlib
import json
import re
from email.message import Message
from typing import Any

from gate.agents.exchange import agent_error
from gate.agents.reports import PARTS
from gate.errors import AgentFailure, AgentUnavailable, Unmeasured
from gate.providers import chat
from gate.providers.exchange import Response
from gate.providers.wire import MalformedAnswer
from gate.records.service import HttpSettings
from gate.syntax.paths import select
from gate.syntax.wording import shortened

_MISADDRESSED = (301, 302, 303, 307, 308, 401, 403, 404, 405)
_UNAVAILABLE = (408, 429, 502, 503, 504)
_LAST_EVENTS = ("done", "end")
_NOT_JSON = object()


def read_reply(response: Response, service: HttpSettings) -> dict[str, Any]:
    """Return the reply and its other fields. Raises `AgentFailure` or `Unmeasured`."""
    content_type = Message()
    content_type["content-type"] = response.headers.get("content-type", "application/json")
    media_type = content_type.get_content_type()
    text = _decode(response.body, content_type.get_content_charset())
    body = _parse(text)
    if isinstance(body, dict) and body.get("error") and body.get("cause") in ("provider", "key"):
        raise agent_error(body)
    summary = f"the service answered {response.status}: {shortened(text, 300)}"
    if response.status in _MISADDRESSED:
        raise AgentUnavailable(f"{summary} (check `http` and `api_key_env` in the agent's config)")
    if response.status in _UNAVAILABLE:
        raise Unmeasured(summary)
    if response.status >= 300:
        raise AgentFailure("crashed", summary)
    if media_type == "text/event-stream":
        return _read_stream(text, response, service)
    if service.api:
        return _read_completion(body, text)
    if service.reply:
        return _selected(select(body, service.reply), "\n", service.reply, text)
    if isinstance(body, dict):
        return {key: value for key, value in body.items() if (key, value) != ("type", "reply")}
    if media_type != "text/plain" and not isinstance(body, str):
        raise AgentFailure("crashed", f"{summary}, which is neither a JSON object nor plain text")
    return {"reply": text if media_type == "text/plain" else body}


def _decode(data: bytes, charset: str | None) -> str:
    """Return the text. Servers add the label Latin-1 by default, so valid UTF-8 overrules it."""
    with contextlib.suppress(LookupError, ValueError):
        if charset and codecs.lookup(charset).name not in ("iso8859-1", "ascii"):
            return data.decode(charset, "replace").removeprefix("\ufeff")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return _NOT_JSON


def _selected(found: list[Any], separator: str, path: str, text: str) -> dict[str, Any]:
    """Return the reply that consists of the values that a path found."""
    values = [value for value in found if value is not None]
    if not values:
        where = f"in the service's answer: {shortened(text, 300)}"
        raise AgentFailure("crashed", f"the `reply` path {path} finds nothing {where}")
    if all(isinstance(value, str) for value in values):
        return {"reply": separator.join(values)}
    return {"reply": values[0] if len(values) == 1 else values}


def _read_stream(text: str, response: Response, service: HttpSettings) -> dict[str, Any]:
    data, said_done = _events(text)
    parsed = [_parse(each) for each in data]
    if service.api:
        return _read_completion(_join_chunks(parsed, said_done), text)
    if not (said_done or response.headers.keys() & {"content-length", "transfer-encoding"}):
        raise Unmeasured(
            "the service's stream ended with its connection, so it may have broken off; "
            "send it chunked, or end it with `data: [DONE]`"
        )
    if service.reply is None:
        return _join_replies(data, parsed)
    events = [each for each in parsed if each is not _NOT_JSON]
    found = [value for event in events for value in select(event, service.reply)]
    return _selected(found or select(events, service.reply), "", service.reply, text)


def _events(text: str) -> tuple[list[str], bool]:
    """Return the data of each event, and whether the last one says that the stream is complete."""
    import httpx
    from httpx_sse import EventSource

    text = re.sub(r"\r\n?", "\n", text)
    # An event ends with a blank line, which some servers leave out after the closing one.
    whole = text.rstrip().endswith("[DONE]") or not re.search(
        r"(?m)^[^:\n]", text.rpartition("\n\n")[2]
    )
    stream = httpx.Response(200, headers={"content-type": "text/event-stream"}, text=text + "\n\n")
    data, said_done = [], False
    for event in EventSource(stream).iter_sse():
        value = _parse(event.data)
        fields = value if isinstance(value, dict) else {}
        if fields.get("error") or "error" in (event.event, fields.get("type")):
            raise agent_error(fields | {"error": fields.get("error") or event.data})
        if event.data.strip() == "[DONE]" or event.event in _LAST_EVENTS:
            said_done = True
        if event.data and event.data.strip() != "[DONE]" and (fields or not said_done):
            data.append(event.data)
    if not whole:
        raise AgentFailure("crashed", "the service's stream broke off in the middle of an event")
    return data, said_done


def _join_replies(data: list[str], parsed: list[Any]) -> dict[str, Any]:
    """Return the reply of a stream whose events are pieces of text, or of a reply's object."""
    joined: dict[str, Any] = {}
    for text, value in zip(data, parsed, strict=True):
        if not isinstance(value, dict):
            value = {"reply": value if isinstance(value, str) else text}
        for key, part in value.items():
            grows = key in ("reply", *PARTS) and isinstance(part, str | list)
            if grows and isinstance(joined.get(key), type(part)):
                joined[key] += part
            elif part is not None and key != "type":
                joined[key] = part
    if "reply" not in joined:
        advice = "set `reply` in `http` to the path of the text in an event"
        raise AgentFailure("crashed", f'no event of the stream holds a "reply"; {advice}')
    return joined


def _join_chunks(chunks: list[Any], said_done: bool) -> Any:
    """Return the chat completion that a stream's chunks add up to, or None if they are not such."""
    message: dict[str, Any] = {}
    finish = usage = model = None
    try:
        for chunk in chunks:
            usage, model = chunk.get("usage") or usage, chunk.get("model") or model
            for choice in chunk.get("choices") or []:
                if not choice.get("index"):
                    finish, delta = choice.get("finish_reason") or finish, choice.get("delta") or {}
                    for key in ("content", "refusal", "tool_calls"):
                        if (part := delta.get(key)) is not None:
                            message[key] = message[key] + part if key in message else part
    except (AttributeError, TypeError):
        return None
    if not (finish or said_done):
        raise AgentFailure("crashed", "the service's stream broke off before a finish reason")
    choices = [{"message": message, "finish_reason": finish}] if message else []
    return {"choices": choices, "usage": usage, "model": model}


def _read_completion(body: Any, text: str) -> dict[str, Any]:
    try:
        if body["choices"][0]["message"].get("tool_calls"):
            advice = "a service must run its own tools, and a bare model is a `model` agent"
            raise AgentFailure("crashed", f"the service asked the gate to call a tool; {advice}")
        turn = chat.read(body, 0)
    except (MalformedAnswer, AttributeError, LookupError, TypeError):
        detail = f"the service's answer is not a finished chat completion: {shortened(text, 300)}"
        raise AgentFailure("crashed", detail) from None
    if turn.stop not in ("done", "refused"):
        reason = body["choices"][0].get("finish_reason")
        raise AgentFailure("truncated", f'the service\'s answer was cut off: "{reason}"')
    # A service that counts no tokens often reports zeros, which would pass any limit on them.
    if not turn.used.get("input_tokens"):
        return {"reply": turn.text}
    return {"reply": turn.text, "usage": [turn.used | {"model": str(body.get("model") or "")}]}
