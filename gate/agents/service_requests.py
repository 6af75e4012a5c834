"""The request that a turn becomes for an `http` agent: its address, headers and body."""

import json
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from gate.errors import AgentUnavailable, Unmeasured
from gate.process.environment import granted
from gate.records.agent import AgentConfig, with_port
from gate.syntax.scope import Scope
from gate.syntax.template_errors import TemplateFault
from gate.syntax.template_values import as_text
from gate.syntax.templates import compile_value

HEADER_SCOPE = Scope.of("trial", "seed")
BODY_SCOPE = Scope.of("message", "history", "messages", "trial", "seed", "tools", "server")


class ServiceRequest(NamedTuple):
    url: str
    headers: dict[str, str]
    body: bytes


class RequestTemplate:
    """The requests of one service. `port` is where the gate has started it, if it has."""

    def __init__(self, agent: AgentConfig, port: int | None) -> None:
        assert agent.service
        self._service, self._key, self._port = agent.service, agent.api_key_env, port
        self._body = compile_value(self._service.body, BODY_SCOPE)

    def fill(self, turn: dict[str, Any]) -> ServiceRequest:
        """Return the request for a turn. Raises `Unmeasured` if it cannot be made."""
        try:
            body = json.dumps(self._fill_body(turn)).encode()
            return ServiceRequest(self._url(), self._headers(turn), body)
        except TemplateFault as fault:
            raise Unmeasured(f"a template in `http` cannot be filled in: {fault}") from None

    def _url(self) -> str:
        url, name = self._service.url or "", self._service.url_env
        if name and not is_address(url := _variable(name)):
            raise AgentUnavailable(f"{name} does not hold a plain http or https address")
        return with_port(url, self._port) if self._port else url

    def _headers(self, turn: dict[str, Any]) -> dict[str, str]:
        headers = {"traceparent": turn["traceparent"]}
        if self._key:
            headers["authorization"] = f"Bearer {_header_variable(self._key)}"
        for name, value in self._service.headers.items():
            if isinstance(value, str):
                headers[name] = as_text(compile_value(value, HEADER_SCOPE)(turn)).strip()
            else:
                headers[name] = _header_variable(value.env)
        return headers

    def _fill_body(self, turn: dict[str, Any]) -> Any:
        messages = [*turn["history"], {"role": "user", "content": turn["message"]}]
        body = self._body(turn | {"messages": messages})
        if self._service.api:
            # The API requires a model, even of a service that has only one.
            return {"model": "default", "messages": messages} | (body or {})
        return turn if body is None else body


def is_address(url: str) -> bool:
    """Return whether this is an http or https address that holds no password."""
    try:
        parts = urlsplit(url)
        plain = parts.port != 0 and not parts.username and url.isprintable() and " " not in url
    except ValueError:
        return False
    return plain and parts.scheme in ("http", "https") and bool(parts.hostname)


def _variable(name: str) -> str:
    if not (value := granted([name]).get(name)):
        raise AgentUnavailable(f"{name} is not set, and the agent's service needs it")
    return value


def _header_variable(name: str) -> str:
    if not ((value := _variable(name)).isascii() and value.isprintable()):
        reason = "holds a line break or a character beyond ASCII"
        raise AgentUnavailable(f"{name} {reason}, so it cannot be sent in a header")
    return value
