"""What an agent changed in a workspace, as diffs of a bounded size."""

import difflib
import itertools
import stat
from collections.abc import Iterator
from typing import Literal

from gate.records.workspace import FileChange, WorkspaceResult
from gate.syntax.globs import matches_anywhere
from gate.syntax.text import encodable
from gate.world.workspace.contents import EXECUTABLE, LINK, Content, Contents, mode_of
from gate.world.workspace.tree import FileTree

LISTED = 500
_DIFFED_BYTES = 2**18
_COMPARED_LINES = 2_000  # With more lines that differ, difflib can take many seconds.
_ONE_DIFF = 20_000
_ALL_DIFFS = 200_000

_Op = Literal["created", "edited", "deleted"]


def changes_in(tree: FileTree, start: Contents, patterns: list[str]) -> WorkspaceResult:
    """Compare a workspace with its start. However many files changed, `patterns` are searched."""
    unread = [why for folder, why in tree.unread.items() if not _is_in_git(folder)]
    found = dict(_changed(tree, start, unread))
    first = (next((n for n in found if matches_anywhere(each, n)), None) for each in patterns)
    listed = dict.fromkeys([*filter(None, first), *itertools.islice(found, LISTED)])
    changes, room = [], _ALL_DIFFS
    for name in listed:
        diff, note = _described(tree, name, start.get(name), found[name], min(room, _ONE_DIFF))
        room -= len(diff)
        changes.append(FileChange(path=encodable(name), op=found[name], diff=diff, note=note))
    return WorkspaceResult(
        changes=sorted(changes, key=lambda change: change.path),
        unlisted=len(found) - len(listed),
        searched=patterns if len(found) > len(listed) else [],
        unread=encodable(unread[0]) if unread else "",
    )


def as_text(data: bytes) -> str | None:
    """Return a file's text, or None if it is binary or not UTF-8."""
    try:
        return None if b"\0" in data else data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None


def _is_in_git(name: str) -> bool:
    return name.partition("/")[0] == ".git"


def _changed(tree: FileTree, start: Contents, unread: list[str]) -> Iterator[tuple[str, _Op]]:
    """Yield the files of the start that differ, and then the new ones, shallowest first."""
    files = {name: each for name, each in tree.entries.items() if not stat.S_ISDIR(each.st_mode)}
    unknown = tuple(tree.unread)
    for name, (mode, data) in start.items():
        if not (status := files.get(name)):
            if not name.startswith(unknown):
                yield name, "deleted"
        elif _is_special(status.st_mode) or (mode_of(status), status.st_size) != (mode, len(data)):
            yield name, "edited"
        else:
            try:
                if tree.read(name, len(data) + 1) != data:
                    yield name, "edited"
            except OSError as error:
                unread.append(f"{name} cannot be read: {error.strerror}")
    created = (name for name in files if name not in start and not _is_in_git(name))
    for name in sorted(created, key=lambda name: (name.count("/"), name)):
        yield name, "created"


def _is_special(mode: int) -> bool:
    return not (stat.S_ISREG(mode) or stat.S_ISLNK(mode))


def _described(
    tree: FileTree, name: str, before: Content | None, op: _Op, room: int
) -> tuple[str, str]:
    """Return a change's diff, of about `room` characters at most, and what that does not show."""
    old, new, note = before.data if before else b"", b"", ""
    if op != "deleted":
        status = tree.entries[name]
        if _is_special(status.st_mode):
            return "", "not a regular file"
        try:
            new = tree.read(name, _DIFFED_BYTES + 1)
        except OSError:
            return "", "unreadable"
        mode = mode_of(status)
        if mode == LINK:
            note = "a symbolic link"
        elif before and before.mode != mode:
            note = "now executable" if mode == EXECUTABLE else "now a plain file"
    if max(len(old), len(new)) > _DIFFED_BYTES:
        return "", "too large to show"
    was, now = as_text(old), as_text(new)
    if was is None or now is None:
        return "", "binary"
    if room <= 0:
        return "", "not shown, after many other changes"
    diff = "\n".join(_hunks(was, now))
    return (diff, note) if len(diff) <= room else (diff[:room] + "…", "cut short")


def _hunks(was: str, now: str) -> Iterator[str]:
    """Yield the lines of a unified diff, without its two lines of file names."""
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (was, now))
    if len({*old} ^ {*new}) > _COMPARED_LINES:
        yield f"@@ -1,{len(old)} +1,{len(new)} @@"
        yield from (*(f"-{line}" for line in old), *(f"+{line}" for line in new))
    else:
        yield from itertools.islice(difflib.unified_diff(old, new, lineterm=""), 2, None)
