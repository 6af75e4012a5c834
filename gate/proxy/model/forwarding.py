"""Answering one of the agent's requests: from the provider, and from the world where it stands in.

When the model calls a tool that the world declares, the world answers and the model is asked
again. The agent is given only the model's last answer, so its own tool of that name never runs.
"""

import contextlib
import copy
import time
from functools import partial

from gate.errors import AgentFailure, Unmeasured
from gate.providers.exchange import OpenResponse, Response
from gate.providers.faults import AttemptFailed, parse_response
from gate.providers.finish import failure_of
from gate.providers.wire import Json, RequestedCall
from gate.proxy.formats.base import FORMAT_ERRORS, Format, Part
from gate.proxy.formats.routes import calls_no_tools, format_of
from gate.proxy.hosting import decoded
from gate.proxy.model.answers import ModelAnswer, read_stream, read_whole
from gate.proxy.model.events import EVENT_STREAM, events_in
from gate.proxy.model.memory import Hidden, HiddenCall
from gate.proxy.model.requests import ModelRequest
from gate.proxy.model.sending import Abandoned, Outlet, Sender, SendFailed, error_response
from gate.proxy.model.session import ProxiedSession
from gate.proxy.model.upstream import AgentRequest, Upstream
from gate.records.protocols import ToolResult

_UNREADABLE = "the proxy cannot read this traffic"
_REPEATED = (
    "the agent repeated a request after an outage or its own timeout, and the world had already "
    "answered calls for it, which would count twice; check the provider and the client's timeout"
)


def forward(
    request: AgentRequest, upstream: Upstream, session: ProxiedSession, outlet: Outlet
) -> Response | None:
    """Return the response for the agent, or the rest of it if `outlet` has been started.

    None means that the response must be broken off.
    """
    sender = Sender(request, upstream, session, outlet)
    with session.traffic.request():
        try:
            with session.running():
                read = _read(request, session)
            if read:
                return upstream.for_agent(_Forwarding(*read, sender, session).answer())
            return upstream.for_agent(_pass_through(request, sender, session))
        except SendFailed as failure:
            return failure.response
        except Abandoned:
            return None
        except (AgentFailure, Unmeasured) as fault:
            sender.note_failure(fault, "never")
            return None if outlet.started else error_response(410, str(fault))


def _read(request: AgentRequest, session: ProxiedSession) -> tuple[ModelRequest, Format] | None:
    if format := format_of(request.method, request.path):
        with contextlib.suppress(*FORMAT_ERRORS):
            return ModelRequest(request, format, session), format
    return None


def _pass_through(request: AgentRequest, sender: Sender, session: ProxiedSession) -> Response:
    """Forward a request that the proxy does not read. Only a provider's outage is retried."""
    if not calls_no_tools(request.method, request.path):
        body = request.body
        with contextlib.suppress(ValueError):
            body = decoded(body, request.headers.get("content-encoding"))
        with session.running():
            session.trial.record("model", "unknown", details={"unread": request.path})
            _note_unread(body, f"POST {request.path}", session)

    def read(response: OpenResponse) -> tuple[Response, Response]:
        if response.status < 300 and EVENT_STREAM in response.headers.get("content-type", ""):
            for event in events_in(response.chunks):
                sender.pass_on(response, event.raw)
        whole = sender.whole(response)
        if whole.status in (401, 402, 408, 429) or whole.status >= 500:
            parse_response(whole.status, whole.headers, whole.body)
        return whole, whole

    response = sender.send(partial(sender.exchange, request, read, "other")).value
    sender.note_success(by_model=False)
    return response


def _note_unread(body: bytes, what: str, session: ProxiedSession) -> None:
    """Make the checks on calls unknown. If a tool of the world may be called, end the trial."""
    session.trial.missed_calls()
    session.trial.log(f"gate: {_UNREADABLE}: {what}\n")
    if named := sorted(name for name in session.stand_ins if f'"{name}"'.encode() in body):
        reason = f"{_UNREADABLE} ({what}), so the world cannot stand in for {named[0]}"
        raise Unmeasured(f"{reason}; use a chat, Responses, Messages or generateContent request")


