"""The tool server: it serves each running trial's tools over HTTP and MCP, and receives spans.

A trial's token is the first segment of its URL paths, so any client that takes a URL can use it.
"""

import contextlib
import json
import secrets
import socketserver
import threading
import zlib
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import unquote, urlsplit

from gate.errors import AgentFailure, AgentUnavailable, Unmeasured
from gate.process.worker import LINE_LIMIT
from gate.proxy import mcp
from gate.proxy.trial import ServedTrial
from gate.spans.otel import OtelSpan, from_protobuf, read_otel

_lock = threading.Lock()
_servers: dict[str, "_Server"] = {}


@contextlib.contextmanager
def serving(trial: ServedTrial, address: str | None) -> Iterator[dict[str, str]]:
    """Serve a trial until the block ends, and yield its URLs by name."""
    server = _server_at(address or "127.0.0.1")
    token = secrets.token_urlsafe(24)
    server.by_token[token] = server.by_trace[trial.id] = trial
    base = "http://{}:{}/{}".format(*server.server_address, token)
    try:
        paths = {"tools": "tools", "mcp": "mcp", "report": "report", "traces": "v1/traces"}
        yield {name: f"{base}/{path}" for name, path in paths.items()}
    finally:
        del server.by_token[token], server.by_trace[trial.id]


def _server_at(address: str) -> "_Server":
    """Return the server at an address, starting it on first use.

    The whole process shares it, since the change's agent and the base's may name the same port.
    """
    with _lock:
        if address not in _servers:
            host, _, port = address.partition(":")
            try:
                _servers[address] = _Server((host, int(port or 0)), _Handler)
            except OSError as error:
                cause = f"the tool server cannot listen on {address}: {error.strerror}"
                raise AgentUnavailable(f"{cause}; change `serve` in the agent's config") from error
            threading.Thread(target=_servers[address].serve_forever, daemon=True).start()
        return _servers[address]


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 1024

    def server_activate(self) -> None:
        self.by_token: dict[str, ServedTrial] = {}
        self.by_trace: dict[str, ServedTrial] = {}
        super().server_activate()


class _RequestRefused(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, since requests hold tokens and held-out text."""

    def _respond(self) -> None:
        try:
            status, body = self._route(self._body())
        except _RequestRefused as refusal:
            status, body = refusal.status, _json({"error": str(refusal)})
        except (AgentFailure, Unmeasured):
            status, body = HTTPStatus.GONE, _json({"error": "this trial has ended"})
        except (ValueError, RecursionError, zlib.error) as error:
            status, body = HTTPStatus.BAD_REQUEST, _json({"error": str(error)})
        self.send_response(status)
        self.send_header("Content-Type", "application/" + ("json" if body else "x-protobuf"))
        self.send_header("Content-Length", str(len(body)))
        if status >= HTTPStatus.BAD_REQUEST:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_DELETE = _respond

    def _route(self, body: bytes) -> tuple[HTTPStatus, bytes]:
        token, *path = urlsplit(self.path).path.strip("/").split("/")
        if (self.command, token, path) == ("POST", "v1", ["traces"]):
            return self._receive_spans(body, None)
        if (trial := self.server.by_token.get(token)) is None:
            raise _RequestRefused(HTTPStatus.FORBIDDEN, "no running trial has this token")
        match self.command, path:
            case "GET", ["tools"]:
                return HTTPStatus.OK, _json(trial.tools)
            case "POST", ["tools", name]:
                result = trial.call(unquote(name), _arguments(body))
                return HTTPStatus.OK, _json(result.for_agent)
            case "POST", ["mcp"]:
                response = mcp.answer(trial, json.loads(body))
                return (HTTPStatus.OK, _json(response)) if response else (HTTPStatus.ACCEPTED, b"")
            case "POST", ["report"]:
                trial.report(_arguments(body))
                return HTTPStatus.OK, b"{}"
            case "POST", ["v1", "traces"]:
                return self._receive_spans(body, trial)
            case _, ["mcp"] | ["tools", _]:
                raise _RequestRefused(HTTPStatus.METHOD_NOT_ALLOWED, "use POST")
        raise _RequestRefused(HTTPStatus.NOT_FOUND, "use the addresses in the turn's `server`")

    def _receive_spans(self, body: bytes, trial: ServedTrial | None) -> tuple[HTTPStatus, bytes]:
        """Pass spans to `trial`, or, if there is none, to the trials that their trace ids name.

        A service has one exporter for all trials, so its requests cannot carry a trial's token.
        """
        binary = "protobuf" in self.headers.get("Content-Type", "")
        try:
            spans = read_otel(from_protobuf(body) if binary else json.loads(body))
        except ImportError:
            advice = "to read protobuf, install agent-gate[otel]; or send OTLP as JSON"
            for each in [trial] if trial else list(self.server.by_trace.values()):
                each.log(f"gate: spans were refused: {advice}\n")
            raise _RequestRefused(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, advice) from None
        batches: dict[ServedTrial, list[OtelSpan]] = {}
        for span in spans:
            if owner := trial or self.server.by_trace.get(span.trace):
                batches.setdefault(owner, []).append(span)
        for owner, batch in batches.items():
            # If one trial is at its limit, the others must still get their spans.
            with contextlib.suppress(AgentFailure, Unmeasured):
                owner.add_spans(batch)
        return HTTPStatus.OK, b"" if binary else b"{}"

    def _body(self) -> bytes:
        body = bytearray()
        if self.headers.get("Transfer-Encoding", "").lower() == "chunked":
            while size := int(self.rfile.readline(80).partition(b";")[0], 16):
                body += self._read(size, len(body))
                self.rfile.readline(2)
            self.rfile.readline(2)
        else:
            body += self._read(int(self.headers.get("Content-Length", 0)), 0)
        if self.headers.get("Content-Encoding") == "gzip":
            return zlib.decompressobj(wbits=31).decompress(body, LINE_LIMIT)
        return bytes(body)

    def _read(self, size: int, so_far: int) -> bytes:
        if not 0 <= size <= LINE_LIMIT - so_far:
            reason = f"a request may hold {LINE_LIMIT >> 20} MiB at most"
            raise _RequestRefused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
        return self.rfile.read(size)


def _arguments(body: bytes) -> Any:
    """Parse a JSON body. Return invalid JSON as text, so that the call is rejected and recorded."""
    try:
        return json.loads(body or b"{}")
    except ValueError:
        return body.decode(errors="replace")


def _json(value: Any) -> bytes:
    return json.dumps(value).encode()
