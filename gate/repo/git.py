"""Reading a git repository. A git failure is `Unmeasured`, never "nothing changed"."""

import contextlib
import hashlib
import os
import re
import shlex
import shutil
import stat
from pathlib import Path
from typing import NamedTuple

from gate.errors import Unmeasured
from gate.process.git import git as git
from gate.repo import lfs

Snapshot = dict[str, str]
"""The state of every file, by its path from the top of the repository.

A state is an object id. Unless the file is a plain one, a space and its mode follow. A submodule
with uncommitted edits has a hash of its files after that.
"""

PLAIN, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"


def object_of(state: str) -> str:
    return state.partition(" ")[0]


def mode_of(state: str) -> str:
    return [*state.split(" "), PLAIN][1]


def state_of(file: Path) -> str:
    """Return the state of a file or link on disk."""
    if file.is_symlink():
        return _state(_blob_id(os.fsencode(file.readlink())), LINK)
    if not file.is_file():
        return "changed-submodule"
    mode = EXECUTABLE if file.stat().st_mode & stat.S_IXUSR else PLAIN
    return _state(_blob_id(file.read_bytes()), mode)


def _state(object_id: str, mode: str) -> str:
    return object_id if mode == PLAIN else f"{object_id} {mode}"


def _blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def without_filters(names: set[str]) -> list[str]:
    """Return the options with which git runs none of these content filters."""
    settings = ("process=", "clean=", "smudge=", "required=false")
    return [word for name in names for each in settings for word in ("-c", f"filter.{name}.{each}")]


class Repository(NamedTuple):
    top: Path

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        """Return the work tree that holds `folder`, if any."""
        folder = folder.resolve()
        return next((cls(up) for up in (folder, *folder.parents) if (up / ".git").exists()), None)

    def submodule(self, path: str) -> "Repository | None":
        """Return the submodule at `path`, if it is checked out."""
        return Repository(self.top / path) if (self.top / path / ".git").exists() else None

    def settings(self) -> dict[str, str]:
        rows = git(self.top, "config", "--list", "-z").split("\0")
        return {key: value for key, _, value in (row.partition("\n") for row in rows)}

    def resolve(self, ref: str) -> str | None:
        """Return the commit that `ref` names, or None if this clone does not have it."""
        with contextlib.suppress(Unmeasured):
            name = f"{ref}^{{commit}}"
            return git(self.top, "rev-parse", "-q", "--verify", "--end-of-options", name).strip()
        return None

    def parents(self, commit: str) -> list[str]:
        """Return the parents from the commit object, which works in a shallow clone too."""
        header = git(self.top, "cat-file", "commit", commit).partition("\n\n")[0]
        return [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]

    def is_shallow(self) -> bool:
        return git(self.top, "rev-parse", "--is-shallow-repository").strip() == "true"

    def is_behind(self, commit: str) -> bool:
        """Return whether `commit` is known to have history that the checkout lacks."""
        if self.is_shallow():
            return False
        return bool(git(self.top, "rev-list", "-1", commit, "^HEAD", "--").strip())

    def snapshot(self, commit: str) -> Snapshot:
        rows = self._list("ls-tree", "-r", "-z", commit)
        return {path: _state(object_id, mode) for path, (mode, _, object_id) in rows}

    def working_snapshot(self) -> Snapshot:
        """Return the files as they are now, including untracked ones that git does not ignore.

        A file outside a sparse checkout is as the index has it.
        """
        settings, rows = self.settings(), self._list("ls-files", "-s", "-v", "-z")
        files = {path: _state(object_id, mode) for path, (_, mode, object_id, _) in rows}
        listing = ("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        touched = git(self.top, *without_filters(unusable_filters(settings)), *listing).split("\0")
        # Git does not look at a file that is marked assume-unchanged or skip-worktree.
        touched += [
            path
            for path, (tag, mode, _, _) in rows
            if mode == SUBMODULE or tag == "h" or (tag in "Ss" and os.path.lexists(self.top / path))
        ]
        has_modes = settings.get("core.filemode") != "false"
        for path in filter(None, dict.fromkeys(touched)):
            try:
                files[path] = self._working_state(path, files.get(path, ""), has_modes)
            except OSError:
                files.pop(path, None)
        return files

    def outside_sparse_checkout(self) -> set[str]:
        """Return the files of the index that a sparse checkout leaves off the disk."""
        rows = git(self.top, "ls-files", "-t", "-z").split("\0")
        skipped = (row[2:] for row in rows if row.startswith("S "))
        return {path for path in skipped if not os.path.lexists(self.top / path)}

    def _working_state(self, path: str, staged: str, has_modes: bool) -> str:
        file = self.top / path
        if mode_of(staged) == SUBMODULE and not (file.is_file() or file.is_symlink()):
            inner = self.submodule(path)
            return inner._submodule_state() if inner else staged
        file.lstat()
        state = state_of(file)
        object_id, mode = object_of(state), mode_of(state)
        if mode == LINK or not file.is_file():
            return state
        if staged and _blob_id(lfs.pointer_to(file)) == object_of(staged):
            object_id = object_of(staged)
        return _state(object_id, mode if has_modes else mode_of(staged))

    def _submodule_state(self) -> str:
        commit = self.resolve("HEAD")
        state = _state(commit or "unborn", SUBMODULE)
        committed = self.snapshot(commit) if commit else {}
        differing = committed.items() ^ self.working_snapshot().items()
        edits = sorted(each for each in differing if "__pycache__/" not in each[0])
        return f"{state} {_blob_id(ascii(edits).encode())}" if edits else state

    def _list(self, *args: str) -> list[tuple[str, list[str]]]:
        rows = (row.partition("\t") for row in git(self.top, *args).split("\0") if row)
        return [(path, fields.split()) for fields, _, path in rows]


def unusable_filters(settings: dict[str, str]) -> set[str]:
    """Return Git LFS, whose files we read ourselves, and required filters that are not here."""
    names = {"lfs"}
    for key, command in settings.items():
        found = re.fullmatch(r"filter\.(.+)\.(process|clean|smudge)", key)
        if found and settings.get(f"filter.{found[1]}.required") == "true":
            with contextlib.suppress(ValueError, IndexError):
                if not shutil.which(shlex.split(command)[0]):
                    names.add(found[1])
    return names
