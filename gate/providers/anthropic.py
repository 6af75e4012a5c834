"""The wire format of Anthropic's Messages API."""

from collections.abc import Sequence

from gate.providers.finish import stop_for
from gate.providers.wire import (
    Json,
    MalformedAnswer,
    RequestedCall,
    Turn,
    generated_id,
    join_blocks,
    result_text,
)
from gate.records.protocols import ToolResult, ToolSpec

PATH = "/messages"
HOST = "api.anthropic.com"
DEFAULT_BASE_URL = f"https://{HOST}/v1"
CAP_PARAM = "max_tokens"
FORMAT_PARAM: tuple[str, ...] = ("output_config", "format")

# The API requires an output cap. Every current model accepts this one without streaming.
DEFAULT_CAP = 8192


def request(system: str, items: list[Json], tools: Sequence[ToolSpec], schema: Json | None) -> Json:
    # A model may answer with no content at all, but the API rejects such a message in a request.
    body: Json = {"messages": [item for item in items if item["content"] != []]}
    if system:
        body["system"] = system
    if tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in tools
        ]
    if schema:
        # Forcing a tool call would also work, but cannot be combined with thinking.
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return body


def with_prompt_cached(body: Json) -> Json:
    """Return a request that asks for its tools and system prompt to be cached.

    All cases share those. Caching the conversation too would make a case cheaper the more often it
    is repeated, and a check repeats it less often than a baseline does.
    """
    marker = {"cache_control": {"type": "ephemeral"}}
    system, tools = body.get("system"), body.get("tools")
    if isinstance(system, str) and system.strip():
        return body | {"system": [{"type": "text", "text": system} | marker]}
    return body | {"tools": [*tools[:-1], tools[-1] | marker]} if tools else body


def read(body: Json, position: int) -> Turn:
    blocks = body["content"]
    turn = Turn(
        items=[{"role": "assistant", "content": blocks}],
        text=join_blocks(blocks, "text"),
        reasoning=join_blocks(blocks, "thinking", "thinking"),
        stop=stop_for(body.get("stop_reason")),
        reason=body.get("stop_reason") or "",
        used=read_usage(body.get("usage")),
    )
    for block in blocks:
        if block["type"] == "tool_use":
            if not isinstance(block.get("name"), str):
                raise MalformedAnswer("a tool call has no name")
            block["id"] = block.get("id") or generated_id(position, len(turn.calls))
            turn.calls.append(RequestedCall(block["id"], block["name"], block.get("input") or {}))
    if turn.stop == "refused" and turn.calls:
        # A refusal can cut a call short, and what is left of it must not be run.
        turn.stop = "filtered"
    return turn


def results(answered: list[tuple[RequestedCall, ToolResult]]) -> list[Json]:
    blocks = [
        {"type": "tool_result", "tool_use_id": call.id, "content": result_text(result)}
        | ({} if result.error is None else {"is_error": True})
        for call, result in answered
    ]
    return [{"role": "user", "content": blocks}]


def read_usage(usage: Json | None) -> Json:
    if not usage:
        return {}
    cached = usage.get("cache_read_input_tokens") or 0
    written = usage.get("cache_creation_input_tokens") or 0
    return {
        # Unlike OpenAI's, this input count leaves out what the cache served or stored.
        "input_tokens": (usage.get("input_tokens") or 0) + cached + written,
        "output_tokens": usage.get("output_tokens") or 0,
        "cached_tokens": cached,
        "cache_write_tokens": written,
        "reasoning_tokens": (usage.get("output_tokens_details") or {}).get("thinking_tokens") or 0,
    }
