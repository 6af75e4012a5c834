"""Files held in memory, where no agent can edit them, and writing them into a folder."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gate.world.workspace.sources import Sources

PLAIN, EXECUTABLE, LINK = "100644", "100755", "120000"


class Content(NamedTuple):
    mode: str
    """As git writes it."""
    data: bytes
    """For a symbolic link, its target."""


Contents = dict[str, Content]


def mode_of(status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return LINK
    return EXECUTABLE if status.st_mode & stat.S_IXUSR else PLAIN


def read_sources(sources: Sources, *, keep_links: bool = False) -> Contents:
    return {
        name: Content(LINK, os.fsencode(file.readlink()))
        if keep_links and file.is_symlink()
        else Content(mode_of(file.stat()), file.read_bytes())
        for name, file in sources.items()
    }


def out_of_the_way(names: Iterable[str], upper: Contents) -> list[str]:
    """Return the names that neither hold, equal nor lie under a file of `upper`."""
    taken = {*upper, *(folder for name in upper for folder in _folders_above(name))}
    under = tuple(f"{name}/" for name in upper)
    return [name for name in names if name not in taken and not name.startswith(under)]


def laid_over(lower: Contents, upper: Contents) -> Contents:
    return {name: lower[name] for name in out_of_the_way(lower, upper)} | upper


def write_contents(contents: Contents, top: Path) -> None:
    """Write files into an empty folder. None is written through a link."""
    for folder in sorted({folder for name in contents for folder in _folders_above(name)}):
        (top / folder).mkdir()
    for name, (mode, data) in contents.items():
        path = f"{top}/{name}"
        if mode == LINK:
            Path(path).symlink_to(os.fsdecode(data))
            continue
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with os.fdopen(os.open(path, flags, 0o755 if mode == EXECUTABLE else 0o644), "wb") as file:
            file.write(data)


def _folders_above(name: str) -> list[str]:
    steps = name.split("/")
    return ["/".join(steps[:end]) for end in range(1, len(steps))]
