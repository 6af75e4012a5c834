"""Telling a model's answer from the reasoning that some servers leave in front of it."""

import functools
import re

_NAMES = "think|thinking|thought|seed:think"
_OPEN = re.compile(rf"\s*(<(?:{_NAMES})>|\[THINK\]|◁think▷)", re.IGNORECASE)
_BARE_CLOSE = re.compile(r"</think>", re.IGNORECASE)
_CODE = re.compile(
    r"^ *(```+|~~~+)[^`\n]*\n.*?^ *\1 *$|(?<!`)(`++)[^\n]{1,200}?(?<!`)\2(?!`)", re.M | re.S
)
_QUOTED = re.compile(r"[\"'“‘«(]</think>[\"'”’»)]|\S </think>(?: +\S|[.,:;?])", re.IGNORECASE)
_FENCES_READ = 200


@functools.lru_cache(maxsize=16)
def split_thinking(text: str) -> tuple[str, str]:
    """Return (answer, reasoning).

    Only blocks at the start count as reasoning. A block that is never closed runs to the end.

    Some chat templates write the opening tag themselves, so the reply has only the closing one.
    """
    thoughts = []
    close = None if _OPEN.match(text) else _closing_tag(_BARE_CLOSE, text)
    if close and "<think>" not in text[: close.start()].lower():
        thoughts.append(text[: close.start()].strip())
        text = text[close.end() :]
    position = 0
    while opened := _OPEN.match(text, position):
        tag = re.compile(re.escape(f"{opened[1][0]}/{opened[1][1:]}"), re.IGNORECASE)
        close = None if thoughts else _closing_tag(tag, text)
        close = close or tag.search(text, opened.end())
        thoughts.append(text[opened.end() : close.start() if close else None].strip())
        position = close.end() if close else len(text)
    return (text[position:].strip(), "\n".join(thoughts)) if thoughts else (text, "")


def names_thinking_tag(text: str) -> bool:
    """Return whether `text` holds an opening or closing tag of reasoning, or a pattern for one."""
    return re.search(rf"(?i)[</?](?:{_NAMES})\b|\[/?THINK|◁", text) is not None


def _closing_tag(tag: re.Pattern[str], text: str) -> re.Match[str] | None:
    """Return the first such tag that is not merely mentioned: in code, in quotes or in prose."""
    if not tag.search(text):
        return None
    is_bare = tag is _BARE_CLOSE and not _OPEN.match(text)
    if text.count("```") + text.count("~~~") <= _FENCES_READ:
        text = _CODE.sub(lambda code: "x" * len(code[0]), text)
    return tag.search(_QUOTED.sub(lambda found: "x" * len(found[0]), text) if is_bare else text)
