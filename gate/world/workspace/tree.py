"""Reading and copying a folder that an agent has written to.

Nothing here runs git, since the agent may have edited `.git`. No link is followed out of the
folder, and only regular files are opened.
"""

import os
import shutil
import stat
from collections import deque
from pathlib import Path
from typing import BinaryIO

from gate.errors import Unmeasured
from gate.world.workspace.contents import Contents, out_of_the_way, write_contents
from gate.world.workspace.sources import NOT_CONTENT

ENTRIES = 200_000
COPIED_BYTES = 2**30


class FileTree:
    """The entries under `top`, shallowest first, without the caches of common tools."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self.entries: dict[str, os.stat_result] = {}
        self.unread: dict[str, str] = {}
        """The folders whose entries are not all known, as prefixes, each with the reason."""
        if top.is_symlink():
            self.unread[""] = "the workspace was replaced by a symbolic link"
        pending = deque([""] if top.is_dir() and not self.unread else [])
        while pending:
            folder = pending.popleft()
            try:
                pending += self._add(folder)
            except OSError as error:
                self.unread[folder] = f"{folder or 'the folder'} cannot be read: {error.strerror}"

    def _add(self, folder: str) -> list[str]:
        """Add a folder's entries, and return the folders among them."""
        inner = []
        with os.scandir(self.top / folder) as entries:
            for entry in entries:
                if len(self.entries) >= ENTRIES:
                    self.unread[folder] = f"the workspace has over {ENTRIES:,} files"
                    break
                status = entry.stat(follow_symlinks=False)
                is_folder = stat.S_ISDIR(status.st_mode)
                if not (is_folder and entry.name in NOT_CONTENT - {".git"}):
                    self.entries[folder + entry.name] = status
                    inner += [f"{folder}{entry.name}/"] if is_folder else []
        return inner

    def read(self, name: str, most: int) -> bytes:
        """Return up to `most` bytes of a regular file, or a link's target. Raises `OSError`."""
        if stat.S_ISLNK(self.entries[name].st_mode):
            return os.fsencode((self.top / name).readlink())
        with open_regular(f"{self.top}/{name}") as file:
            return file.read(min(most, self.entries[name].st_size + 1))

    def target(self, name: str) -> Path | None:
        """Return the real path of `name`, or None if a link leads out of the folder."""
        real = Path(os.path.realpath(self.top / name))
        return real if real.is_relative_to(self.top) else None

    def copy(
        self, to: Path, laid_in: Contents, *, keep_outside_links: bool, share_files: bool
    ) -> list[str]:
        """Copy the folder with `laid_in` over it, and return the links that were left out.

        `share_files` makes hard links, which is quicker, but an edit then changes both folders.
        Raises `Unmeasured` or `OSError` if it cannot all be copied.
        """
        if self.unread:
            raise Unmeasured(next(iter(self.unread.values())))
        if sum(status.st_size for status in self.entries.values()) > COPIED_BYTES:
            raise Unmeasured(f"the workspace holds over {COPIED_BYTES // 2**20:,} MB")
        to.mkdir()
        write_contents(laid_in, to)
        left_out = []
        for name in out_of_the_way(self.entries, laid_in):
            mode = self.entries[name].st_mode
            if share_files and stat.S_ISREG(mode) and _linked(f"{self.top}/{name}", f"{to}/{name}"):
                continue
            copy = to / name
            if stat.S_ISDIR(mode):
                copy.mkdir()
            elif stat.S_ISREG(mode):
                with open_regular(f"{self.top}/{name}") as source, copy.open("xb") as file:
                    shutil.copyfileobj(source, file)
                copy.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
            elif stat.S_ISLNK(mode):
                if real := self.target(name):
                    copy.symlink_to(os.path.relpath(real, (self.top / name).parent))
                elif keep_outside_links:
                    copy.symlink_to((self.top / name).readlink())
                else:
                    left_out.append(name)
        return left_out


def _linked(source: str, link: str) -> bool:
    """Make a hard link, and return whether the file system allowed it."""
    try:
        os.link(source, link, follow_symlinks=False)
    except OSError:
        return False
    return True


def open_regular(path: str | Path) -> BinaryIO:
    """Open a file without following a link or waiting for a pipe. Raises `OSError`."""
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")