class _Forwarding:
    """The work of answering one request that asks a model for its next turn."""

    def __init__(
        self, request: ModelRequest, format: Format, sender: Sender, session: ProxiedSession
    ) -> None:
        self._request, self._format, self._sender, self._session = request, format, sender, session
        self._hidden = Hidden()
        self._added: Json = {}

    def answer(self) -> Response:
        request, session, sender = self._request, self._session, self._sender
        with session.running():
            if (was_left := session.half_answered.get(sender.identity)) and was_left():
                raise Unmeasured(_REPEATED)
            session.offered |= request.offered
            session.recorder.own_results(request.parts)
            request.edited |= session.memory(self._format).restore(request.items)
        while True:
            answer, span = self._ask()
            with session.running():
                taken = self._settle(answer, span)
            if taken is not None:
                session.half_answered.pop(sender.identity, None)
                return answer.for_agent(without=taken, drop_usage=bool(self._added))
            session.half_answered[sender.identity] = lambda: sender.outlet.gone

    def _ask(self) -> tuple[ModelAnswer, int]:
        """Get the model's next turn and record it. Return it with its span."""
        session, sender = self._session, self._sender
        with session.running():
            session.step()
        prompt, began = self._request.prompt(), time.monotonic()
        try:
            sent = sender.send(self._attempt)
        except SendFailed as failure:
            with contextlib.suppress(AgentFailure, Unmeasured), session.running():
                session.recorder.model_call(prompt, time.monotonic() - began, error=str(failure))
            raise
        answer, turn = sent.value, sent.value.turn
        usage = None
        if turn and turn.used:
            with session.paused():  # The table of prices is loaded on first use.
                pricing = sender.upstream.pricing(prompt.model)
                usage = pricing.usage(turn.used | {"retries": sent.retries})
        sender.note_success(by_model=True)
        with session.running():
            span = session.recorder.model_call(prompt, sent.seconds, turn, answer.parts, usage)
        return answer, span

    def _attempt(self) -> tuple[Response, ModelAnswer]:
        upstream, request = self._sender.upstream, self._request
        asks = upstream.takes_usage_request
        self._added = self._format.asking_for_usage(request.body) if asks else {}
        answer = self._sender.exchange(
            request.for_provider(self._added), self._read, "turn", self._added
        )
        return (answer.response, answer) if answer else self._attempt()

    def _read(self, response: OpenResponse) -> ModelAnswer | None:
        """Read an answer. Return None if the provider refuses the fields that the proxy added."""
        request, sender, position = self._request, self._sender, len(self._request.items)
        if response.status < 300 and EVENT_STREAM in response.headers.get("content-type", ""):
            # Any stream may turn out to call the world, and then none of it is for the agent.
            may_call_world = self._hidden.items or request.offered & request.stand_ins
            pass_on = None if may_call_world else partial(sender.pass_on, response)
            return read_stream(self._format, response, position, pass_on)
        whole = sender.whole(response)
        if whole.status in (400, 422) and any(key.encode() in whole.body for key in self._added):
            sender.upstream.takes_usage_request = False
            return None
        if whole.status in (404, 409) and request.continues_thread:
            # The client then sends the whole conversation as a new thread.
            raise AttemptFailed(f"HTTP {whole.status}: the thread cannot be continued", "give-up")
        return read_whole(self._format, whole, position)

    def _settle(self, answer: ModelAnswer, span: int) -> list[Part] | None:
        """Act on an answer's calls. Return those to hide from the agent, or None to ask again."""
        request, session, turn = self._request, self._session, answer.turn
        if turn is None:
            _note_unread(answer.response.body, "an answer in an unknown format", session)
            self._sender.note_failure(Unmeasured(f"{_UNREADABLE}: an answer"), "any reply")
            return []
        if self._sender.outlet.gone and not self._sender.outlet.started:
            raise Abandoned
        calls = [part for part in answer.parts if part.kind == "call"]
        taken = [call for call in calls if request.stand_in_for(call.name)]
        request.note_answer(answer.data)
        failure = failure_of(turn)
        session.cut_off = (turn.text, failure) if failure else None
        if failure and taken:
            raise failure
        answered = []
        for part in answer.parts:
            if part in taken:
                result = self._stand_in(part, span)
                answered.append((RequestedCall(part.id, part.name, part.value), result))
            elif part.kind == "hosted" or (part.kind == "call" and request.is_own(part.name)):
                session.recorder.own_call(part, span)
        results = self._format.results(answered, turn.items) if answered else []
        if taken and len(taken) == len(calls):
            self._hidden.items += copy.deepcopy([*turn.items, *results])
            request.continue_with(answer.data, turn.items, results)
            return None
        for number, part in enumerate(self._format.parts(results)):
            call = taken[number]
            self._hidden.calls.append(HiddenCall(calls.index(call) - number, call.raw, part.raw))
        shown = [part for part in answer.parts if part not in taken]
        session.memory(self._format).remember(request.parts, shown, self._hidden)
        return taken

    def _stand_in(self, call: Part, span: int) -> ToolResult:
        """Answer a call from the world. A tool that the agent did not offer does not execute."""
        trial, meant = self._session.trial, self._request.stand_in_for(call.name) or ""
        if meant in self._request.offered and all(tool.name != call.name for tool in trial.tools):
            # This trial's world cannot answer the call, though the real tool might have run.
            trial.missed_calls(meant)
            trial.log(
                f"gate: {call.name} was refused: this case's world has no tool of that name\n"
            )
        elif call.name in self._request.offered:
            return trial.call(call.name, call.value, span)
        trial.count_call()
        refusal = f"There is no tool {call.name}."
        trial.record("tool", call.name, parent=span, input=call.value, error=refusal)
        if self._sender.outlet.started:
            raise AgentFailure("crashed", f"the model called {call.name}, which was not offered")
        return ToolResult(error=refusal)
