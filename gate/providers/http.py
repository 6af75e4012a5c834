"""Send HTTP requests from many threads."""

import contextlib
import functools
import socket
import ssl
import sys
import threading
import time
import urllib.request
from collections.abc import Iterator, Mapping
from typing import Any

from gate import __version__
from gate.providers.exchange import OpenResponse, Response

# httpx imports its own command line, and with it rich and pygments, unless that import fails.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpx  # noqa: E402

_CONNECT_SECONDS = 10
# A socket refuses a timeout of centuries, which a config may give to mean "no limit".
_LONGEST_REQUEST = 7 * 24 * 3600
_MAX_BYTES = 64 * 2**20
_HEADERS = {"content-type": "application/json", "user-agent": f"agent-gate/{__version__}"}
_LOADING = threading.Lock()
_parsed = functools.lru_cache(maxsize=64)(httpx.URL)


class NoResponse(Exception):
    """No complete response arrived. The message never includes a header's value."""


class Unreachable(NoResponse):
    """No connection was made, so the server never saw the request."""


class TimedOut(NoResponse):
    """The server had the request, and did not finish answering in time."""


class Address:
    """A URL to post to. It is thread-safe, follows no redirects and never retries.

    Each request in flight has its own connection, which is kept for reuse. A pool shared between
    threads scans all its connections for each request, which is very slow at 64 in flight.
    """

    def __init__(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise Unreachable(f"the address is not valid: {error}") from error
        self._headers = _HEADERS | {name.lower(): text for name, text in (headers or {}).items()}
        if not all(text.isascii() and text.isprintable() for text in self._headers.values()):
            raise Unreachable("a key or header holds a line break or a character beyond ASCII")
        self._proxy = _proxy_for(self._url)
        self._connections: list[_HttpConnection] = []
        self._idle: list[_HttpConnection] = []
        self._closed = False

    def post(self, body: bytes, seconds: float, to_connect: float = _CONNECT_SECONDS) -> Response:
        """Send `body`, as JSON unless the headers say otherwise. Raises `NoResponse`."""
        with self.posting(body, seconds, to_connect) as response:
            return response.read()

    def posting(
        self, body: bytes, seconds: float, to_connect: float = _CONNECT_SECONDS
    ) -> contextlib.AbstractContextManager[OpenResponse]:
        """Like `post`, but the caller reads the response."""
        return self.open("POST", self._url, self._headers, body, seconds, to_connect)

    @contextlib.contextmanager
    def open(
        self,
        method: str,
        url: str | httpx.URL,
        headers: Mapping[str, str],
        body: bytes,
        seconds: float,
        to_connect: float = _CONNECT_SECONDS,
    ) -> Iterator[OpenResponse]:
        """Send any request to this address's host, with only these headers. Raises `NoResponse`."""
        connection = self._acquire()
        try:
            if self._closed:
                raise Unreachable("the run is stopping")
            address = _parsed(url) if isinstance(url, str) else url
            request = httpx.Request(method, address, headers=headers, content=body)
            with connection.exchange(
                request, min(seconds, _LONGEST_REQUEST), to_connect
            ) as response:
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol) as error:
            raise Unreachable(f"could not connect: {error}") from error
        except httpx.TimeoutException as error:
            raise TimedOut(f"no answer within {seconds:g} s") from error
        except httpx.HTTPError as error:
            raise NoResponse(f"the connection broke: {error}") from error
        finally:
            self._idle.append(connection)

    def close(self) -> None:
        """Close every connection, which also ends the requests in flight."""
        self._closed = True
        for connection in list(self._connections):
            connection.close()

    def _acquire(self) -> "_HttpConnection":
        try:
            return self._idle.pop()
        except IndexError:
            connection = _HttpConnection(self._url.scheme == "https", self._proxy)
            self._connections.append(connection)
            return connection


class _HttpConnection:
    """One connection, used by one thread at a time."""

    def __init__(self, secure: bool, proxy: str | None) -> None:
        self._socket: socket.socket | None = None
        try:
            # Otherwise each of the threads that start together would load the CA bundle.
            with _LOADING:
                context = _ssl_context(secure)
            self._transport = httpx.HTTPTransport(verify=context, proxy=proxy)
        except (OSError, ValueError, ImportError) as error:
            cause = type(error).__name__
            raise Unreachable(f"the proxy or CA settings cannot be used ({cause})") from error

    @contextlib.contextmanager
    def exchange(
        self, request: httpx.Request, seconds: float, to_connect: float
    ) -> Iterator[OpenResponse]:
        deadline = time.monotonic() + seconds
        to_connect = min(seconds, to_connect, _CONNECT_SECONDS)
        timeout = {"connect": to_connect, "read": seconds, "write": seconds}
        request.extensions = {"timeout": timeout, "trace": self._remember_socket}
        with contextlib.closing(self._transport.handle_request(request)) as response:
            headers = dict(response.headers.items())
            yield OpenResponse(response.status_code, headers, _chunks(response, deadline))

    def close(self) -> None:
        # Closing a socket does not wake a thread that is reading it, but shutting it down does.
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
        self._transport.close()

    def _remember_socket(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = info["return_value"].get_extra_info("socket")


def decompressed(body: bytes, encoding: str) -> Iterator[bytes]:
    """Yield a body without its `Content-Encoding`. Raises `ValueError` if it is damaged."""
    # Small pieces, so that the caller can stop before a body that expands greatly fills the memory.
    pieces = (body[start : start + 4096] for start in range(0, len(body), 4096))
    packed = httpx.Response(200, headers={"content-encoding": encoding}, content=pieces)
    try:
        yield from packed.iter_bytes()
    except httpx.DecodingError as error:
        raise ValueError(f"the body is not {encoding}: {error}") from error


def _chunks(response: httpx.Response, deadline: float) -> Iterator[bytes]:
    size = 0
    # The library's timeout is per read, and some servers send spaces while they stall.
    for chunk in response.iter_bytes():
        size += len(chunk)
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("")
        if size > _MAX_BYTES:
            raise NoResponse(f"the response is larger than {_MAX_BYTES >> 20} MB")
        yield chunk


@functools.cache
def _ssl_context(secure: bool) -> ssl.SSLContext:
    """By default, httpx loads the CA bundle for every transport, even without TLS."""
    return httpx.create_ssl_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _proxy_for(url: httpx.URL) -> str | None:
    """Return the proxy that the environment sets for `url`, or None. Localhost never uses one."""
    if url.host in {"localhost", "127.0.0.1", "::1"} or urllib.request.proxy_bypass(url.host):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy if proxy is None or "://" in proxy else f"http://{proxy}"
