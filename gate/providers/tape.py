"""Recording one trial's model requests, or answering them from its recording."""

import contextlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from typing import Literal, TypeVar

from gate.errors import Unmeasured
from gate.providers.exchange import OpenResponse
from gate.providers.faults import AttemptFailed
from gate.providers.renaming import renamed_in_response
from gate.providers.request_parts import CHANGING_TEXT, ProviderRequest
from gate.records.recording import RecordedExchange, RequestDifference, RequestPart
from gate.syntax.path_names import PathNames

T = TypeVar("T")
Read = Callable[[OpenResponse], T]
Purpose = Literal["turn", "other", "suite"]
"""The agent's next turn, another request of the agent's, or the judge's or played user's."""

CURRENT_TAPE: ContextVar["Tape | None"] = ContextVar("tape", default=None)
"""The tape of the trial that this thread is playing or scoring."""

_LASTING = ("give-up", "too-long", "malformed", "blocked")
_MOST_DIFFERENCES = 5
_SUFFIXES: dict[Purpose, str] = {
    "turn": "",
    "other": " for an embedding or the like",
    "suite": " for the judge or the played user",
}
# These may hold a secret that no variable of the config names.
_UNQUOTED = ("the header", "the provider's address")


NOT_RECORDED = "this request is not in the recording"


class NotRecorded(Unmeasured):
    """A replay made a request that its recording does not hold."""


class Tape:
    """One trial's calls. With `recorded` it replays them, and otherwise it records. Thread-safe.

    With `slowly`, each of the agent's turns takes as long as it once did.
    """

    def __init__(
        self, recorded: list[RecordedExchange] | None = None, *, slowly: bool = False
    ) -> None:
        self.replays, self._slowly = recorded is not None, slowly
        self.refused: set[Purpose] = set()
        """The purposes of the requests that the recording could not answer."""
        self.calls = list(recorded or [])
        """Those recorded so far or, in a replay, those not yet asked for."""
        self.paths = PathNames()
        """The trial's random folders, which a recording holds only by their names."""
        self._differences: list[RequestDifference] = []
        self._lock = threading.Lock()

    def exchange(
        self,
        request: ProviderRequest,
        send: Callable[[Read[T]], T],
        read: Read[T],
        *,
        purpose: Purpose,
        took: Callable[[float], None],
    ) -> T:
        """Return what `read` makes of the response, which is recorded or replayed.

        A replay never calls `send`. It gives `took` the seconds that the provider once needed.
        """
        names = self.paths.recorded
        request = replace(request, body=_replaced(request.body, names))
        if not self.replays:
            return self._record(request, send, read, required=purpose == "turn")
        call = self._take(request, purpose)
        headers, body = {"content-type": call.content_type}, call.body.encode("latin-1")
        body = _replaced(body, {name: path for path, name in names.items()})
        if self._slowly and call.required:
            return read(OpenResponse(call.status, headers, _spread(body, call.seconds)))
        took(call.seconds)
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
                body=renamed_in_response(bytes(body), self.paths.recorded).decode("latin-1"),
                seconds=round(time.monotonic() - began, 2),
            )
            self.calls.append(call)

        def read_and_keep(response: OpenResponse) -> T:
            try:
                value = read(response._replace(chunks=copied(response.chunks)))
            except AttemptFailed as failure:
                # A refusal is the provider's answer to this request. An outage is not.
                if failure.remedy in _LASTING:
                    keep(response)
                raise
            if value is not None:
                keep(response)
            return value

        return send(read_and_keep)

    def _take(self, request: ProviderRequest, purpose: Purpose) -> RecordedExchange:
        digest, required = request.digest(), purpose == "turn"
        with self._lock:
            if not self._differences:
                for place, call in enumerate(self.calls):
                    if (call.digest, call.required) == (digest, required):
                        return self.calls.pop(place)
                alike = [call for call in self.calls if call.required == required]
                self._differences = _differences(request.parts(), alike, _SUFFIXES[purpose])
            self.refused.add(purpose)
        raise NotRecorded(NOT_RECORDED)


@contextlib.contextmanager
def using(tape: Tape | None) -> Iterator[None]:
    """Send this thread's model requests through a tape until the block ends."""
    token = CURRENT_TAPE.set(tape)
    try:
        yield
    finally:
        CURRENT_TAPE.reset(token)


def _spread(body: bytes, seconds: float) -> Iterator[bytes]:
    """Yield a body's lines evenly over these seconds, as a stream would arrive."""
    lines, began = body.splitlines(keepends=True), time.monotonic()
    for number, line in enumerate(lines, 1):
        time.sleep(max(0, began + seconds * number / len(lines) - time.monotonic()))
        yield line


def _replaced(body: bytes, names: dict[str, str]) -> bytes:
    """Replace text inside JSON, however that writes characters beyond ASCII."""
    for old, new in names.items():
        for form in {json.dumps(old), json.dumps(old, ensure_ascii=False)}:
            body = body.replace(os.fsencode(form[1:-1]), json.dumps(new)[1:-1].encode())
    return body


def _differences(
    parts: dict[RequestPart, str], calls: list[RecordedExchange], suffix: str
) -> list[RequestDifference]:
    """Compare a request with the recorded one that is most like it."""
    if not calls:
        return [RequestDifference(where=f"an added request{suffix}")]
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
    shown = listed[:_MOST_DIFFERENCES]
    return [each.model_copy(update={"where": each.where + suffix}) for each in shown]
