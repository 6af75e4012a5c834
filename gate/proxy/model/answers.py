"""Reading a model's answer, whole or streamed, and writing it out again for the agent."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from gate.providers.exchange import OpenResponse, Response
from gate.providers.faults import AttemptFailed, parse_response
from gate.providers.wire import Json, MalformedAnswer, Turn, separate_reasoning
from gate.proxy.formats.base import FORMAT_ERRORS, Format, Part, data_in
from gate.proxy.model.events import StreamEvent, events_in


@dataclass(slots=True)
class ModelAnswer:
    """A provider's successful response. `turn` is None if it is not in the request's format."""

    format: Format
    response: Response
    turn: Turn | None = None
    parts: list[Part] = field(default_factory=list)
    data: Json = field(default_factory=dict)
    chunks: list[Json] | None = None
    """For a stream, the data of its events."""
    held: list[StreamEvent] | None = None
    """For server-sent events, those that the agent has not been given yet."""

    def for_agent(self, *, without: list[Part], drop_usage: bool) -> Response:
        """Return what is left to send, without some calls. With none, the bytes are unchanged."""
        body, chunks = self.response.body, self.chunks
        if without and chunks is not None:
            chunks = self.format.without(chunks, {part.index for part in without})
            body = json.dumps(chunks).encode()
        elif without:
            for part in without:
                del part.holder[part.index]
            body = json.dumps(self.data).encode()
        if self.held is not None:
            kept = {id(chunk) for chunk in chunks or [] if not (drop_usage and _is_usage(chunk))}
            events = [each for each in self.held if each.chunk is None or id(each.chunk) in kept]
            body = b"".join(each.rewritten() if without else each.raw for each in events)
        return self.response._replace(body=body)


def read_whole(format: Format, response: Response, position: int) -> ModelAnswer:
    """Read an answer that is one JSON value. A provider's error raises `AttemptFailed`."""
    answer = ModelAnswer(format, response)
    is_list = response.status < 300 and response.body.lstrip().startswith(b"[")
    # Gemini streams a JSON list, unless it is asked for server-sent events.
    if is_list and isinstance(listed := data_in(response.body.decode(errors="replace")), list):
        answer.chunks = [chunk for chunk in listed if isinstance(chunk, dict)]
        for chunk in answer.chunks:
            _raise_if_error(chunk)
    else:
        answer.data = parse_response(response.status, response.headers, response.body)
    return _with_turn(answer, position)


def read_stream(
    format: Format, response: OpenResponse, position: int, pass_on: Callable[[bytes], None] | None
) -> ModelAnswer:
    """Read server-sent events, and give each to `pass_on` as it arrives.

    Events are held back from the first call or the end of the answer onwards. A framework may run
    a tool as soon as its call arrives, so the call must be in the trace by then. A provider's
    error, or a stream that ends too soon, raises `AttemptFailed`.
    """
    events: list[StreamEvent] = []
    held: list[StreamEvent] = []
    complete = False
    for event in events_in(response.chunks):
        events.append(event)
        complete |= event.data == "[DONE]" or _holds(format.is_last, event.chunk)
        if event.chunk:
            _raise_if_error(event.chunk)
        if pass_on and event.raw and not (complete or held or _holds(format.has_call, event.chunk)):
            pass_on(event.raw)
        else:
            held.append(event)
    if not complete:
        raise AttemptFailed("the stream ended before the answer did")
    whole = Response(response.status, response.headers, b"".join(each.raw for each in events))
    chunks = [event.chunk for event in events if event.chunk is not None]
    return _with_turn(ModelAnswer(format, whole, chunks=chunks, held=held), position)


def _with_turn(answer: ModelAnswer, position: int) -> ModelAnswer:
    try:
        if answer.chunks is not None:
            answer.data = answer.format.joined(answer.chunks)
        turn = answer.format.read(answer.data, position)
        answer.parts = list(answer.format.parts(turn.items))
        separate_reasoning(turn)
        answer.turn = turn
    except MalformedAnswer as error:
        raise AttemptFailed(f"the answer cannot be used: {error}") from error
    except FORMAT_ERRORS:
        pass
    return answer


def _holds(test: Callable[[Json], bool], chunk: Json | None) -> bool:
    try:
        return chunk is not None and test(chunk)
    except FORMAT_ERRORS:
        return False


def _is_usage(chunk: Json) -> bool:
    return bool(chunk.get("usage")) and not chunk.get("choices")


def _raise_if_error(chunk: Json) -> None:
    if chunk.get("type") == "response.failed":
        chunk = chunk.get("response") or {}
    elif chunk.get("type") == "error" and "error" not in chunk:
        chunk = {"error": chunk}
    if chunk.get("error"):
        parse_response(200, {}, json.dumps(chunk).encode())
