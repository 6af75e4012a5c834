"""The agent's diff against the base, and versions of the agent with parts of it reverted."""

import os
import shutil
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gate.errors import Location
from gate.parts.files import FileContent, Files, SplitChange, split_change
from gate.parts.keys import KeyFilter
from gate.parts.split import DiffPart
from gate.records.agent import AgentConfig
from gate.records.case import BoundCase
from gate.records.requests import AgentVersion
from gate.repo.checkout import Checkout, changed_files
from gate.repo.git import EXECUTABLE, LINK, SUBMODULE, mode_of
from gate.suite.config import read_agent
from gate.suite.context import LoadContext
from gate.syntax.trees import Step


@dataclass(frozen=True, slots=True)
class BuiltVersion:
    agent: AgentVersion
    descriptions: dict[str, str]
    """The descriptions of the config's world's tools, where they differ from the change's."""

    def given(self, case: BoundCase) -> BoundCase:
        """Return the case as this version's agent sees it."""
        world = case.world
        if not self.descriptions or world != self.agent.config.world:
            return case
        tools = {
            name: tool.model_copy(update={"description": self.descriptions[name]})
            for name, tool in world.tools.items()
            if name in self.descriptions
        }
        return replace(case, world=world.model_copy(update={"tools": world.tools | tools}))


@dataclass(frozen=True)
class AgentDiff:
    """What a change does to the agent: to its files, its keys in the config, and what it is told of
    the world's tools. Cases and checks are never parts, nor are packages that all versions share.
    """

    base: Checkout
    head: Checkout

    @property
    def parts(self) -> list[DiffPart]:
        return self._split.parts

    @property
    def is_complete(self) -> bool:
        """Whether reverting every part gives the base's agent, as far as can be told unrun."""
        return len(self._paths) == len(self._changed)

    def texts(self, file: str) -> list[str]:
        """Return a file's text in each commit that has it."""
        return [
            (each.read(file) or b"").decode(errors="replace") for each in (self.base, self.head)
        ]

    def build(self, reverted: Set[DiffPart], top: Path) -> BuiltVersion:
        """Write the change without these parts into the empty folder `top`, and load its agent.

        Raises `InputError` or `OSError` if that version cannot be built.
        """
        head = self.head
        self._write(self._split.files(reverted), top)
        root = top / head.name(head.suite.root)
        written = _WrittenConfig(root / head.suite.path.name, top)
        config = head.suite.config.model_copy(update={"agent": written.agent()})
        # It is never stored or compared, so it needs no fingerprint.
        agent = AgentVersion(top.name, config, root, "", checkout_root=head.suite.root)
        now, then = self._written.descriptions(), written.descriptions()
        return BuiltVersion(
            agent, {name: then.get(name, "") for name in now if then.get(name) != now[name]}
        )

    def _write(self, split: Files, top: Path) -> None:
        head = self.head
        kept = [p for p in head.files if p not in self._paths and os.path.lexists(head.top / p)]
        # Folders come first, so that nothing is written through a link.
        for folder in {(top / path).parent for path in (*kept, *split)}:
            folder.mkdir(parents=True, exist_ok=True)
        for path in kept:
            if (file := head.top / path).is_dir() and not file.is_symlink():
                shutil.copytree(
                    file, top / path, symlinks=True, ignore=shutil.ignore_patterns(".git")
                )
            else:
                shutil.copy(file, top / path, follow_symlinks=False)
        for path, content in split.items():
            if content.is_link:
                (top / path).symlink_to(os.fsdecode(content.data))
            else:
                (top / path).write_bytes(content.data)
                (top / path).chmod(0o755 if content.is_executable else 0o644)

    @cached_property
    def _split(self) -> SplitChange:
        old, new = (dict(_contents(each, self._paths)) for each in (self.base, self.head))
        prompts = {self.head.name(file) for file in self._written.prompt_files()}
        return split_change(old, new, prompts=prompts, keys=self._keys)

    @cached_property
    def _written(self) -> "_WrittenConfig":
        return _WrittenConfig(self.head.suite.path, self.head.top)

    @cached_property
    def _keys(self) -> dict[str, KeyFilter]:
        """The files that hold both the agent's keys and the suite's."""
        keys: dict[str, KeyFilter] = {
            self.head.name(file): _is_description for file in self._written.file_of("world")
        }
        keys[self.head.name(self.head.suite.path.resolve())] = lambda path: (
            path == ("agent",) or (path[:1] == ("world",) and _is_description(path[1:]))
        )
        return keys

    @cached_property
    def _changed(self) -> list[str]:
        base, head = self.base, self.head
        own = {*self._keys, base.name(base.suite.path.resolve())}
        for each in (base, head):
            written = _WrittenConfig(each.suite.path, each.top)
            own |= {*map(each.name, [*written.file_of("agent"), *written.prompt_files()])}
            own |= each.agent_files(each.files).keys()
        return [path for path in changed_files(base.files, head.files) if path in own]

    @cached_property
    def _paths(self) -> set[str]:
        """The changed files that a version can have as the base has them."""
        base, head = self.base, self.head
        shares_packages = not head.suite.config.agent.traits.installs_own_packages
        return {
            path
            for path in self._changed
            if path not in base.gaps
            and SUBMODULE not in (mode_of(each.files.get(path, "")) for each in (base, head))
            and not (shares_packages and (base.is_dependency(path) or head.is_dependency(path)))
        }


def _is_description(path: tuple[Step, ...]) -> bool:
    return path[::2] == ("tools", "description") and len(path) == 3


def _contents(checkout: Checkout, paths: Set[str]) -> Iterator[tuple[str, FileContent]]:
    for path in paths & checkout.files.keys():
        file, mode = checkout.top / path, mode_of(checkout.files[path])
        data = os.fsencode(file.readlink()) if mode == LINK else file.read_bytes()
        yield path, FileContent(data, mode == EXECUTABLE, mode == LINK)


class _WrittenConfig:
    """A config as it is written. Reading it starts no world and loads no case."""

    def __init__(self, path: Path, top: Path) -> None:
        self._context = LoadContext(path.parent, top)
        self._document = self._context.mapping(path.name, Location(path.name))

    def agent(self) -> AgentConfig:
        """Return the agent. Raises `InputError`."""
        section = self._document and self._context.section(self._document.part("agent"))
        agent = section and read_agent(self._context, section)
        self._context.problems.settle()
        assert agent
        return agent

    def descriptions(self) -> dict[str, str]:
        tools = self._section("world").get("tools") or {}
        return {name: (tool or {}).get("description") or "" for name, tool in tools.items()}

    def file_of(self, key: str) -> list[Path]:
        """Return the file that holds a section, unless it is written inline."""
        return self._file(self._document and self._document.data.get(key))

    def prompt_files(self) -> list[Path]:
        system = self._section("agent").get("system")
        return self._file(isinstance(system, dict) and system.get("file"))

    def _file(self, name: object) -> list[Path]:
        return [(self._context.root / name).resolve()] if isinstance(name, str) else []

    def _section(self, key: str) -> dict[str, Any]:
        document = self._document
        section = document and document.data.get(key) and self._context.section(document.part(key))
        return section.data if section else {}
