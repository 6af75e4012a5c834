"""Reading a git repository. A git failure is `Unmeasured`, never "nothing changed"."""

import contextlib
import hashlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from gate.errors import Unmeasured
from gate.process.environment import reserved_secrets

Snapshot = dict[str, str]
"""The blob id of every file, by its path from the top of the repository."""

_SUBMODULE = "160000"


def git(folder: Path, *args: str, env: dict[str, str] | None = None) -> str:
    """Run git in `folder` and return its output. Git and its hooks get none of our secrets."""
    secrets = reserved_secrets()
    inherited = {name: value for name, value in os.environ.items() if name not in secrets}
    try:
        done = subprocess.run(
            ["git", *args],
            cwd=folder,
            env=inherited | {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"} | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    except OSError as error:
        raise Unmeasured(f"could not run git: {error.strerror}") from error
    if done.returncode:
        raise Unmeasured(f"git failed: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout)


def blob_id(file: Path) -> str:
    """Return the id that git gives a file's content, or a link's target."""
    if file.is_symlink():
        data = os.fsencode(file.readlink())
    elif file.is_file():
        data = file.read_bytes()
    else:
        return "changed-submodule"
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


@dataclass(frozen=True, slots=True)
class Repository:
    top: Path

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        """Return the work tree that holds `folder`, if any."""
        folder = folder.resolve()
        return next((cls(up) for up in (folder, *folder.parents) if (up / ".git").exists()), None)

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

    def is_behind(self, commit: str) -> bool:
        """Return whether `commit` is known to have history that the checkout lacks."""
        if git(self.top, "rev-parse", "--is-shallow-repository").strip() == "true":
            return False
        return bool(git(self.top, "rev-list", "-1", commit, "^HEAD", "--").strip())

    def snapshot(self, commit: str) -> Snapshot:
        return {path: fields[2] for path, fields in self._list("ls-tree", "-r", "-z", commit)}

    def working_snapshot(self) -> Snapshot:
        """Return the files as they are now, including untracked ones that git does not ignore."""
        files = {path: fields[1] for path, fields in self._list("ls-files", "-s", "-z")}
        touched = git(self.top, "ls-files", "-z", "--modified", "--others", "--exclude-standard")
        for path in filter(None, touched.split("\0")):
            try:
                (self.top / path).lstat()
                files[path] = blob_id(self.top / path)
            except OSError:
                files.pop(path, None)
        return files

    def export(self, commit: str, folder: Path) -> None:
        """Write a commit's files into `folder`, with any submodule that this clone has.

        `git archive` would obey `export-ignore`, so this goes through an index of its own.
        """
        folder.mkdir(parents=True, exist_ok=True)
        index = folder / ".gate-index"
        env = {
            "GIT_DIR": git(self.top, "rev-parse", "--absolute-git-dir").strip(),
            "GIT_WORK_TREE": str(folder),
            "GIT_INDEX_FILE": str(index),
        }
        plain = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
        git(folder, *plain, "read-tree", commit, env=env)
        git(folder, *plain, "checkout-index", "--all", env=env)
        index.unlink(missing_ok=True)
        if not (folder / ".gitmodules").exists():
            return
        for path, (mode, _, pinned) in self._list("ls-tree", "-r", "-z", commit):
            inner = Repository(self.top / path)
            if mode == _SUBMODULE and (inner.top / ".git").exists() and inner.resolve(pinned):
                inner.export(pinned, folder / path)

    def _list(self, *args: str) -> list[tuple[str, list[str]]]:
        rows = (row.partition("\t") for row in git(self.top, *args).split("\0") if row)
        return [(path, fields.split()) for fields, _, path in rows]
