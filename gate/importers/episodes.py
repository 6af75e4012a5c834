"""Reconstruct what happened in one trace from its model calls and tool calls."""

from dataclasses import dataclass, field, replace
from typing import Any

from gate.importers.chats import Chat, RecordedCall
from gate.syntax.trees import ABSENT


@dataclass(slots=True)
class Episode:
    """What happened in one trace: the user's messages, the tool calls and the final reply."""

    id: str
    history: list[tuple[str, str]] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    """The user's messages. The first becomes the case's input."""
    calls: list[RecordedCall] = field(default_factory=list)
    reply: str = ""
    tools: dict[str, dict[str, Any]] = field(default_factory=dict)
    has_media: bool = False


def from_chat(trace: str, chat: Chat) -> Episode:
    """Build an episode that replays a whole conversation from the user's first message."""
    start = next((at for at, (role, _) in enumerate(chat.said) if role == "user"), 0)
    messages, reply = (
        _texts_from("user", chat.said),
        "".join(_texts_from("assistant", chat.said[start:])[-1:]),
    )
    return Episode(trace, chat.said[:start], messages, chat.calls, reply, {}, chat.has_media)


def from_steps(
    trace: str, opening: Chat, steps: list[tuple[Chat, Chat]], ran: list[RecordedCall]
) -> Episode:
    """Build an episode from the parts of a trace.

    `opening` is the trace's own input, `steps` holds the request and answer of each model call, and
    `ran` lists the tool calls that ran. The trace's own input is preferred to the model's prompt,
    which often wraps it in other text.
    """
    sent = [asked for asked, _ in steps if _texts_from("user", asked.said)]
    earliest = sent[0].said if sent else []
    own_input = _texts_from("user", opening.said)[-1:]
    is_echoed = (
        own_input
        and earliest[-1:] == [("user", own_input[0])]
        and _texts_from("assistant", earliest)
    )
    said = opening.said if own_input and not is_echoed else earliest
    last = max((at for at, (role, _) in enumerate(said) if role == "user"), default=0)
    continued = [each.said for each in sent if each.said[: len(earliest)] == earliest]
    later = max(continued, key=len, default=[])[len(earliest) :]
    replies = [text for _, answer in steps for text in _texts_from("assistant", answer.said)]
    return Episode(
        trace,
        history=said[:last],
        messages=_texts_from("user", said[last:] + later),
        calls=_merge_calls(_requested_calls(steps), ran),
        reply="".join(replies[-1:]),
        has_media=any(chat.has_media for chat in (opening, *sent)),
    )


def _texts_from(role: str, said: list[tuple[str, str]]) -> list[str]:
    return [text for speaker, text in said if speaker == role]


def _requested_calls(steps: list[tuple[Chat, Chat]]) -> list[RecordedCall]:
    """Return the calls that models asked for, with the results found in later requests."""
    calls: list[RecordedCall] = []
    for asked, answer in steps:
        # A request repeats the whole conversation, so the newest results are its last.
        shown = [call for call in reversed(asked.calls) if call.result is not ABSENT]
        for call in reversed(calls):
            if call.result is ABSENT and (seen := _pop_match(shown, call)):
                call.result, call.failed = seen.result, seen.failed
        calls += answer.calls
    return calls


def _pop_match(among: list[RecordedCall], call: RecordedCall) -> RecordedCall | None:
    """Remove and return the first call in `among` that matches `call`, or None."""
    for at, other in enumerate(among):
        # Some tracers wrap the arguments, and some leave them out.
        same = other.args in (call.args, {"input": call.args}, None) or call.args is None
        is_another = call.id and other.id and call.id != other.id
        if other.name == call.name and same and not is_another:
            return among.pop(at)
    return None


def _merge_calls(requested: list[RecordedCall], ran: list[RecordedCall]) -> list[RecordedCall]:
    """Merge the requested calls with those that ran, so that each call appears once.

    A merged call has the model's arguments, and the most complete record of the result.
    """
    unmatched = list(ran)
    pairs = [(call, _pop_match(unmatched, call)) for call in requested]
    calls = []
    for call, exact in pairs:
        # A framework may add defaults or context to what the model asked for.
        run = exact or _pop_match(unmatched, RecordedCall(call.name, None))
        if run and (call.result is ABSENT or run.failed):
            calls.append(replace(run, args=run.args if call.args is None else call.args))
        else:
            calls.append(call)
    return calls + unmatched
