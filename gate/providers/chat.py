"""The wire format of OpenAI's Chat Completions API, which many other servers also use."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gate.providers.finish import stop_for
from gate.providers.wire import (
    Json,
    MalformedAnswer,
    RequestedCall,
    Turn,
    join_blocks,
    openai_usage,
    repaired_call,
    result_text,
)
from gate.records.protocols import ToolResult, ToolSpec

PATH = "/chat/completions"
DEFAULT_BASE_URL = "https://api.openai.com/v1"
CAP_PARAM = "max_tokens"
FORMAT_PARAM: tuple[str, ...] = ("response_format",)
_CUT_OFF = ("capped", "filtered")


def request(system: str, items: list[Json], tools: Sequence[ToolSpec], schema: Json | None) -> Json:
    body: Json = {"messages": [{"role": "system", "content": system}, *items] if system else items}
    if tools:
        body["tools"] = [{"type": "function", "function": _function(tool)} for tool in tools]
    if schema:
        named = {"name": "answer", "schema": schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    return body


def read(body: Json, position: int) -> Turn:
    if not body.get("choices"):
        raise MalformedAnswer("it has no choices")
    choice = body["choices"][0]
    reason = _finish_reason(choice)
    stop = stop_for(reason)
    if stop == "filtered" and choice.get("message") is None:
        stop = "blocked"
    message = choice["message"] if stop == "done" else choice.get("message") or {}
    if message.get("function_call") and not message.get("tool_calls"):
        message["tool_calls"] = [{"type": "function", "function": message.pop("function_call")}]
    text, thought = _content(message.get("content"))
    turn = Turn(
        items=[{"role": "assistant"} | message],
        text=text or message.get("refusal") or "",
        reasoning=message.get("reasoning_content") or message.get("reasoning") or thought,
        # Ignore the finish reason here: Gemini says "stop" even when it makes calls.
        calls=[_call(call, position, n) for n, call in enumerate(message.get("tool_calls") or [])],
        stop="refused" if stop == "done" and message.get("refusal") else stop,
        reason=reason,
        used=openai_usage(body.get("usage"), "prompt", "completion"),
    )
    if turn.used:
        turn.used |= _timings(body)
    if stop == "refused" and turn.calls:
        turn.stop = "filtered"
    return turn


def results(answered: list[tuple[RequestedCall, ToolResult]]) -> list[Json]:
    return [
        {"role": "tool", "tool_call_id": call.id, "content": result_text(result)}
        for call, result in answered
    ]


def _finish_reason(choice: Json) -> str:
    """Return the finish reason. OpenRouter's "stop" or "error" may hide the model's own."""
    finish, native = choice.get("finish_reason") or "", choice.get("native_finish_reason")
    with suppress(MalformedAnswer):
        if stop_for(native) == "malformed" or (finish == "stop" and stop_for(native) in _CUT_OFF):
            return str(native)
    return f"error: {native}" if finish == "error" and native not in (None, finish) else finish


def _function(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def _call(entry: Json, position: int, index: int) -> RequestedCall:
    if not isinstance(entry.get("function"), dict):
        raise MalformedAnswer('a tool call has no "function" object')
    call = repaired_call(entry["function"], entry.get("id"), position, index)
    entry["id"] = call.id
    return call


def _content(content: Any) -> tuple[str, str]:
    """Return the text and the reasoning. Mistral gives both in one list of blocks."""
    if content is None or isinstance(content, str):
        return content or "", ""
    thoughts = [block["thinking"] for block in content if block.get("type") == "thinking"]
    return join_blocks(content, "text"), "".join(_content(thought)[0] for thought in thoughts)


def _timings(body: Json) -> Json:
    """Return the seconds spent on the prompt and on the answer, if the server reports them."""
    for source, prefill, decode, unit in (
        (body.get("timings"), "prompt_ms", "predicted_ms", 1e-3),  # llama.cpp
        (body.get("usage"), "prompt_time", "completion_time", 1),  # Groq
        (body.get("time_info"), "prompt_time", "completion_time", 1),  # Cerebras
        (body, "prompt_eval_duration", "eval_duration", 1e-9),  # Ollama
    ):
        if isinstance(source, dict) and source.get(decode):
            return {
                "prefill_seconds": source[prefill] * unit if source.get(prefill) else None,
                "decode_seconds": source[decode] * unit,
            }
    return {}
