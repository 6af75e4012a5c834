"""Convert an episode to a draft case, with a world that replays the recorded tool results."""

from typing import Any

from gate.importers.chats import RecordedCall
from gate.importers.episodes import Episode
from gate.importers.masking import masked
from gate.importers.slugs import slug
from gate.records.world import World
from gate.spans.values import as_text
from gate.syntax.trees import ABSENT

_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array"}


def draft(episode: Episode, file: str, own: World | None) -> tuple[dict[str, Any], list[str]]:
    """Return the draft case, and remarks for its author.

    The draft also offers the tools of `own`, the gate's world, because a fixed agent may call
    different tools.
    """
    known = dict(episode.tools)
    for name, tool in own.tools.items() if own else ():
        definition = {
            key: tool.data()[key] for key in ("description", "parameters") if key in tool.data()
        }
        known[name] = definition | ({"writes": True} if tool.writing else {})
    safe, masked_count = masked(
        {
            "history": [{"role": role, "content": text} for role, text in episode.history],
            "messages": episode.messages,
            "reply": episode.reply,
            "calls": [recording_of(call) for call in episode.calls],
            "descriptions": [tool.get("description") for tool in known.values()],
            "unread": list(dict.fromkeys(episode.unread)),
            "origin": f"trace {episode.id} in {file}",
        }
    )
    tools = {
        name: tool | ({"description": text} if text else {})
        for (name, tool), text in zip(known.items(), safe["descriptions"], strict=True)
    }
    for call, recording in zip(episode.calls, safe["calls"], strict=True):
        tools.setdefault(call.name, {}).setdefault("replay", []).append(recording)
    for each in tools.values():
        if "replay" in each and "parameters" not in each:
            each["parameters"] = _parameters(each["replay"])
    case = {
        "id": f"trace-{slug(masked(episode.id)[0])}".rstrip("-"),
        "draft": True,
        "origin": safe["origin"],
        "notes": _notes(episode.calls, safe),
        "history": safe["history"],
        "input": safe["messages"][0],
        "turns": safe["messages"][1:],
    }
    case = {key: value for key, value in case.items() if value or key == "input"}
    case |= {"expect": [], "must_not": [], "world": {"tools": tools}}
    unread = [f"not read: {each}" for each in safe["unread"]]
    return case, unread + _remarks(episode, tools, masked_count)


def recording_of(call: RecordedCall) -> dict[str, Any]:
    """Return a call as an item of a tool's `replay`."""
    recording: dict[str, Any] = {"args": call.args or {}}
    if call.failed:
        return recording | {"error": as_text(call.result or "failed")}
    return recording if call.result is ABSENT else recording | {"returns": call.result}


def _parameters(replay: list[dict[str, Any]]) -> dict[str, Any]:
    """Return a schema of the recorded arguments, so that a model can make the same calls."""
    kinds: dict[str, set[str | None]] = {}
    for recording in replay:
        for name, value in recording["args"].items():
            kinds.setdefault(name, set()).add(_TYPES.get(type(value)))
    properties = {
        name: {"type": next(iter(seen))}
        if len(seen) == 1 and seen.isdisjoint({None, "array"})
        else {}
        for name, seen in kinds.items()
    }
    return {"type": "object", "properties": properties}


def _notes(calls: list[RecordedCall], safe: dict[str, Any]) -> str:
    lines = [
        f"Called {call.name} {as_text(recording['args'])}{', which failed' if call.failed else ''}"
        for call, recording in zip(calls, safe["calls"], strict=True)
    ]
    lines += [f"Replied: {safe['reply']}"] if safe["reply"] else []
    return "\n".join([*lines, *(f"Not read: {each}" for each in safe["unread"])])


def _remarks(episode: Episode, tools: dict[str, dict[str, Any]], masked_count: int) -> list[str]:
    lists = {
        "the trace lacks the arguments of": [c.name for c in episode.calls if c.args is None],
        "the trace lacks the result of": [c.name for c in episode.calls if c.result is ABSENT],
        "never called, so they return null": [n for n, t in tools.items() if "replay" not in t],
    }
    remarks = [
        f"{label}: {', '.join(dict.fromkeys(names))}" for label, names in lists.items() if names
    ]
    remarks += [] if episode.reply else ["no final reply was found in the trace"]
    remarks += ["images, audio and files were left out"] if episode.has_media else []
    return remarks + masking_remarks(masked_count)


def masking_remarks(count: int) -> list[str]:
    kinds = "email address(es), key(s), or phone, card or account number(s)"
    return [f"masked {count} {kinds}"] if count else []
