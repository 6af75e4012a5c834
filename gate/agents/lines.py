"""The driver for `python`, `command` and `docker` agents, which all speak JSON lines."""

import json
from contextlib import ExitStack, suppress
from typing import Any

from gate.agents.exchange import Exchange, agent_error
from gate.agents.pool import AgentPool, AgentProcess, crash_failure
from gate.errors import AgentFailure, ProviderOutage
from gate.process.worker import WorkerDied
from gate.records.config import Config
from gate.records.protocols import Session
from gate.spans.otel import read_otel


class LineAgent:
    """An `Agent` that plays each trial on a process from its pool."""

    def __init__(self, config: Config, pool: AgentPool) -> None:
        self._config, self._pool = config, pool

    def converse(self, session: Session) -> None:
        exchange = Exchange(self._config, session)
        while exchange.message is not None:
            with self._pool.lend(session) as process:
                self.play(process, exchange)

    def play(self, process: AgentProcess, exchange: Exchange, relay: str | None = None) -> None:
        """Play turns on one process. `relay` is the origin at which it sees the gate's server."""
        with ExitStack() as stack:
            addresses = None
            if process.wants_server:
                with exchange.session.paused():
                    from gate.proxy.server import serving

                addresses = stack.enter_context(serving(exchange, self._config.agent.serve, relay))
            self._take_turns(process, exchange, addresses)

    def close(self) -> None:
        self._pool.close()

    def _take_turns(
        self, process: AgentProcess, exchange: Exchange, addresses: dict[str, str] | None
    ) -> None:
        """Play turns until the conversation ends, or the process exits after finishing a turn."""
        session, worker = exchange.session, process.worker
        try:
            while True:
                worker.send(exchange.turn_message(addresses), session.remaining())
                exchange.end_turn(exchange.take_reports(_await_reply(process, exchange)))
                if exchange.message is None:
                    return
                try:
                    process.await_ready(session.remaining())
                except WorkerDied:
                    return
                except TimeoutError:
                    detail = 'after its reply, the agent did not send {"type": "ready"} again'
                    raise AgentFailure("timeout", detail) from None
        except TimeoutError:
            raise AgentFailure(
                "timeout", f"no reply in {self._config.limits.seconds:g} s"
            ) from None
        except WorkerDied as death:
            raise crash_failure(worker, session, f"the agent {death}") from None
        finally:
            if logged := worker.take_stderr():
                session.log(logged)


def _await_reply(process: AgentProcess, exchange: Exchange) -> dict[str, Any]:
    session = exchange.session
    while (message := _receive(process, session)).get("type") != "reply":
        if answer := _handle(message, exchange):
            process.worker.send(answer, session.remaining())
    del message["type"]
    return message


def _receive(process: AgentProcess, session: Session) -> dict[str, Any]:
    """Wait for a message until the session's deadline, which may move meanwhile."""
    while True:
        with suppress(TimeoutError):
            return process.receive(session.remaining())


def _handle(message: dict[str, Any], exchange: Exchange) -> dict[str, Any] | None:
    """Act on a message that is not the reply. Return the answer to send, if it needs one."""
    session = exchange.session
    match message.get("type"):
        case "call":
            result = exchange.call(str(message.get("name")), message.get("args", {}))
            return {"type": "result", "id": message.get("id"), "result": result.for_agent}
        case "step":
            session.step()
            return {"type": "state", "state": session.view()}
        case "say":
            session.say(_said(message))
        case "report":
            exchange.report({key: value for key, value in message.items() if key != "type"})
        case "spans":
            try:
                exchange.add_spans(read_otel(message.get("spans")))
            except ValueError as error:
                raise AgentFailure("crashed", f"the agent's spans are invalid: {error}") from None
        case "error":
            raise ProviderOutage() if session.provider_failed else agent_error(message)
        case "ready":
            raise AgentFailure("crashed", 'the agent sent "ready" before any "type": "reply"')
        case _:
            session.log(json.dumps(message, ensure_ascii=False) + "\n")
    return None


def _said(message: dict[str, Any]) -> str:
    """Return the text of a `say`. As in a reply, data or text under another key becomes JSON."""
    text = message.get("text")
    if text in (None, ""):
        text = {key: value for key, value in message.items() if key not in ("type", "text")} or ""
    return text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
