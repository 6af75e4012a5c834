"""The one driver of the JSON-lines protocol that `python`, `command` and `docker` agents speak."""

import time
from contextlib import AbstractContextManager
from typing import Any, Protocol

from gate.agents.exchange import Exchange, raised, shown
from gate.errors import AgentFailure
from gate.process.worker import Worker, WorkerDied
from gate.records.config import Config
from gate.records.protocols import Session


class Programs(Protocol):
    """Where running copies of an agent come from."""

    def lend(self, session: Session) -> AbstractContextManager["Program"]:
        """One that is ready for a turn and holds nothing of another trial."""

    def close(self) -> None:
        """End them all, even those that are lent."""


class Program:
    """A running agent, and whether it has said that it is ready for a turn."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.wants_server = False

    def await_ready(self, seconds: float) -> None:
        """Whatever else it sends first is left over from the last turn, and is dropped."""
        deadline = time.monotonic() + seconds
        while (message := self.worker.receive(deadline - time.monotonic())).get("type") != "ready":
            if message.get("type") == "error":
                raise raised(message)
        self.wants_server = message.get("server") is True


class LineAgent:
    def __init__(self, config: Config, programs: Programs) -> None:
        self._config, self._programs = config, programs

    def converse(self, session: Session) -> None:
        exchange = Exchange(self._config, session)
        while exchange.message is not None:
            with self._programs.lend(session) as program:
                self._take_turns(program, exchange)

    def close(self) -> None:
        self._programs.close()

    def _take_turns(self, program: Program, exchange: Exchange) -> None:
        """Until the conversation ends, or the program does after a finished turn."""
        session, worker = exchange.session, program.worker
        try:
            while True:
                worker.send(exchange.turn(), session.remaining())
                exchange.end_turn(_await_reply(worker, exchange))
                if exchange.message is None:
                    return
                try:
                    program.await_ready(session.remaining())
                except WorkerDied:
                    return
        except TimeoutError:
            raise AgentFailure(
                "timeout", f"no reply in {self._config.limits.seconds:g} s"
            ) from None
        except WorkerDied as death:
            raise crash(worker, session, f"the agent {death}") from None
        finally:
            if logged := worker.take_stderr():
                session.log(logged)


def crash(worker: Worker, session: Session, what: str) -> AgentFailure:
    """A failure that quotes the line of the program's log most likely to say why."""
    logged = worker.take_stderr()
    session.log(logged)
    lines = [line.strip() for line in logged.splitlines() if line.strip()]
    last = ([line for line in lines if "error" in line.lower()] or lines)[-1:]
    return AgentFailure("crashed", ": ".join([what, *last])[:500])


def _await_reply(worker: Worker, exchange: Exchange) -> dict[str, Any]:
    session = exchange.session
    while True:
        message = worker.receive(session.remaining())
        answer: dict[str, Any] | None = None
        match message.pop("type", None):
            case "reply":
                return message
            case "error":
                raise raised(message)
            case "call":
                result = exchange.call(str(message.get("name")), message.get("args", {}))
                answer = {"type": "result", "id": message.get("id"), "result": shown(result)}
            case "step":
                session.step()
                answer = {"type": "state", "state": session.view()}
            case "say":
                session.say(str(message.get("text", "")))
            case "report":
                exchange.report(message)
            case "ready":
                raise AgentFailure("crashed", 'the agent sent "ready" before a "type": "reply"')
            case _:
                session.log(f"{message}\n")
        if answer:
            worker.send(answer, session.remaining())
