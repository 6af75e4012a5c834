"""Preparing the runner's workspace, and leaving it usable by the next step and job."""

import contextlib
import os
import shutil
from pathlib import Path

from gate.errors import InputError, Location, Problem


def prepare(config: Path, out: Path) -> None:
    """Empty the output folder, where a pull request may have committed trials to be resumed."""
    if not config.parent.resolve().is_relative_to(Path.cwd()) or not config.is_file():
        advice = "run actions/checkout first, and give `config` as a path from the workspace"
        where = Location(str(config))
        raise InputError(Problem("no-config", "the workspace has no such file", advice, where))
    if any(path.is_symlink() or path.is_file() for path in (out, out.parent)):
        advice = "remove it from the repository; the gate keeps its results there"
        where = Location(str(out.parent))
        raise InputError(Problem("not-a-folder", "it must be a plain folder", advice, where))
    if out.exists():
        shutil.rmtree(out)


def restore_ownership() -> None:
    """Give the workspace's owner what root created in it, so that a later step can remove it."""
    owner = Path().stat()
    if os.geteuid() != 0 or owner.st_uid == 0:
        return
    for parent, folders, files in os.walk("."):
        for path in (Path(parent, name) for name in (*folders, *files)):
            with contextlib.suppress(OSError):
                if path.lstat().st_uid == 0:
                    os.lchown(path, owner.st_uid, owner.st_gid)
