"""Refusing a workspace whose files are missing, or that would show an agent its tests."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from gate.errors import InputError, Problem, did_you_mean
from gate.records.agent import AgentConfig
from gate.records.checks import SkillCheck
from gate.records.world import World
from gate.suite.folder import Folder
from gate.syntax.located import PathProblems
from gate.world.workspace.sources import Sources, check_files, fixture_files, instruction_files

_GATE_OWN = ("scenarios", "holdout", "calibrations", "baselines", "acceptances", ".gate")
_SKILL_NAME = re.compile(r"(?m)^name:\s*[\"']?([^\s\"']+)")


def read_fixture(folder: Folder, fixture: str) -> None:
    """Count a fixture's files as the suite's. Raises `InputError` if it cannot be used."""
    real = folder.resolve(fixture)
    if any(own.is_relative_to(real) or real.is_relative_to(own) for own in _own_folders(folder)):
        message = f'the fixture "{fixture}" would show the agent the gate\'s cases or results'
        advice = "put the files that the agent works on in a folder of their own, as in fixtures/"
        raise InputError(Problem("bad-fixture", message, advice))
    folder.files |= dict.fromkeys(fixture_files(folder.root, fixture).values())


def require_instructions(folder: Folder, entry: str) -> None:
    """Raise `InputError` unless an entry of `agent.files` names files that an agent may see."""
    folder.resolve(entry)
    own = _own_folders(folder)
    for real in _real_paths(folder, instruction_files(folder.root, [entry])).values():
        if real in folder.files or any(map(real.is_relative_to, own)):
            message = f'"{entry}" matches a file of the gate\'s config, cases, fixture or results'
            advice = "name only the instruction files, as in [AGENTS.md, .claude/]"
            raise InputError(Problem("bad-instructions", message, advice))


class CheckFiles:
    """The files that checks use, which must not be in a workspace while the agent is."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._entries: set[str] = set()
        self._laid_in_as: dict[Path, str | None] = {}

    def read(self, entry: str) -> None:
        """Count an entry of a `run` check's `files` as the suite's. Raises `InputError`."""
        if entry not in self._entries:
            self._folder.resolve(entry)
            files = check_files(self._folder.root, [entry])
            real = _real_paths(self._folder, files)
            self._folder.files |= dict.fromkeys([*files.values(), *real.values()])
            self._laid_in_as |= {path: name for name, path in real.items()}
            self._entries.add(entry)

    def add_code(self, files: Iterable[str]) -> None:
        self._laid_in_as |= dict.fromkeys(map(self._folder.resolve, files))

    def exposed(self, agent: AgentConfig, worlds: Iterable[World]) -> Iterator[Problem]:
        """Yield a problem if one is in a workspace. `run` may put a fixture's own file back."""
        root, seen = self._folder.root, []
        with contextlib.suppress(InputError):  # It has been reported.
            if self._laid_in_as:
                seen += [instruction_files(root, agent.files)]
                seen += [fixture_files(root, f) for f in {w.workspace for w in worlds} if f]
        if any(
            self._laid_in_as.get(file.resolve(), name) != name
            for files in seen
            for name, file in files.items()
        ):
            # It goes unnamed, since it may be a held-out case's.
            message = "a fixture or `agent.files` holds a file of a `run` or `python` check"
            advice = "move the check's files to a folder that the agent is not given"
            yield Problem("check-in-workspace", message, advice)


def agent_problems_with(worlds: Iterable[World], agent: AgentConfig) -> PathProblems:
    """Yield a problem if a world has a workspace that this kind of agent cannot reach."""
    is_remote = agent.kind in ("model", "docker") or (agent.http and not agent.start)
    if is_remote and any(world.workspace for world in worlds):
        message = f'an agent of the kind "{agent.kind}" cannot work in a workspace'
        advice = "use cli, python, command, or http with start"
        yield ("agent",), Problem("no-workspace", message, advice)


def skill_names(root: Path, agent: AgentConfig) -> set[str]:
    """Return the names of the skills in an agent's files: each one's folder, and its `name`."""
    names: set[str] = set()
    with contextlib.suppress(InputError, OSError):  # It has been reported.
        for file in instruction_files(root, agent.files).values():
            if file.name == "SKILL.md":
                text = file.read_text("utf-8", "replace")
                names |= {file.parent.name, *_SKILL_NAME.findall(text)[:1]}
    return names


def unknown_skills(checks: list[SkillCheck], known: set[str]) -> PathProblems:
    """Warn of a skill that no instruction file defines, since a must-not of it never holds."""
    for name in (check.skill for check in checks):
        if isinstance(name, str) and "{{" not in name and name not in known:
            message = f'no SKILL.md in `agent.files` defines the skill "{name}"'
            advice = did_you_mean(name, sorted(known)) or "add its folder to `agent.files`"
            yield (), Problem("unknown-skill", message, advice, severity="warning")


def _real_paths(folder: Folder, files: Sources) -> Sources:
    """Return where each file really is. Raises `InputError` for one outside the repository."""
    return {name: folder.resolve(os.path.relpath(f, folder.root)) for name, f in files.items()}


def _own_folders(folder: Folder) -> list[Path]:
    return [(folder.root / name).resolve() for name in _GATE_OWN]
