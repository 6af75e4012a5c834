"""Collect the text that the agent had been given before a reply."""

from collections.abc import Iterator
from typing import Any

from gate.checks.context import CheckContext
from gate.records.case import BoundCase
from gate.records.checks import Check
from gate.records.trace import Span


def supplied(context: CheckContext, reply: Span) -> list[str]:
    """Return each text that the user, the prompt or a tool had supplied before `reply`.

    The arguments of a write that executed count too, since the call made them true.
    """
    case, agent = context.case.case, context.case.config.agent
    given: list[Any] = [case.input, [message.content for message in case.history], agent.system]
    given += [
        agent.descriptions,
        [[t.description, t.parameters] for t in context.case.world.tools.values()],
    ]
    for span in context.trace.spans:
        if span.id >= reply.id:
            continue
        if span.kind == "model":
            given += [span.details.get("system"), span.details.get("own_tools")]
        elif span.kind != "reply":
            given += [span.output, span.error]
        if span.kind == "tool" and span.error is None and span.details.get("writes"):
            given.append(span.input)
    return list(texts_in(given))


def texts_in(data: Any) -> Iterator[str]:
    """Yield every key, text and number in JSON data, as text."""
    pending = [data]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += [*item, *item.values()]
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, str | int | float):
            yield str(item)


def has_own_tools(check: Check, case: BoundCase) -> bool:
    """Return whether the agent runs tools itself. A script cannot supply what those return."""
    return bool(case.config.agent.own_tools or case.config.agent.proxies)
