"""The gate's server: each running trial's tools over HTTP and MCP, its spans, and its model.

A trial's token is the first segment of its URL paths, so any client that takes a URL can use it.
"""

import contextlib
import json
import secrets
import threading
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.types import Receive, Scope, Send

from gate.errors import AgentFailure, AgentUnavailable, Unmeasured
from gate.proxy.hosting import decoded, host, in_thread, read_body
from gate.proxy.trial import ServedTrial
from gate.spans.otel import OtelSpan, from_protobuf, read_otel

_Handler = Callable[[Request, bytes], Response]

_lock = threading.Lock()
_origins: dict[str, str] = {}
_by_token: dict[str, ServedTrial] = {}
_by_trace: dict[str, ServedTrial] = {}


@contextlib.contextmanager
def serving(
    trial: ServedTrial, address: str | None, relay: str | None = None
) -> Iterator[dict[str, str]]:
    """Serve a trial until the block ends, and yield its URLs by name.

    `relay` is the origin at which the agent sees the server, if that is not the server's own.
    """
    token = secrets.token_urlsafe(24)
    base = f"{relay or origin(address)}/{token}"
    _by_token[token] = _by_trace[trial.id] = trial
    try:
        paths = {"tools": "tools", "mcp": "mcp", "report": "report", "traces": "v1/traces"}
        yield {name: f"{base}/{path}" for name, path in paths.items()}
    finally:
        del _by_token[token], _by_trace[trial.id]


def origin(address: str | None) -> str:
    """Return the origin of the server at an address, starting it on first use.

    The whole process shares it, since the change's agent and the base's may name the same port.
    """
    address = address or "127.0.0.1"
    with _lock:
        if address not in _origins:
            try:
                _origins[address] = host(_application(), address)
            except OSError as error:
                cause = f"the tool server cannot listen on {address}: {error.strerror}"
                raise AgentUnavailable(f"{cause}; change `serve` in the agent's config") from error
        return _origins[address]


def _application() -> Starlette:
    routes = [
        Mount("/model", _answer_model_request),
        Route("/v1/traces", _endpoint(_receive_spans), methods=["POST"]),
        Route("/{token}/v1/traces", _endpoint(_receive_spans), methods=["POST"]),
        Route("/{token}/tools", _endpoint(_list_tools)),
        Route("/{token}/tools/{name:path}", _endpoint(_call_tool), methods=["POST"]),
        Route("/{token}/mcp", _endpoint(_answer_mcp), methods=["POST"]),
        Route("/{token}/report", _endpoint(_receive_report), methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _refusal})


async def _answer_model_request(scope: Scope, receive: Receive, send: Send) -> None:
    from gate.proxy.model.access import answer_model_request

    await answer_model_request(scope, receive, send)


def _endpoint(handler: _Handler) -> Callable[[Request], Awaitable[Response]]:
    def respond(request: Request, body: bytes) -> Response:
        try:
            return handler(request, decoded(body, request.headers.get("content-encoding")))
        except (AgentFailure, Unmeasured):
            raise HTTPException(410, "this trial has ended") from None
        except (ValueError, RecursionError) as error:
            raise HTTPException(400, str(error)) from None

    async def endpoint(request: Request) -> Response:
        return await in_thread(respond, request, await read_body(request))

    return endpoint


async def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    advice = {404: "use the addresses in the turn's `server`", 405: "use POST"}
    return _json({"error": advice.get(error.status_code, error.detail)}, error.status_code)


def _trial_of(request: Request) -> ServedTrial:
    if (trial := _by_token.get(request.path_params["token"])) is None:
        raise HTTPException(403, "no running trial has this token")
    return trial


def _list_tools(request: Request, body: bytes) -> Response:
    return _json(_trial_of(request).tools)


def _call_tool(request: Request, body: bytes) -> Response:
    name = request.path_params["name"].rstrip("/")
    return _json(_trial_of(request).call(name, _arguments(body)).for_agent)


def _answer_mcp(request: Request, body: bytes) -> Response:
    trial = _trial_of(request)
    with trial.paused():
        from gate.proxy import mcp

    return mcp.answer(trial, request.scope, body)


def _receive_report(request: Request, body: bytes) -> Response:
    _trial_of(request).report(_arguments(body))
    return _json({})


def _receive_spans(request: Request, body: bytes) -> Response:
    """Pass spans to the trial of the token or, with no token, to those that their trace ids name.

    A service has one exporter for all trials, so its requests cannot carry a trial's token.
    """
    trial = _trial_of(request) if request.path_params else None
    binary = "protobuf" in request.headers.get("content-type", "")
    try:
        spans = read_otel(from_protobuf(body) if binary else json.loads(body))
    except ImportError:
        advice = "to read protobuf, install opentelemetry-proto beside the gate; or send JSON"
        for each in [trial] if trial else list(_by_trace.values()):
            each.log(f"gate: spans were refused: {advice}\n")
        raise HTTPException(415, advice) from None
    batches: dict[ServedTrial, list[OtelSpan]] = {}
    for span in spans:
        if owner := trial or _by_trace.get(span.trace):
            batches.setdefault(owner, []).append(span)
    for owner, batch in batches.items():
        # If one trial is at its limit, the others must still get their spans.
        with contextlib.suppress(AgentFailure, Unmeasured):
            owner.add_spans(batch)
    return Response(media_type="application/x-protobuf") if binary else _json({})


def _arguments(body: bytes) -> Any:
    """Parse a JSON body. Return invalid JSON as text, so that the call is rejected and recorded."""
    try:
        return json.loads(body or b"{}")
    except ValueError:
        return body.decode(errors="replace")


def _json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")
