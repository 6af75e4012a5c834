"""A gate's files, reached only by paths that stay inside the repository."""

import os
import stat
from pathlib import Path

from gate.errors import InputError, Problem, closest, did_you_mean
from gate.syntax import limits
from gate.world.workspace.sources import work_tree


class Folder:
    """A gate's folder. It reads files by their path from `root`, and records which it read.

    Its errors have no location: the caller knows where the path was written.
    """

    def __init__(self, root: Path, boundary: Path | None) -> None:
        self.root = root
        self.files: dict[Path, None] = {}
        self._boundary = Path(os.path.realpath(boundary or work_tree(root) or root))

    def resolve(self, name: str) -> Path:
        """Return the real path of `name`, which need not exist but must be in the repository."""
        if "\0" in name:
            raise InputError(Problem("bad-path", "a path holds a zero byte", "remove it"))
        real = Path(os.path.realpath(self.root / name))
        if Path(name).is_absolute():
            advice = "write it from the folder of gate.yaml, so that it works in every checkout"
            raise InputError(Problem("outside-repository", f'"{name}" is absolute', advice))
        # .git holds the checkout's credentials, and is in no commit.
        if not real.is_relative_to(self._boundary) or ".git" in (
            part.lower() for part in real.relative_to(self._boundary).parts
        ):
            message = f'"{name}" leads outside the files of the repository'
            advice = "paths are relative to the folder of gate.yaml. If this one is right, "
            advice += "move the file into the repository; a symbolic link cannot leave it either"
            raise InputError(Problem("outside-repository", message, advice))
        return real

    def read(self, name: str) -> bytes:
        """Return the bytes of a regular file."""
        real = self.resolve(name)
        try:
            status = real.stat()
            if not stat.S_ISREG(status.st_mode):
                raise InputError(Problem("unreadable", f'"{name}" is not a file', "name a file"))
            limits.require_size(status.st_size, name)
            data = real.read_bytes()
        except FileNotFoundError:
            raise InputError(self._missing(name, real)) from None
        except OSError as error:
            message = f'"{name}" cannot be read: {error.strerror}'
            raise InputError(Problem("unreadable", message, "check the file itself")) from None
        self.files[Path(os.path.normpath(self.root / name))] = self.files[real] = None
        if data.startswith(b"version https://git-lfs.github.com/spec/"):
            message = f'"{name}" is a Git LFS pointer, and not the file itself'
            raise InputError(Problem("unreadable", message, "store this file in git itself"))
        return data

    def _missing(self, name: str, real: Path) -> Problem:
        if (self.root / name).is_symlink():
            message = f'"{name}" is a symbolic link to nothing'
            return Problem("missing-file", message, "fix the link, or delete it")
        # Names in holdout/ are secret, so they are never suggested.
        beside = [] if "holdout" in real.parts[len(self.root.parts) :] else real.parent.glob("*")
        names = [path.name for path in beside]
        if closest(real.name, names):
            advice = did_you_mean(real.name, names)
        else:
            advice = "paths are relative to the folder of gate.yaml"
        return Problem("missing-file", f'"{name}" does not exist', advice)
