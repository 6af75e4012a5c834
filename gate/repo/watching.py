"""The files that `watch` and the agent's `files` name."""

import fnmatch
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from gate.records.case import Suite
from gate.repo.git import LINK, SUBMODULE, Snapshot, mode_of


class WatchedFiles:
    """Matches the paths of `files`, which run from `top`."""

    def __init__(self, suite: Suite, top: Path, files: Snapshot) -> None:
        self._suite, self._top, self._files = suite, top, files
        self._entries = suite.config.watch or []

    def includes(self, path: str) -> bool:
        return bool(self._watched.match(path))

    def may_be_inside(self, path: str) -> bool:
        """Return whether it is a submodule, or a link to a folder, that `watch` reaches into."""
        if mode_of(self._files.get(path, "")) not in (LINK, SUBMODULE):
            return False
        inside = map(self._name, files_under(self._top / path))
        named = (self._name(self._suite.root / entry) for entry in self._entries)
        return any(each.startswith(f"{path}/") for each in named) or any(map(self.includes, inside))

    def unmatched_entries(self) -> list[str]:
        """Return the entries of `watch` that match no file which git can see."""
        return [
            entry
            for entry in self._entries
            if not any(map(re.compile(self._pattern(entry)).match, self._paths()))
        ]

    def _name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._top)).as_posix()

    def _paths(self) -> Iterator[str]:
        """Yield the path of every file, and then of those in submodules."""
        yield from self._files
        for path, state in self._files.items():
            if mode_of(state) == SUBMODULE:
                yield from map(self._name, files_under(self._top / path))

    @cached_property
    def _watched(self) -> re.Pattern[str]:
        entries = [*self._entries, *self._suite.config.agent.files]
        patterns = [self._pattern(entry) for entry in entries] or ["(?!)"]
        direct = re.compile("|".join(patterns))
        links = [self._top / path for path in self._files if direct.match(path)]
        targets = [re.escape(self._name(link.resolve())) for link in links if link.is_symlink()]
        return re.compile("|".join([*patterns, *(rf"{target}(/|\Z)" for target in targets)]))

    def _pattern(self, entry: str) -> str:
        """Return the regex for an entry of `watch`: a file, a folder or a glob. `*` matches `/`."""
        path = self._name(self._suite.root / entry)
        if path == ".":
            return ""
        glob = path.replace("**/", "*")
        globs = (fnmatch.translate(each) for each in (glob, f"{glob}/*"))
        return "|".join([rf"{re.escape(path)}(/|\Z)", *globs])


def files_under(root: Path) -> Iterator[Path]:
    """Yield the files in a folder, apart from hidden folders and installed packages."""
    for folder, inner, names in os.walk(root):
        inner[:] = [
            name
            for name in inner
            if not name.startswith(".")
            and name != "node_modules"
            and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        yield from (Path(folder, name) for name in names)
