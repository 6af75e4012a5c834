"""Running a web application on a thread, and letting its handlers block."""

import functools
import logging
import math
import socket
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import anyio
import uvicorn
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp

from gate.process.worker import LINE_LIMIT
from gate.providers.http import decompressed

T = TypeVar("T")

_BACKLOG = 1024
# A server that closes an idle connection may do so just as the client sends on it.
_KEEP_ALIVE_SECONDS = 24 * 3600


def host(app: ASGIApp, address: str) -> str:
    """Serve `app` at `host` or `host:port` until the process ends, and return its origin.

    Raises `OSError` if the address cannot be used.
    """
    name, _, port = address.partition(":")
    listener = socket.create_server((name, int(port or 0)), backlog=_BACKLOG)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Nothing is logged, since requests hold tokens and held-out text.
    config = uvicorn.Config(
        app,
        loop="asyncio",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level=logging.CRITICAL,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    threading.Thread(target=uvicorn.Server(config).run, args=([listener],), daemon=True).start()
    return "http://{}:{}".format(*listener.getsockname())


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    """Call a function that blocks. There are as many threads as requests."""
    return await anyio.to_thread.run_sync(function, *args, limiter=_no_limit())


@functools.cache
def _no_limit() -> anyio.CapacityLimiter:
    return anyio.CapacityLimiter(math.inf)


async def read_body(request: Request) -> bytes:
    """Return a request's body as it was sent, unless it is too large."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        _require_small(body)
    return bytes(body)


def decoded(body: bytes, encoding: str | None) -> bytes:
    """Undo a body's `Content-Encoding`. Raises `ValueError` if it is damaged."""
    if not encoding:
        return body
    plain = bytearray()
    for chunk in decompressed(body, encoding):
        plain += chunk
        _require_small(plain)
    return bytes(plain)


def _require_small(body: bytearray) -> None:
    if len(body) > LINE_LIMIT:
        raise HTTPException(413, f"a request may hold {LINE_LIMIT >> 20} MiB at most")
