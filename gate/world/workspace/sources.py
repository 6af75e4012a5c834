"""Which files of the repository go into a workspace, and under which names.

Only files that git does not ignore count, so that the working tree and an exported commit give
the same workspace. Every function raises `InputError`, without a location.
"""

import contextlib
import itertools
import os
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path

from gate.errors import InputError, Problem, Unmeasured
from gate.process.git import git
from gate.syntax import limits
from gate.syntax.globs import has_wildcard, matches_path

Sources = dict[str, Path]
"""Files of the repository, by their path in the workspace."""

NOT_CONTENT = frozenset({".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
"""Folders that git and common tools write for themselves."""
_FROM_GATE = "paths start at the folder of gate.yaml, and files that git ignores are left out"


def fixture_files(root: Path, fixture: str) -> Sources:
    """Return the files of a fixture folder. A symbolic link among them is copied as a link."""
    folder = (root / fixture).resolve()
    if not folder.is_dir():
        message = f'there is no folder "{fixture}" to copy into the workspace'
        raise InputError(Problem("missing-fixture", message, _FROM_GATE))
    found = _bounded((file.relative_to(folder).as_posix(), file) for file in _listed(root, folder))
    if not found:
        message = f'the fixture "{fixture}" has no file that git would commit'
        advice = "take it out of .gitignore; for an empty workspace, put a .gitkeep in it"
        raise InputError(Problem("missing-fixture", message, advice))
    for name, file in found.items():
        if file.is_symlink() and _leaves(folder, name):
            message = f'the symbolic link "{fixture}/{name}" leads out of the fixture'
            advice = "replace it with a copy of the file, or with a relative link that stays inside"
            raise InputError(Problem("bad-link", message, advice))
    return found


def instruction_files(root: Path, entries: Iterable[str]) -> Sources:
    """Return the files that `agent.files` names. Each keeps its path, less any leading `../`."""
    found: Sources = {}
    for entry in entries:
        steps = posixpath.normpath(entry).split("/")
        ups = len(list(itertools.takewhile("..".__eq__, steps)))
        top, steps = Path(os.path.normpath(root.joinpath(*steps[:ups]))), steps[ups:]
        start = top.joinpath(*itertools.takewhile(lambda step: not has_wildcard(step), steps))
        pattern = "/".join(steps)
        named = ((file.relative_to(top).as_posix(), file) for file in _followed(root, start))
        matched = _bounded(
            (name, file)
            for name, file in named
            if not has_wildcard(pattern) or matches_path(pattern, name)
        )
        if not matched:
            raise InputError(Problem("missing-file", f'"{entry}" matches no file', _FROM_GATE))
        found |= matched
    return found


def check_files(root: Path, entries: Iterable[str]) -> Sources:
    """Return the files of a `run` check: a file under its name, and a folder's under theirs."""
    found: Sources = {}
    for entry in entries:
        start = Path(os.path.normpath(root / entry))
        top = start if start.is_dir() else start.parent
        named = _bounded((f.relative_to(top).as_posix(), f) for f in _followed(root, start))
        if not named:
            raise InputError(Problem("missing-file", f'"{entry}" matches no file', _FROM_GATE))
        found |= named
    return found


def _leaves(folder: Path, name: str) -> bool:
    """Return whether a link leads out of `folder`, or would once the folder is copied elsewhere."""
    link = folder / name
    target = posixpath.normpath(posixpath.join(posixpath.dirname(name), link.readlink()))
    is_outside = not Path(os.path.realpath(link)).is_relative_to(folder)
    return is_outside or target.partition("/")[0] in ("", "..")


def _bounded(files: Iterable[tuple[str, Path]]) -> Sources:
    try:
        found = dict(itertools.islice(files, limits.WORKSPACE_FILES + 1))
        closed = next((f for f in found.values() if f.exists() and not os.access(f, os.R_OK)), None)
    except OSError as error:
        closed = Path(error.filename or "a file")
    if closed:
        message = f'"{closed.name}" cannot be read'
        raise InputError(Problem("unreadable", message, "check its permissions"))
    advice = "keep only what the task needs, and install packages in the agent's image"
    if len(found) > limits.WORKSPACE_FILES:
        raise limits.too_much("the number of files", f"{limits.WORKSPACE_FILES:,}", advice)
    if sum(file.lstat().st_size for file in found.values()) > limits.WORKSPACE_BYTES:
        limit = f"{limits.WORKSPACE_BYTES // 2**20} MB"
        raise limits.too_much("the size of the files", limit, advice)
    return dict(sorted(found.items()))


def _followed(root: Path, start: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files at or under `start`, through symbolic links, by the path that reaches them.

    A link that leaves the repository is yielded itself, for the loader to refuse.
    """
    real, top = Path(os.path.realpath(start)), work_tree(root)
    if top and not real.is_relative_to(top):
        yield from filter(os.path.lexists, [start])
    elif real not in above and real.exists():
        for file in _listed(root, real):
            path = start / file.relative_to(real)
            yield from _followed(root, path, (*above, real)) if file.is_symlink() else [path]


def work_tree(root: Path) -> Path | None:
    return next((up for up in (root, *root.parents) if (up / ".git").exists()), None)


def _listed(root: Path, path: Path) -> Iterator[Path]:
    """Yield the files and links at or under the real path `path`."""
    return _walk(path, ask_git=_is_under_git(root))


def _walk(path: Path, *, ask_git: bool) -> Iterator[Path]:
    folder = path if path.is_dir() else path.parent
    if ask_git:
        names = _seen_by_git(folder, os.path.relpath(path, folder))
    else:
        names = [each.name for each in path.iterdir()] if path == folder else [path.name]
    for name in sorted({*names} - {"./"}):
        if NOT_CONTENT.isdisjoint(name.split("/")):
            if (file := folder / name).is_symlink() or file.is_file():
                yield file
            elif file.is_dir():
                yield from _walk(file, ask_git=ask_git)


def _is_under_git(root: Path) -> bool:
    """Return whether the gate is in a repository that does not ignore its whole folder."""
    top = work_tree(root)
    if top and top != root:
        with contextlib.suppress(Unmeasured):  # Git fails for a path that it does not ignore.
            return not git(top, "check-ignore", "--", str(root))
    return top is not None


def _seen_by_git(folder: Path, name: str) -> list[str]:
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return git(folder, *listing, "--", f":(literal){name}").split("\0")[:-1]
