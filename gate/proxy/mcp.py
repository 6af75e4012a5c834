"""A trial's tools in the Model Context Protocol: stateless JSON over its HTTP transport."""

import json
from typing import Any

from gate import __version__
from gate.proxy.trial import ServedTrial

# Clients of later revisions fall back to these when `server/discover` is not found.
_REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26")
_INVALID_REQUEST, _NO_METHOD, _INVALID_PARAMS = -32600, -32601, -32602


def answer(trial: ServedTrial, request: Any) -> dict[str, Any] | None:
    """Return the JSON-RPC response to one message, or None if it is a notification."""
    if not isinstance(request, dict):
        return _error(None, _INVALID_REQUEST, "send one JSON-RPC message in each request")
    if "id" not in request or "method" not in request:
        return None
    result: dict[str, Any]
    match request["method"], request.get("params") or {}:
        case "initialize", {"protocolVersion": wanted}:
            result = {
                "protocolVersion": wanted if wanted in _REVISIONS else _REVISIONS[0],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "agent-gate", "version": __version__},
            }
        case "ping", _:
            result = {}
        case "tools/list", _:
            result = {"tools": [_tool(**each) for each in trial.tools]}
        case "tools/call", {"name": str(name)} as params:
            result = _call(trial, name, params.get("arguments"))
        case "initialize" | "tools/call", _:
            return _error(request["id"], _INVALID_PARAMS, "a required parameter is missing")
        case _:
            return _error(request["id"], _NO_METHOD, "Method not found")
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def _tool(name: str, description: str, parameters: dict[str, Any]) -> dict[str, Any]:
    schema = {"type": "object", "properties": {}} | parameters
    return {"name": name, "description": description, "inputSchema": schema}


def _call(trial: ServedTrial, name: str, args: Any) -> dict[str, Any]:
    outcome = trial.call(name, {} if args is None else args)
    value = outcome.for_agent
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    result = {"content": [{"type": "text", "text": text}], "isError": outcome.error is not None}
    return result | {"structuredContent": value} if isinstance(value, dict) else result


def _error(request: Any, code: int, message: str) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": request, "error": {"code": code, "message": message}}
