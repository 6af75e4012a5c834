"""Making a fresh workspace for each trial, and removing it."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gate.errors import AgentUnavailable, InputError, Unmeasured
from gate.process.git import git
from gate.process.reaper import scratch_folder
from gate.records.case import BoundCase
from gate.records.requests import AgentVersion
from gate.syntax.path_names import PathNames
from gate.world.workspace.contents import Contents, laid_over, read_sources, write_contents
from gate.world.workspace.scratch import ScratchFolders
from gate.world.workspace.sources import fixture_files, instruction_files, work_tree

_NAME, _EMAIL = "Developer", "developer@example.com"
_GIT_CONFIG = f"""\
[core]
\trepositoryformatversion = 0
\tfilemode = true
\tbare = false
[user]
\tname = {_NAME}
\temail = {_EMAIL}
[gc]
\tauto = 0
"""
_BYTES_KEPT = 2**28


class Workspace(NamedTuple):
    path: Path
    start: Contents
    """Its files before the agent ran."""
    scratch: ScratchFolders
    """Where copies of it are made."""


class Workspaces:
    """A thread-safe source of workspaces. Each fixture is read once, and committed once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._starts: dict[object, tuple[Contents, Contents]] = {}
        self._bytes = 0
        self.scratch = ScratchFolders()

    @contextlib.contextmanager
    def open(self, case: BoundCase, agent: AgentVersion) -> Iterator[Workspace]:
        """Yield the case's fixture with the version's instruction files. Raises `Unmeasured`."""
        with self.scratch.open() as parent:
            path = parent / "workspace"
            root = agent.checkout_root or agent.root
            if parent.is_relative_to(work_tree(root) or root):
                reason = "from where the agent could read its cases; set TMPDIR to another folder"
                raise AgentUnavailable(f"the workspace would be inside the repository, {reason}")
            try:
                start, repository = self._start(case, agent)
                path.mkdir()
                write_contents(start | repository, path)
            except (OSError, InputError) as error:
                raise Unmeasured(f"the workspace could not be made: {error}") from None
            # Until the index has the files' times, some of git's commands take all as edited.
            _git(path, "update-index", "-q", "--refresh")
            yield Workspace(path, start, self.scratch)

    def _start(self, case: BoundCase, agent: AgentVersion) -> tuple[Contents, Contents]:
        """Return the files that a workspace starts with, and those of its `.git`."""
        fixture, entries = case.world.workspace, agent.config.agent.files
        key = (case.root, fixture, agent.root, *entries)
        with self._lock:
            if key not in self._starts:
                files = fixture_files(case.root, fixture) if fixture else {}
                instructions = read_sources(instruction_files(agent.root, entries))
                start = laid_over(read_sources(files, keep_links=True), instructions)
                if self._bytes > _BYTES_KEPT:
                    self._starts, self._bytes = {}, 0
                self._starts[key] = start, _first_commit(start)
                self._bytes += sum(len(content.data) for content in start.values())
            return self._starts[key]


def name_paths(workspace: Path, names: PathNames) -> None:
    names.add(workspace, "/workspace")
    names.add(workspace.parent, "/workspace/..")


def _first_commit(files: Contents) -> Contents:
    """Return the `.git` of a repository with one commit, whose id depends only on `files`."""
    stream = [
        "commit refs/heads/main",
        f"committer {_NAME} <{_EMAIL}> 1767225600 +0000",
        "data 15\nInitial commit",
    ]
    for name, (mode, data) in sorted(files.items()):
        quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(name))
        stream += [f'M {mode} inline "{quoted}"', f"data {len(data)}", os.fsdecode(data)]
    with scratch_folder() as folder:
        _git(folder, "init", "-q", "--template=", "--initial-branch=main", "--object-format=sha1")
        _git(
            folder,
            "-c",
            "pack.compression=1",
            "fast-import",
            "--quiet",
            stdin="\n".join([*stream, ""]),
        )
        _git(folder, "read-tree", "main")
        (folder / ".git/config").write_text(_GIT_CONFIG, "utf-8")
        written = (file for file in (folder / ".git").rglob("*") if file.is_file())
        return read_sources({file.relative_to(folder).as_posix(): file for file in written})


def _git(folder: Path, *args: str, stdin: str = "") -> None:
    """Run git on a repository that no agent has touched, without the user's settings."""
    env = {
        "GIT_DIR": str(folder / ".git"),
        "GIT_WORK_TREE": str(folder),
        "GIT_INDEX_FILE": str(folder / ".git/index"),
        "GIT_OBJECT_DIRECTORY": str(folder / ".git/objects"),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    git(folder, "-c", "core.logAllRefUpdates=false", *args, env=env, stdin=stdin)
