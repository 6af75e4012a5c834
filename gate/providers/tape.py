"""Recording one trial's model requests, or answering them from its recording."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from typing import TypeVar

from gate.errors import Unmeasured
from gate.providers.exchange import OpenResponse
from gate.providers.faults import AttemptFailed
from gate.providers.request_parts import CHANGING_TEXT, ProviderRequest
from gate.records.recording import RecordedExchange, RequestDifference, RequestPart

T = TypeVar("T")
Read = Callable[[OpenResponse], T]

CURRENT_TAPE: ContextVar["Tape | None"] = ContextVar("tape", default=None)
"""The tape of the trial that this thread is playing or scoring."""

_LASTING = ("give-up", "too-long", "malformed", "blocked")
_MOST_DIFFERENCES = 5
# These may hold a secret that no variable of the config names.
_UNQUOTED = ("the header", "the provider's address")


class NotRecorded(Unmeasured):
    """A replay made a request that its recording does not hold."""


class Tape:
    """One trial's calls. With `recorded` it replays them, and otherwise it records. Thread-safe."""

    def __init__(self, recorded: list[RecordedExchange] | None = None) -> None:
        self.replays = recorded is not None
        self.calls = list(recorded or [])
        """Those recorded so far or, in a replay, those not yet asked for."""
        self._differences: list[RequestDifference] = []
        self._lock = threading.Lock()

    def exchange(
        self,
        request: ProviderRequest,
        send: Callable[[Read[T]], T],
        read: Read[T],
        *,
        required: bool,
        took: Callable[[float], None],
    ) -> T:
        """Return what `read` makes of the response, which is recorded or replayed.

        A replay never calls `send`. It gives `took` the seconds that the provider once needed.
        """
        if not self.replays:
            return self._record(request, send, read, required)
        call = self._take(request, required)
        took(call.seconds)
        headers, body = {"content-type": call.content_type}, call.body.encode("latin-1")
        return read(OpenResponse(call.status, headers, iter([body])))

    def differences(self) -> list[RequestDifference]:
        """Return how a finished replay's requests differed from the recording's."""
        if not self._differences and any(call.required for call in self.calls):
            return [RequestDifference(where="a request that is no longer made")]
        return self._differences

    def _record(
        self, request: ProviderRequest, send: Callable[[Read[T]], T], read: Read[T], required: bool
    ) -> T:
        began, body = time.monotonic(), bytearray()

        def copied(chunks: Iterator[bytes]) -> Iterator[bytes]:
            for chunk in chunks:
                body.extend(chunk)
                yield chunk

        def keep(response: OpenResponse) -> None:
            call = RecordedExchange(
                digest=request.digest(),
                parts=list(request.parts()),
                required=required,
                status=response.status,
                content_type=response.headers.get("content-type", ""),
                body=body.decode("latin-1"),
                seconds=round(time.monotonic() - began, 2),
            )
            self.calls.append(call)

        def read_and_keep(response: OpenResponse) -> T:
            try:
                value = read(replace(response, chunks=copied(response.chunks)))
            except AttemptFailed as failure:
                # A refusal is the provider's answer to this request. An outage is not.
                if failure.remedy in _LASTING:
                    keep(response)
                raise
            if value is not None:
                keep(response)
            return value

        return send(read_and_keep)

    def _take(self, request: ProviderRequest, required: bool) -> RecordedExchange:
        digest = request.digest()
        with self._lock:
            if not self._differences:
                for place, call in enumerate(self.calls):
                    if call.digest == digest:
                        return self.calls.pop(place)
                alike = [call for call in self.calls if call.required == required]
                self._differences = _differences(request.parts(), alike, required)
        raise NotRecorded("this request is not in the recording")


@contextlib.contextmanager
def using(tape: Tape | None) -> Iterator[None]:
    """Send this thread's model requests through a tape until the block ends."""
    token = CURRENT_TAPE.set(tape)
    try:
        yield
    finally:
        CURRENT_TAPE.reset(token)


def _differences(
    parts: dict[RequestPart, str], calls: list[RecordedExchange], required: bool
) -> list[RequestDifference]:
    """Compare a request with the recorded one that is most like it."""
    if not calls:
        return [RequestDifference(where="a request that was not made before")]
    nearest = min(calls, key=lambda call: len(parts.keys() ^ set(call.parts)))
    recorded = dict.fromkeys(nearest.parts)
    gone = [part for part in recorded if part not in parts]
    masked = {(part.where, part.masked_hash) for part in gone}
    found: dict[str, RequestDifference] = {}
    for part in (part for part in parts if part not in recorded):
        changing = (part.where, part.masked_hash) in masked and CHANGING_TEXT.search(parts[part])
        # An edit says more about the change than a date beside it does.
        if part.where not in found or (found[part.where].changing and not changing):
            text = "" if part.where.startswith(_UNQUOTED) else parts[part]
            quoted = changing[0] if changing and text else ""
            found[part.where] = RequestDifference(where=part.where, text=text, changing=quoted)
    for part in gone:
        found.setdefault(
            part.where, RequestDifference(where=f"something removed from {part.where}")
        )
    listed = list(found.values()) or [RequestDifference(where="the order or layout of a request")]
    suffix = "" if required else " for the judge, the played user or an embedding"
    shown = listed[:_MOST_DIFFERENCES]
    return [each.model_copy(update={"where": each.where + suffix}) for each in shown]
