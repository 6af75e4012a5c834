"""Finding the problems in an agent's `http` settings without sending a request."""

import re
from typing import Any

from gate.agents.service_requests import BODY_SCOPE, HEADER_SCOPE, is_address
from gate.errors import Problem
from gate.records.agent import PORT_PLACEHOLDER, AgentConfig, with_port
from gate.records.service import HttpSettings, header_faults
from gate.syntax.located import PathProblems, Steps
from gate.syntax.paths import path_problem
from gate.syntax.scope import Scope
from gate.syntax.template_errors import TemplateFault
from gate.syntax.templates import compile_value

_STARTED_ADDRESS = re.compile(r"https?://(127\.0\.0\.1|localhost|\[::1\]):\{port\}([/?]|$)")


def service_problems(agent: AgentConfig) -> PathProblems:
    """Yield each problem, with the path of its key within the agent's mapping."""
    if (service := agent.service) is None:
        return
    if problem := _address_problem(service.url, started=agent.start is not None):
        key = "url" if service.url_env is None else "url_env"
        yield ("http",) if isinstance(agent.http, str) else ("http", key), problem
    for path, problem in (*_header_problems(service, agent), *_body_problems(service)):
        yield ("http", *path), problem
    if service.reply and (problem := path_problem(service.reply)):
        yield ("http", "reply"), problem


def _address_problem(url: str | None, *, started: bool) -> Problem | None:
    if url is not None and PORT_PLACEHOLDER.search(url) and not started:
        advice = "add `start`, or write the port of a service that is already running"
        return Problem("bad-port", "without `start`, nothing fills in {port}", advice)
    if url is not None and not is_address(with_port(url, 1)):
        advice = "write it like http://127.0.0.1:8000/turn, and name any key in api_key_env"
        return Problem("bad-url", "this is not a plain http or https address", advice)
    if started and not _STARTED_ADDRESS.match(url or ""):
        message = "this is not the address of the service that `start` runs for each version"
        return Problem("bad-port", message, "write it like http://127.0.0.1:{port}/turn")
    return None


def _header_problems(service: HttpSettings, agent: AgentConfig) -> PathProblems:
    from_key = ["authorization"] if agent.api_key_env else []
    for name, message, advice in header_faults(service.headers, *from_key):
        yield ("headers", name), Problem("bad-header", message, advice)
    for name, value in service.headers.items():
        if isinstance(value, str):
            yield from _template_problems(("headers", name), value, HEADER_SCOPE)


def _body_problems(service: HttpSettings) -> PathProblems:
    faults = list(_template_problems(("body",), service.body, BODY_SCOPE))
    yield from faults
    if not isinstance(service.body, dict | None if service.api else dict | list | None):
        advice = 'write it like {query: "{{ message }}"}; it is sent as JSON'
        yield ("body",), Problem("bad-value", '"body" must be a mapping', advice)
    elif not (faults or service.sends("message")):
        advice = 'put "{{ message }}" in it, with the quotes'
        yield ("body",), Problem("bad-template", "the body never holds the user's message", advice)


def _template_problems(at: Steps, template: Any, scope: Scope) -> PathProblems:
    try:
        compile_value(template, scope)
    except TemplateFault as fault:
        yield at, Problem("bad-template", str(fault), fault.advice)
