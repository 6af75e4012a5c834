"""The `http` agent: a running service that receives each turn and calls the tool server."""

import contextlib
import json
import time
from typing import Any

from gate.agents.exchange import Exchange, agent_error
from gate.errors import AgentFailure, AgentUnavailable, Unmeasured
from gate.process.environment import granted
from gate.providers.http import Address, NoResponse, Response, TimedOut, Unreachable
from gate.proxy.server import serving
from gate.records.config import Config
from gate.records.protocols import Session
from gate.syntax.wording import shortened

_EXPORT_SECONDS = 8
"""OpenTelemetry's SDKs send a batch every five seconds."""
_MISADDRESSED = (301, 302, 303, 307, 308, 401, 403, 404, 405)
_UNAVAILABLE = (408, 429, 502, 503, 504)


class ServiceAgent:
    """An `Agent` that posts each turn to `url`."""

    def __init__(self, config: Config, url: str) -> None:
        self._config, self._url = config, url
        self._in_flight: set[Address] = set()
        self._closed = False
        self._sends_spans: bool | None = None
        """Whether any wait for spans has succeeded. None before the first wait."""

    def converse(self, session: Session) -> None:
        exchange = Exchange(self._config, session)
        with serving(exchange, self._config.agent.serve) as addresses:
            while exchange.message is not None:
                response = self._post(exchange.turn_message(addresses), session)
                reply = exchange.take_reports(_read_reply(response))
                if self._config.agent.own_tools and self._sends_spans is not False:
                    began = time.monotonic()
                    arrived = exchange.activity.await_spans(_EXPORT_SECONDS)
                    self._sends_spans = arrived or bool(self._sends_spans)
                    session.extend_deadline(time.monotonic() - began)
                exchange.end_turn(reply)

    def close(self) -> None:
        self._closed = True
        for address in list(self._in_flight):
            address.close()

    def _post(self, turn: dict[str, Any], session: Session) -> Response:
        # Each turn gets a new connection. The service could close a kept one as idle just as we
        # use it, and that would look like a crash.
        headers = {
            "traceparent": turn["traceparent"],
            "connection": "close",
            **self._authorization(),
        }
        try:
            with contextlib.ExitStack() as stack:
                address = Address(self._url, headers)
                stack.callback(address.close)
                self._in_flight.add(address)
                stack.callback(self._in_flight.discard, address)
                return address.post(json.dumps(turn).encode(), session.remaining())
        except TimedOut:
            seconds = self._config.limits.seconds
            raise AgentFailure("timeout", f"no reply in {seconds:g} s") from None
        except NoResponse as error:
            if self._closed or isinstance(error, Unreachable):
                raise Unmeasured(f"the agent's service is not running: {error}") from error
            raise AgentFailure("crashed", f"the service did not answer: {error}") from error

    def _authorization(self) -> dict[str, str]:
        if (name := self._config.agent.api_key_env) is None:
            return {}
        if not (key := granted([name]).get(name)):
            raise AgentUnavailable(f"{name} is not set, and the agent's service needs it")
        return {"authorization": f"Bearer {key}"}


def _read_reply(response: Response) -> dict[str, Any]:
    text = response.body.decode("utf-8-sig", errors="replace")
    is_text = response.headers.get("content-type", "").startswith("text/plain")
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = text if is_text else None
    if isinstance(body, dict) and body.get("error") and body.get("cause") in ("provider", "key"):
        raise agent_error(body)
    summary = f"the service answered {response.status}: {shortened(text, 300)}"
    if response.status in _MISADDRESSED:
        raise AgentUnavailable(f"{summary} (check `http` and `api_key_env` in the agent's config)")
    if response.status in _UNAVAILABLE:
        raise Unmeasured(summary)
    if response.status >= 300:
        raise AgentFailure("crashed", summary)
    if not isinstance(body, dict):
        if not (is_text or isinstance(body, str)):
            raise AgentFailure(
                "crashed", f"{summary}, which is neither a JSON object nor plain text"
            )
        return {"reply": text if is_text else body}
    return {key: value for key, value in body.items() if (key, value) != ("type", "reply")}
