"""What happened in one trace, pieced together from its model calls and its tool calls."""

from dataclasses import dataclass, field, replace
from typing import Any

from gate.importers.chats import Call, Chat
from gate.syntax.trees import ABSENT


@dataclass(slots=True)
class Episode:
    id: str
    history: list[tuple[str, str]] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    """The user's, from the input on."""
    calls: list[Call] = field(default_factory=list)
    reply: str = ""
    tools: dict[str, dict[str, Any]] = field(default_factory=dict)
    has_media: bool = False


def from_chat(trace: str, chat: Chat) -> Episode:
    """A whole conversation, to be played again from the user's first message."""
    start = next((at for at, (role, _) in enumerate(chat.said) if role == "user"), 0)
    messages, reply = _by("user", chat.said), "".join(_by("assistant", chat.said[start:])[-1:])
    return Episode(trace, chat.said[:start], messages, chat.calls, reply, {}, chat.has_media)


def from_steps(
    trace: str, opening: Chat, steps: list[tuple[Chat, Chat]], ran: list[Call]
) -> Episode:
    """A trace, given its own input, what each model was sent and answered, and the tools that ran.

    The trace's own input is preferred, since a model's prompt is often built around it.
    """
    sent = [asked for asked, _ in steps if _by("user", asked.said)]
    earliest = sent[0].said if sent else []
    own = _by("user", opening.said)[-1:]
    is_echoed = own and earliest[-1:] == [("user", own[0])] and _by("assistant", earliest)
    said = opening.said if own and not is_echoed else earliest
    last = max((at for at, (role, _) in enumerate(said) if role == "user"), default=0)
    continued = [each.said for each in sent if each.said[: len(earliest)] == earliest]
    later = max(continued, key=len, default=[])[len(earliest) :]
    replies = [text for _, answer in steps for text in _by("assistant", answer.said)]
    return Episode(
        trace,
        history=said[:last],
        messages=_by("user", said[last:] + later),
        calls=_joined(_requested(steps), ran),
        reply="".join(replies[-1:]),
        has_media=any(chat.has_media for chat in (opening, *sent)),
    )


def _by(role: str, said: list[tuple[str, str]]) -> list[str]:
    return [text for speaker, text in said if speaker == role]


def _requested(steps: list[tuple[Chat, Chat]]) -> list[Call]:
    """The calls that models asked for, with the results that later requests show."""
    calls: list[Call] = []
    for asked, answer in steps:
        # A request repeats the whole conversation, so the newest results are its last.
        shown = [call for call in reversed(asked.calls) if call.result is not ABSENT]
        for call in reversed(calls):
            if call.result is ABSENT and (seen := _take(shown, call)):
                call.result, call.failed = seen.result, seen.failed
        calls += answer.calls
    return calls


def _take(among: list[Call], call: Call) -> Call | None:
    """Remove and give the first that can be `call`."""
    for at, other in enumerate(among):
        # Some tracers wrap the arguments, and some leave them out.
        same = other.args in (call.args, {"input": call.args}, None) or call.args is None
        is_another = call.id and other.id and call.id != other.id
        if other.name == call.name and same and not is_another:
            return among.pop(at)
    return None


def _joined(requested: list[Call], ran: list[Call]) -> list[Call]:
    """Each call once: the arguments as the model gave them, and the best record of the result."""
    left = list(ran)
    pairs = [(call, _take(left, call)) for call in requested]
    calls = []
    for call, exact in pairs:
        # A framework may add defaults or context to what the model asked for.
        run = exact or _take(left, Call(call.name, None))
        if run and (call.result is ABSENT or run.failed):
            calls.append(replace(run, args=run.args if call.args is None else call.args))
        else:
            calls.append(call)
    return calls + left
