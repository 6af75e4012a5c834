"""The files that Python agents, worlds and checks open, and whether they have changed.

A path is a file, `folder/` for the names in a folder, or `folder/**` for all that is in one.
`ANY_SOURCE` stands for every file from which one that git ignores may have been built.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from gate.agents.exported import is_installed
from gate.errors import Unmeasured
from gate.records.baseline import Baseline, OpenedPaths, Reader
from gate.records.case import BoundCase
from gate.repo.checkout import Checkout
from gate.repo.fingerprints import code_references
from gate.repo.git import Snapshot
from gate.repo.imports import source_files
from gate.repo.references import folders_above
from gate.syntax.text import encodable
from gate.syntax.trees import digest
from gate.syntax.wording import listed

_HELD_OUT = re.compile(r"(^|/)holdout/.*", re.DOTALL)
ANY_SOURCE = "./**"
# What git ignores and nobody builds from the repository's files: packages, caches and settings.
_NOT_BUILT = re.compile(
    r"(^|/)(\.git|\.gate|__pycache__|node_modules|[^/]+\.(egg|dist)-info|\.env(\.[^/]+)?)(/|$)"
)


def suite_code(case: BoundCase) -> list[str]:
    """Return the references to the Python world and checks of a case."""
    checks = [*case.case.expect, *case.case.must_not, *case.config.must_not]
    return [*code_references(checks), *filter(None, [case.world.python])]


def runs_python(case: BoundCase) -> bool:
    return bool(case.config.agent.python or suite_code(case))


def without_held_out_name(path: str) -> str:
    """Return a path, or its whole folder if it may name a held-out file."""
    return _HELD_OUT.sub(r"\1holdout/**", path)


def paths_of(opened: OpenedPaths | None, reader: Reader) -> list[str]:
    return [path for path, hashes in (opened or {}).items() if reader in hashes]


class PathHashes:
    """The hash of each opened path among `files`, which by default are those of `checkout`."""

    def __init__(self, checkout: Checkout, files: Snapshot | None = None) -> None:
        self._checkout, self._files = checkout, checkout.files if files is None else files

    def of(self, path: str) -> str | None:
        """Return its hash, or None if there is no such file or folder."""
        found: object
        if path == ANY_SOURCE:
            is_record, is_suite = self._checkout.is_record, self._checkout.is_suite_file
            found = {n: s for n, s in self._files.items() if not (is_record(n) or is_suite(n))}
        elif path.endswith("/**"):
            found = {n: s for n, s in self._files.items() if n.startswith(path[:-2])}
        elif path.endswith("/"):
            found = sorted(self._listings.get(path[:-1], ()))
        else:
            found = self._files.get(path)
        return digest(found) if found else None

    def outdated(self, opened: OpenedPaths | None, reader: Reader | None = None) -> list[str]:
        """Return the paths of one reader, or of both, that are not as they were measured."""
        return [
            path
            for path, hashes in (opened or {}).items()
            if any(reader in (None, by) and was != self.of(path) for by, was in hashes.items())
        ]

    @cached_property
    def _listings(self) -> dict[str, set[str]]:
        listings = defaultdict(set)
        for path in self._files:
            if self._checkout.is_record(path):
                continue
            for folder in folders_above(path):
                listings[folder or "."].add(posixpath.basename(path))
                path = folder
        return listings


class OpenedFiles:
    """What a run has seen opened in the working tree, as far as no fingerprint covers it."""

    def __init__(self, head: Checkout) -> None:
        self._head, self._hashes = head, PathHashes(head)
        self._seen: set[tuple[Reader, str]] = set()
        self.paths: OpenedPaths = {}

    def add_logged(self, logged: Collection[tuple[Reader, str]]) -> bool:
        """Add the absolute paths that workers have logged. Return whether any of them is new."""
        new = {*logged} - self._seen
        self._seen |= new
        found = [(by, path) for by, name in new for path in self._in_repository(name)]
        return self._add(found)

    def add(self, opened: OpenedPaths) -> None:
        """Add those paths of an earlier run or a shard that still exist."""
        self._add((by, path) for path, hashes in opened.items() for by in hashes)

    def add_from_shards(self, opened: OpenedPaths) -> None:
        """Add what the shards opened. Raises `Unmeasured` if they saw other contents."""
        if changed := self._hashes.outdated(opened):
            raise Unmeasured(f"a shard ran with another version of {listed(changed)}")
        self.add(opened)

    def is_needed(self, reader: Reader, path: str) -> bool:
        """Return whether the path exists, and could change without changing a fingerprint."""
        head = self._head
        if head.is_record(path) or self._hashes.of(path) is None:
            return False
        if reader == "suite":
            return path != ANY_SOURCE and path not in self._suite_sources
        # A folder is covered if any new file in it would be.
        return not head.is_fingerprinted(f"{path.removeprefix('./')}?" if path[-1] == "/" else path)

    def _add(self, found: Iterable[tuple[Reader, str]]) -> bool:
        new = [(by, path) for by, path in found if by not in self.paths.get(path, {})]
        needed = [each for each in new if self.is_needed(*each)]
        for reader, path in needed:
            self.paths.setdefault(path, {})[reader] = self._hashes.of(path) or ""
        return bool(needed)

    def _in_repository(self, opened: str) -> Iterator[str]:
        """Yield the path as it was written, which may pass through a link, and where it leads."""
        if (file := Path(opened)).name.startswith(".env"):
            # Where git ignores it, it is often a copy of a template.
            name = self._head.name(file)
            templates = (path for path in self._head.files if path.startswith(f"{name}."))
            yield from () if name in self._head.files else map(without_held_out_name, templates)
        for name in {os.path.normpath(opened), os.path.realpath(opened)}:
            if Path(name).is_relative_to(self._head.top) and (path := self._known(Path(name))):
                # A name that is not UTF-8 cannot be stored.
                if path != encodable(path):
                    path = next(f for f in folders_above(path) if f == encodable(f)) + "/**"
                yield without_held_out_name(path)

    def _known(self, file: Path) -> str | None:
        """Return the file, link, submodule or folder of the repository that `file` is or is in.

        A missing file counts as its nearest folder, since its name may come from a held-out case.
        What git ignores, such as an index, may have been built from any file.
        """
        head = self._head
        for place in (file, *file.parents):
            name = head.name(place)
            if name in head.files:
                return name
            if self._hashes.of(f"{name}/"):
                return f"{name}/"
            if os.path.lexists(place):
                is_built = not (_NOT_BUILT.search(head.name(file)) or is_installed(file))
                return ANY_SOURCE if is_built else None
        return None

    @cached_property
    def _suite_sources(self) -> set[str]:
        suite = self._head.suite
        code = {reference for case in suite.cases for reference in suite_code(case)}
        return {self._head.name(file) for each in code for file in source_files(each, suite.root)}


def agent_hash(checkout: Checkout, baseline: Baseline | None) -> str:
    """Return a hash of the agent that also covers what `baseline` says it opens."""
    hashes, paths = PathHashes(checkout), paths_of(baseline.opened if baseline else None, "agent")
    return digest([checkout.agent.full_fingerprint, {path: hashes.of(path) for path in paths}])


def has_measured(baseline: Baseline | None, checkout: Checkout) -> bool:
    """Return whether the baseline's agent, and all the files that were opened, are a checkout's."""
    return bool(
        baseline
        and baseline.agent == checkout.agent.fingerprint
        and not PathHashes(checkout).outdated(baseline.opened)
    )


def knows_opened_files(
    baseline: Baseline | None, checkout: Checkout, cases: list[BoundCase]
) -> bool:
    """Return whether the baseline has learned what is opened for these cases, as they are now."""
    if baseline is None or baseline.opened is None:
        return False
    measured = {entry.fingerprint for entry in baseline.cases.values()}
    return all(checkout.fingerprints.case(case) in measured for case in cases)
