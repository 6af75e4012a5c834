"""Marking the calls that ran a shell command or loaded a skill, alike for every program."""

import json
import re
import shlex
from collections.abc import Container
from pathlib import Path
from typing import Any

from gate.agents.coding.events import TurnReport
from gate.records.protocols import Session
from gate.records.trace import Span

SHELL = "the shell"
"""In `Trace.unseen_tools`: commands may have been run, and skills read, without being seen."""

_COMMAND_KEYS = ("command", "cmd", "chars")
"""The arguments that hold a command. `chars` is typed into a shell that is already running."""
_SKILL_TOOLS = {"Skill": "skill", "activate_skill": "name", "skill": "name"}
# A tool that reads files may number their lines.
_NAME_IN_FRONT_MATTER = re.compile(r"---\r?\n(?:.*\n){0,20}?[ \t\d→|:]*name: *[\"']?([\w.:-]+)")
_SKILL_PATH = re.compile(r"SKILL\.md|\bskills/|/skills\b")
_SKILL_IN_MESSAGE = re.compile(
    r"^Base directory for this skill: .*/(.+)$|^<skill>\n<name>(.+)</name>$", re.MULTILINE
)
_TYPES_INTO_SHELL = re.compile(r"write_stdin\b[^)]*chars\W*:\s*+(?!\"\"|'')")


def skill_aliases(workspace: Path) -> dict[str, str]:
    """Map each skill's folder to its `name`, and back. Some programs use one, some the other."""
    aliases: dict[str, str] = {}
    for file in filter(Path.is_file, workspace.glob(".*/skills/**/SKILL.md")):
        if found := _NAME_IN_FRONT_MATTER.match(file.read_text("utf-8-sig", "replace")):
            aliases |= {found[1]: file.parent.name, file.parent.name: found[1]}
    return aliases


def mark_turn(session: Session, first: int, report: TurnReport, aliases: dict[str, str]) -> None:
    """Apply a program's report to the spans from number `first` on, and mark them."""
    for call, reason in report.refusals.items():
        # A call that cannot be told from the others still counts as executed.
        made = report.calls.get(call)
        if same := [s for s in _executed(session, first) if (s.name, s.input) == made]:
            session.amend(same[0].id, error=reason)
    seen = [_command_of(span) for span in _executed(session, first)]
    for command, output in report.commands.values():
        if command in seen:
            seen.remove(command)
        else:
            session.record("tool", "shell", input={"command": command}, output=output)
    if _hides_commands(_executed(session, first), report):
        session.missed_calls(SHELL)
    _mark_calls(session, first, aliases)


def _mark_calls(session: Session, first: int, aliases: dict[str, str]) -> None:
    for span in _executed(session, first):
        skills = _skills_of(span)
        marks = {"command": _command_of(span), "skill": next(iter(skills), None)}
        if marks := {key: value for key, value in marks.items() if value}:
            session.amend(span.id, details=span.details | marks)
        for skill in skills[1:]:
            _record_skill(session, skill, span.id)
    for span in session.spans[first:]:
        for skill in _skills_in_messages(span, aliases):
            names = (skill, aliases.get(skill, skill))
            if all(each.details.get("skill") not in names for each in _executed(session, first)):
                _record_skill(session, skill, span.id)
    for span in _executed(session, first):
        name = span.details.get("skill", "")
        if (alias := aliases.get(name, name)) != name:
            session.amend(span.id, details=span.details | {"skill_alias": alias})


def offers_a_shell(spans: list[Span]) -> bool:
    """Return whether the model was offered a tool whose commands would be marked."""
    return any(
        key in (tool["parameters"].get("properties") or ())
        for span in spans
        for tool in span.details.get("own_tools", {}).values()
        for key in _COMMAND_KEYS
    )


def _executed(session: Session, first: int) -> list[Span]:
    return [span for span in session.spans[first:] if span.kind == "tool" and span.error is None]


def _hides_commands(calls: list[Span], report: TurnReport) -> bool:
    """Return whether commands may be known neither to the proxy nor from the program's report.

    Codex runs commands from scripts. It reports those of the main agent, but not what is typed
    into them.
    """
    scripts = [str(span.input) for span in calls if span.name == "exec"]
    delegates = any(span.name == "spawn_agent" for span in calls)
    types = any(map(_TYPES_INTO_SHELL.search, scripts))
    return bool(scripts) and (report.may_lack_commands or delegates or types)


def _command_of(span: Span) -> str | None:
    args = span.input if isinstance(span.input, dict) else {}
    match next((args[key] for key in _COMMAND_KEYS if args.get(key)), None):
        case str(command) | [_, "-lc" | "-c", str(command)]:
            return command
        case [*words]:
            return shlex.join(map(str, words))
    return None


def _skills_of(span: Span) -> list[str]:
    """Return the skills that a call asked for by name, or whose SKILL.md it showed the model."""
    if isinstance(span.input, dict) and span.name in _SKILL_TOOLS:
        name = span.input.get(_SKILL_TOOLS[span.name])
        return [name.removeprefix("/")] if isinstance(name, str) else []
    # A script's commands are marked, and not the script as well.
    if span.name == "exec" or not _SKILL_PATH.search(json.dumps(span.input)):
        return []
    return list(dict.fromkeys(_NAME_IN_FRONT_MATTER.findall(_text_of(span.output))))


def _skills_in_messages(span: Span, known: Container[str]) -> list[str]:
    """Return the skills that the program put into a request, as it does if the user names one."""
    messages = span.input or [] if span.kind == "model" else []
    texts = [_text_of(each["content"]) for each in messages if each["role"] == "user"]
    named = ["".join(found) for text in texts for found in _SKILL_IN_MESSAGE.findall(text)]
    attached = [name for text in texts for name in _NAME_IN_FRONT_MATTER.findall(text)]
    return [*named, *(name for name in attached if name in known)]


def _record_skill(session: Session, skill: str, parent: int) -> None:
    span = session.record("tool", "skill", parent=parent, input={"skill": skill})
    session.amend(span, details={"own": True, "skill": skill})


def _text_of(value: Any) -> str:
    if isinstance(value, dict | list):
        return "\n".join(map(_text_of, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""
