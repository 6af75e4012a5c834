"""What happened in one trace, and how a plain log of messages gives it."""

from dataclasses import dataclass, field
from typing import Any

from gate.importers.chats import Chat, RecordedCall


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
    unread: list[str] = field(default_factory=list)
    """A description of each thing that looked like a step and is not in this episode."""


def from_chat(trace: str, chat: Chat) -> Episode:
    """Build an episode that replays a whole conversation from the user's first message."""
    start = next((at for at, (role, _) in enumerate(chat.said) if role == "user"), 0)
    messages = user_texts(chat.said)
    # A log may end with the user's goodbye, after the last reply.
    ending = [role for role, _ in chat.said[start:][-2:]]
    is_closed = ending == ["assistant", "user"] and all(c.turn < len(messages) for c in chat.calls)
    return Episode(
        trace,
        history=chat.said[:start],
        messages=messages,
        calls=chat.calls,
        reply=chat.said[-2][1] if is_closed else chat.reply,
        has_media=chat.has_media,
        unread=chat.unread + [orphan_result(each) for each in chat.results],
    )


def user_texts(said: list[tuple[str, str]]) -> list[str]:
    """Return the text of each message from the user."""
    return [text for speaker, text in said if speaker == "user"]


def orphan_result(result: RecordedCall) -> str:
    """Return the description of a result whose call was not found."""
    return f"a result of {result.name or 'a tool'} that belongs to no call"
