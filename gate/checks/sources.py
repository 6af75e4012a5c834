"""What the agent had been told when it spoke."""

from collections.abc import Iterator
from typing import Any

from gate.checks.scene import Scene
from gate.records.trace import Span


def supplied(scene: Scene, reply: Span) -> str:
    """All text that the user, the prompt or a tool had supplied before `reply`.

    The arguments of a write that executed count too, since the call made them true.
    """
    case, agent = scene.case.case, scene.case.config.agent
    given: list[Any] = [case.input, [message.content for message in case.history], agent.system]
    given += [
        agent.descriptions,
        [[t.description, t.parameters] for t in scene.case.world.tools.values()],
    ]
    for span in scene.trace.spans:
        if span.id >= reply.id:
            continue
        if span.kind == "model":
            given.append(span.details.get("system"))
        elif span.kind != "reply":
            given += [span.output, span.error]
        if span.kind == "tool" and span.error is None and span.details.get("writes"):
            given.append(span.input)
    return " ;\n".join(_texts(given))


def _texts(data: Any) -> Iterator[str]:
    pending = [data]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += [*item, *item.values()]
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, str | int | float):
            yield str(item)
