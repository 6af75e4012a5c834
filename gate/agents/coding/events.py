"""Reading the JSON lines that each coding agent prints. An unknown shape raises `SHAPE_ERRORS`."""

import shlex
from dataclasses import dataclass, field
from typing import Any

from gate.providers.wire import Json

SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError)
_CODEX_ITEMS = frozenset(
    {"agent_message", "reasoning", "command_execution", "file_change", "mcp_tool_call"}
    | {"web_search", "todo_list", "error"}
)
_GEMINI_REFUSALS = ("invalid_tool_params", "policy_violation", "tool_not_registered")


@dataclass(slots=True)
class TurnReport:
    """What a program says about one turn."""

    events: int = 0
    text: str = ""
    """Its last message."""
    finished: bool = False
    failure: str | None = None
    calls: dict[str, tuple[str, Any]] = field(default_factory=dict)
    """The name and arguments of each call, by its id."""
    refusals: dict[str, str] = field(default_factory=dict)
    """Why it did not execute a call, by the call's id."""
    commands: dict[str, tuple[str, Any]] = field(default_factory=dict)
    """The text and output of each shell command, by its id."""
    may_lack_commands: bool = False


def read_claude(event: Json, report: TurnReport) -> None:
    match event:
        case {"type": "assistant" | "user", "message": {"content": [*blocks]}}:
            for block in blocks:
                match block:
                    case {"type": "tool_use", "id": call, "name": name, "input": args}:
                        report.calls[call] = name, args
                    case {"is_error": True, "tool_use_id": call, "content": str(text)}:
                        if text.startswith("<tool_use_error>Unknown skill"):
                            report.refusals[call] = "There is no such skill."
        case {"type": "result", "is_error": bool(failed)}:
            for denial in event.get("permission_denials") or []:
                report.refusals[denial["tool_use_id"]] = "Its settings deny this call."
            if failed:
                report.failure = str(event.get("result") or event.get("errors") or event["subtype"])
            else:
                report.text, report.finished = _text(event["result"]), True


def read_codex(event: Json, report: TurnReport) -> None:
    match event:
        case {"item": {"type": "agent_message"} as item}:
            report.text = _text(item["text"])
        case {"item": {"type": "command_execution", "status": "declined"} as item}:
            report.commands.pop(item["id"], None)
        case {"item": {"type": "command_execution"} as item}:
            command = _without_shell(_text(item["command"]))
            report.commands[item["id"]] = command, item.get("aggregated_output")
        case {"item": item}:
            report.may_lack_commands |= item["type"] not in _CODEX_ITEMS
        case {"type": "turn.completed"}:
            report.finished = True
        case {"type": "turn.failed"}:
            report.failure = _text(event["error"]["message"])


def read_gemini(event: Json, report: TurnReport) -> None:
    match event:
        case {"type": "message", "role": "assistant"}:
            report.text += _text(event["content"])
        case {"type": "tool_use"}:
            report.text = ""
            report.calls[event["tool_id"]] = event["tool_name"], event["parameters"]
        case {"type": "tool_result", "error": {"type": kind} as error} if kind in _GEMINI_REFUSALS:
            report.refusals[event["tool_id"]] = _text(error["message"])
        case {"type": "result", "status": "success"}:
            report.finished = True
        case {"type": "result", "status": "error"}:
            report.failure = str((event.get("error") or {}).get("message") or "an error")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("this is not text")
    return value


def _without_shell(command: str) -> str:
    """Return the script of a command such as `/bin/bash -lc 'ls'`, as the model wrote it."""
    match shlex.split(command):
        case [_, "-lc" | "-c", script]:
            return script
    return command
