"""Replacing a folder on this machine with one from a container, which is not trusted."""

import shutil
import tarfile
from collections.abc import Iterable
from pathlib import Path

from gate.errors import AgentFailure
from gate.process.reaper import scratch_folder

_MOST_BYTES = 2**30
_MOST_FILES = 200_000


def replace_folder(folder: Path, archive: Iterable[bytes]) -> None:
    """Replace `folder` with the one in a tar archive. If that fails, it is left as it was."""
    with scratch_folder() as scratch:
        with (scratch / "archive").open("w+b") as file:
            for chunk in archive:
                file.write(chunk)
                if file.tell() > _MOST_BYTES:
                    raise AgentFailure("limit", f"left over {_MOST_BYTES >> 20} MiB of files")
            file.seek(0)
            with tarfile.open(fileobj=file, mode="r:") as opened:
                _unpack(opened, scratch / "new")
        folder.rename(scratch / "old")
        (scratch / "new").rename(folder)


def _unpack(archive: tarfile.TarFile, top: Path) -> None:
    """Write each entry into a folder that this function made, so that no link is followed.

    The filters of `tarfile` would refuse a link that leads outside, which is an edit like others.
    """
    top.mkdir()
    folders = {top}
    for count, entry in enumerate(archive):
        if count > _MOST_FILES:
            raise AgentFailure("limit", f"left over {_MOST_FILES:,} files")
        path = top.joinpath(*Path(entry.name).parts[1:])
        if path.parent not in folders or path.name == "..":
            continue
        if entry.isdir():
            path.mkdir()
            folders.add(path)
        elif entry.issym():
            path.symlink_to(entry.linkname)
        elif (entry.isfile() or entry.islnk()) and (content := archive.extractfile(entry)):
            with path.open("xb") as file:
                shutil.copyfileobj(content, file)
            path.chmod(0o755 if entry.mode & 0o100 else 0o644)
