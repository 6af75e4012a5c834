"""Telling a model's answer from the reasoning that some servers leave in front of it."""

import re

_OPEN = re.compile(r"\s*<(think|thinking|thought)>", re.IGNORECASE)
_BARE_CLOSE = re.compile(r"</think>", re.IGNORECASE)


def split_thinking(text: str) -> tuple[str, str]:
    """Return (answer, reasoning).

    Only blocks at the start count as reasoning. A block that is never closed runs to the end.

    Some chat templates write the opening tag themselves, so the reply has only the closing one.
    """
    thoughts = []
    close = _BARE_CLOSE.search(text)
    if close and "<think>" not in text[: close.start()].lower():
        thoughts.append(text[: close.start()].strip())
        text = text[close.end() :]
    while opened := _OPEN.match(text):
        thought, *rest = re.split(f"(?i)</{opened[1]}>", text[opened.end() :], maxsplit=1)
        thoughts.append(thought.strip())
        text = "".join(rest)
    return (text.strip(), "\n".join(thoughts)) if thoughts else (text, "")
