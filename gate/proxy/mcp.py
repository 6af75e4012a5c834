"""A trial's tools in the Model Context Protocol: stateless JSON over its HTTP transport.

The `mcp` package is slow to import, so this module is imported for the first MCP request.
"""

import json
import logging
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.responses import Response
from starlette.types import Message, Scope

from gate import __version__
from gate.errors import AgentFailure, Unmeasured
from gate.proxy.hosting import in_thread
from gate.proxy.trial import ServedTrial
from gate.records.protocols import ToolResult
from gate.syntax.text import encodable

_CLIENT = {"capabilities": {}, "clientInfo": {"name": "agent", "version": ""}}

# The package logs requests that it cannot read, which may quote a held-out case.
logging.getLogger("mcp").setLevel(logging.CRITICAL + 1)


def answer(trial: ServedTrial, scope: Scope, body: bytes) -> Response:
    """Return the response to one request. Call it from a thread of the web server.

    Raises `ValueError` if the body is not JSON, and whatever a call of the trial raises.
    """
    message, arguments = _normalised(json.loads(body))
    faults: list[Exception] = []

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_tool(**each) for each in trial.tools])

    async def call_tool(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            return _result(await in_thread(trial.call, params.name, arguments))
        except (AgentFailure, Unmeasured) as fault:
            faults.append(fault)
            raise

    server = Server(
        "agent-gate", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
    )
    response = anyio.from_thread.run(_serve, server, scope, json.dumps(message).encode())
    if faults:
        raise faults[0]
    return response


def _normalised(message: Any) -> tuple[Any, Any]:
    """Return a message with what hand-written clients leave out, and a call's arguments.

    The arguments are taken out of the message. The package would refuse malformed ones, and such
    a call must still be recorded.
    """
    if not isinstance(message, dict):
        return message, None
    params, arguments = message.get("params") or {}, None
    if isinstance(params, dict):
        arguments = params.pop("arguments", None)
        params = _CLIENT | params if message.get("method") == "initialize" else params
    return {"jsonrpc": "2.0"} | message | {"params": params}, {} if arguments is None else arguments


async def _serve(server: Server[Any], scope: Scope, body: bytes) -> Response:
    """Pass one request to the package's transport, and collect its response."""
    # These headers repeat arguments, which the body no longer holds.
    kept = [pair for pair in scope["headers"] if not pair[0].startswith(b"mcp-param-")]
    scope = {**scope, "headers": kept}
    headers = MutableHeaders(scope=scope)
    headers.update(dict.fromkeys(("accept", "content-type"), "application/json"))
    headers["content-length"] = str(len(body))
    unread: list[Message] = [{"type": "http.request", "body": body}]
    sent: list[Message] = []

    async def receive() -> Message:
        if not unread:
            await anyio.sleep_forever()
        return unread.pop()

    async def send(message: Message) -> None:
        sent.append(message)

    transport = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=len(body)
    )
    async with transport.run():
        await transport.handle_request(scope, receive, send)
    content = b"".join(part.get("body", b"") for part in sent)
    return Response(content, sent[0]["status"], media_type="application/json")


def _tool(name: str, description: str, parameters: dict[str, Any]) -> types.Tool:
    schema = {"type": "object", "properties": {}} | parameters
    return types.Tool(name=name, description=description, input_schema=schema)


def _result(outcome: ToolResult) -> types.CallToolResult:
    value = outcome.for_agent
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    result = types.CallToolResult(
        content=[types.TextContent(text=encodable(text))], is_error=outcome.error is not None
    )
    if isinstance(value, dict) and encodable(text) == text:
        result.structured_content = value
    return result
