"""Reading a stream of server-sent events while keeping the bytes of each."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import httpx
from httpx_sse import EventSource

from gate.providers.wire import Json
from gate.proxy.formats.base import data_in

EVENT_STREAM = "text/event-stream"
_END_OF_EVENT = re.compile(rb"\n\r?\n")


@dataclass(frozen=True, slots=True)
class StreamEvent:
    raw: bytes
    """Its bytes as they arrived, after those of any comments."""
    name: str = ""
    data: str = ""
    chunk: Json | None = None
    """Its data, if that is a JSON object."""

    def rewritten(self) -> bytes:
        """Return the event with its `chunk` as it is now."""
        if self.chunk is None:
            return self.raw
        name = f"event: {self.name}\n" if self.name != "message" else ""
        return f"{name}data: {json.dumps(self.chunk)}\n\n".encode()


def events_in(chunks: Iterator[bytes]) -> Iterator[StreamEvent]:
    """Yield each event as soon as it is complete. Together they hold every byte of the stream."""
    unread: list[bytes] = []

    def blocks() -> Iterator[bytes]:
        rest = b""
        for chunk in chunks:
            rest += chunk
            while end := _END_OF_EVENT.search(rest):
                unread.append(rest[: end.end()])
                rest = rest[end.end() :]
                yield unread[-1]
        unread.append(rest)
        yield rest + b"\n\n"

    stream = httpx.Response(200, headers={"content-type": EVENT_STREAM}, content=blocks())
    for event in EventSource(stream).iter_sse():
        chunk = data_in(event.data)
        raw = b"".join(unread)
        unread.clear()
        yield StreamEvent(raw, event.event, event.data, chunk if isinstance(chunk, dict) else None)
    yield StreamEvent(b"".join(unread))
