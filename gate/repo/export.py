"""Writing a commit's files into a folder, and saying which of them could not be had."""

import contextlib
import shutil
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gate.errors import Unmeasured
from gate.repo import lfs
from gate.repo.fetching import fetch, fetch_files, missing_objects, promisors
from gate.repo.git import (
    LINK,
    SUBMODULE,
    Repository,
    git,
    mode_of,
    object_of,
    unusable_filters,
    without_filters,
)

_PLAIN_INDEX = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
OUTSIDE_SPARSE = "is outside the sparse checkout (add it there)"


class ExportGap(NamedTuple):
    """A file or submodule that an export lacks, or holds only in its stored form."""

    reason: str
    """What follows the path in a sentence, with the remedy."""
    in_checkout_too: bool = False


@dataclass
class CommitWriter:
    """Writes `commit` into `folder`, with its submodules and the content of its LFS files."""

    repository: Repository
    commit: str
    folder: Path
    _gaps: dict[str, ExportGap] = field(default_factory=dict)

    def write(self) -> dict[str, ExportGap]:
        """Write the files, and return the gaps by path.

        `git archive` would obey `export-ignore`, so this goes through an index of its own.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        files = self._available_files()
        filters = unusable_filters(self.repository.settings())
        rows = (f"{mode_of(state)} {object_of(state)}\t{path}\0" for path, state in files.items())
        self._git("update-index", "-z", "--index-info", stdin="".join(rows))
        self._git(*without_filters(filters), "checkout-index", "--all")
        paths = "".join(f"{path}\0" for path in files)
        found = self._git("check-attr", "--cached", "-z", "--stdin", "filter", stdin=paths)
        words = found.split("\0")
        for path, name in zip(words[::3], words[2::3], strict=False):
            if name in filters and mode_of(files[path]) not in (LINK, SUBMODULE):
                self._restore(path, files[path], name)
        Path(self._environment["GIT_INDEX_FILE"]).unlink(missing_ok=True)
        for path, state in files.items():
            if mode_of(state) == SUBMODULE:
                self._write_submodule(path, object_of(state))
        return self._gaps

    def _available_files(self) -> dict[str, str]:
        repository = self.repository
        if not promisors(repository):
            return repository.snapshot(self.commit)
        fetch_files(repository, self.commit)
        files, missing = repository.snapshot(self.commit), missing_objects(repository, self.commit)
        unfetched = "is not in this partial clone (give git its credentials, or clone in full)"
        for path in [path for path, state in files.items() if object_of(state) in missing]:
            del files[path]
            outside = path in self._outside
            self._gaps[path] = ExportGap(OUTSIDE_SPARSE if outside else unfetched, outside)
        return files

    def _restore(self, path: str, state: str, filter_name: str) -> None:
        """Replace a file's stored form with its content, from the checkout or from Git LFS."""
        file, top = self.folder / path, self.repository.top
        content_id = lfs.pointed_at(file)
        if filter_name == "lfs" and not content_id:
            return
        if same := self._checked_out.get(object_of(state)):
            shutil.copyfile(top / same, file)
        elif not content_id:
            reason = f"needs git's `{filter_name}` filter (install its program)"
            self._gaps[path] = ExportGap(reason, path in self._outside)
            return
        elif (stored := self._lfs_store / content_id[:2] / content_id[2:4] / content_id).is_file():
            shutil.copyfile(stored, file)
        if content_id and lfs.pointed_at(file):
            in_checkout_too = path in self._outside or bool(lfs.pointed_at(top / (same or path)))
            if in_checkout_too or not self._download(path):
                remedy = f"run `git lfs fetch origin {self.commit}` first"
                reason = f"is in Git LFS, and this clone lacks that version ({remedy})"
                self._gaps[path] = ExportGap(reason, in_checkout_too)

    def _download(self, path: str) -> bool:
        """Have git-lfs download a file, and return whether it did."""
        file = self.folder / path
        if shutil.which("git-lfs"):
            file.unlink()
            with contextlib.suppress(Unmeasured):
                self._git("checkout-index", "--", path)
        return file.is_file() and not lfs.pointed_at(file)

    def _write_submodule(self, path: str, pinned: str) -> None:
        inner = self.repository.submodule(path)
        if inner and not inner.resolve(pinned):
            with contextlib.suppress(Unmeasured):
                fetch(inner, "origin", [pinned], ["--depth=1"] if inner.is_shallow() else [])
        if inner and inner.resolve(pinned):
            gaps = CommitWriter(inner, pinned, self.folder / path).write()
            self._gaps |= {f"{path}/{name}": gap for name, gap in gaps.items()}
        else:
            reason = f"is a submodule whose commit {pinned[:12]} is not here (fetch it first)"
            is_empty = not inner and mode_of(self._working.get(path, "")) == SUBMODULE
            self._gaps[path] = ExportGap(reason, is_empty)

    @cached_property
    def _working(self) -> dict[str, str]:
        return self.repository.working_snapshot()

    @cached_property
    def _outside(self) -> set[str]:
        return self.repository.outside_sparse_checkout()

    @cached_property
    def _checked_out(self) -> dict[str, str]:
        """A path on disk for each object in the checkout."""
        return {
            object_of(state): path
            for path, state in self._working.items()
            if path not in self._outside
        }

    @cached_property
    def _lfs_store(self) -> Path:
        top = self.repository.top
        common = top / git(top, "rev-parse", "--git-common-dir").strip()
        return common / self.repository.settings().get("lfs.storage", "lfs") / "objects"

    @cached_property
    def _environment(self) -> dict[str, str]:
        return {
            "GIT_DIR": git(self.repository.top, "rev-parse", "--absolute-git-dir").strip(),
            "GIT_WORK_TREE": str(self.folder),
            "GIT_INDEX_FILE": str(self.folder / ".gate-index"),
        }

    def _git(self, *args: str, stdin: str = "") -> str:
        return git(self.folder, *_PLAIN_INDEX, *args, env=self._environment, stdin=stdin)
