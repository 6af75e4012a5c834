"""The proxy's addresses. Each belongs to one running copy of the agent, and serves its trial."""

import asyncio
import contextlib
import secrets
from collections.abc import Iterator, Mapping

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive, Scope, Send

from gate.providers.exchange import Response
from gate.proxy.hosting import in_thread, read_body
from gate.proxy.model.forwarding import forward
from gate.proxy.model.sending import error_response
from gate.proxy.model.session import ProxiedSession
from gate.proxy.model.upstream import AgentRequest, Upstream, leaves_base_url

_by_token: dict[str, "ProxyAccess"] = {}


class ProxyAccess:
    """A token with which one copy of the agent reaches these providers, during a trial."""

    def __init__(self, upstreams: Mapping[str, Upstream]) -> None:
        self.token = secrets.token_hex(16)
        self.upstreams = upstreams
        self.session: ProxiedSession | None = None
        self.used_between_trials = False
        _by_token[self.token] = self

    def path(self, provider: str) -> str:
        """Return the path of a provider's base URL, with the version where its SDKs expect one."""
        return f"/model/{self.token}/{provider}" + ("/v1" if provider == "openai" else "")

    @contextlib.contextmanager
    def serving(self, session: ProxiedSession) -> Iterator[None]:
        self.session = session
        try:
            yield
        finally:
            self.session = None
            session.end()

    def close(self) -> None:
        _by_token.pop(self.token, None)


async def answer_model_request(scope: Scope, receive: Receive, send: Send) -> None:
    """The ASGI application at `/model/<token>/<provider>/<the provider's own path>`."""
    _, _, token, provider, path = [*scope["raw_path"].decode("latin-1").split("/", 4), "", ""][:5]
    outlet = _AgentConnection(send)
    access = _by_token.get(token)
    response: Response | None
    if access is None or (session := access.session) is None:
        if access:
            access.used_between_trials = True
        response = error_response(403, "the proxy forwards only for a running trial")
    elif provider not in access.upstreams or leaves_base_url(path):
        response = error_response(404, "the proxy forwards only to the configured address")
    else:
        incoming = Request(scope, receive)
        try:
            body = await read_body(incoming)
        except ClientDisconnect:
            return
        except HTTPException as refusal:
            await outlet.finish(error_response(refusal.status_code, refusal.detail))
            return
        headers = {name: ", ".join(incoming.headers.getlist(name)) for name in incoming.headers}
        query = scope["query_string"].decode("latin-1")
        request = AgentRequest(scope["method"], f"/{path}", query, headers, body)
        with outlet.watching(receive):
            response = await in_thread(
                forward, request, access.upstreams[provider], session, outlet
            )
    if response:  # Otherwise the server closes the connection, so the agent sees that it broke.
        await outlet.finish(response)


class _AgentConnection:
    """The `Outlet` of one request. `start` and `write` are for the thread that forwards it."""

    def __init__(self, send: Send) -> None:
        self.started = False
        self._send = send
        self._disconnect: asyncio.Future[Message] | None = None

    @property
    def gone(self) -> bool:
        return bool(self._disconnect and self._disconnect.done())

    @contextlib.contextmanager
    def watching(self, receive: Receive) -> Iterator[None]:
        self._disconnect = asyncio.ensure_future(receive())
        try:
            yield
        finally:
            self._disconnect.cancel()

    def start(self, status: int, headers: dict[str, str]) -> None:
        self.started = True
        anyio.from_thread.run(self._put, _head(status, headers))

    def write(self, data: bytes) -> None:
        message = {"type": "http.response.body", "body": data, "more_body": True}
        anyio.from_thread.run(self._put, message)

    async def _put(self, message: Message) -> None:
        await self._send(message)

    async def finish(self, response: Response) -> None:
        if not self.started:
            length = {"content-length": str(len(response.body))}
            await self._send(_head(response.status, response.headers | length))
        await self._send({"type": "http.response.body", "body": response.body})


def _head(status: int, headers: dict[str, str]) -> Message:
    pairs = [(name.encode(), text.encode()) for name, text in headers.items()]
    return {"type": "http.response.start", "status": status, "headers": pairs}
