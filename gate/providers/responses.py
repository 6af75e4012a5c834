"""The wire format of OpenAI's Responses API.

The whole conversation is sent each time, so nothing depends on what the server stores.
"""

from collections.abc import Sequence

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

PATH = "/responses"
DEFAULT_BASE_URL = "https://api.openai.com/v1"
CAP_PARAM = "max_output_tokens"
FORMAT_PARAM: tuple[str, ...] = ("text", "format")


def request(system: str, items: list[Json], tools: Sequence[ToolSpec], schema: Json | None) -> Json:
    body: Json = {"input": items}
    if system:
        body["instructions"] = system
    if tools:
        body["tools"] = [_function(tool) for tool in tools]
    if schema:
        form = {"type": "json_schema", "name": "answer", "schema": schema, "strict": True}
        body["text"] = {"format": form}
    return body


def read(body: Json, position: int) -> Turn:
    status = body.get("status") or "completed"
    if status not in {"completed", "incomplete"}:
        raise MalformedAnswer(f'its status is "{status}"')
    items = body["output"]
    if not items and status == "completed":
        raise MalformedAnswer("it has no output")
    turn = Turn(items, used=openai_usage(body.get("usage"), "input", "output"))
    said = []
    for item in items:
        if item["type"] == "function_call":
            call = repaired_call(item, item.get("call_id"), position, len(turn.calls))
            item["call_id"] = call.id
            turn.calls.append(call)
        elif item["type"] == "reasoning":
            turn.reasoning += join_blocks(item.get("summary") or [], "summary_text")
            turn.reasoning += join_blocks(item.get("content") or [], "reasoning_text")
        elif item["type"] == "message":
            refusal = join_blocks(item["content"], "refusal", "refusal")
            said.append((item.get("phase"), join_blocks(item["content"], "output_text") or refusal))
            turn.stop = "refused" if refusal else turn.stop
    final = [text for phase, text in said if phase != "commentary"]
    remarks = [text for phase, text in said if phase == "commentary"]
    turn.text, turn.aside = "\n".join(final or remarks), "\n".join(remarks if final else [])
    if status == "incomplete":
        turn.reason = (body.get("incomplete_details") or {}).get("reason") or ""
        stop = stop_for(turn.reason)
        turn.stop = "unfinished" if stop in {"done", "paused", "refused"} else stop
    return turn


def results(answered: list[tuple[RequestedCall, ToolResult]]) -> list[Json]:
    return [
        {"type": "function_call_output", "call_id": call.id, "output": result_text(result)}
        for call, result in answered
    ]


def _function(tool: ToolSpec) -> Json:
    # Without `strict`, the server tightens the schema and fills optional arguments with blanks.
    described = {"name": tool.name, "description": tool.description}
    return {"type": "function", **described, "parameters": tool.parameters, "strict": False}
