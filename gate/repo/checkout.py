"""A gate within its repository: which files are the suite's, and which the agent's."""

import contextlib
import itertools
import os
import posixpath
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from gate.records.case import Suite
from gate.records.requests import AgentVersion
from gate.repo.dependencies import DEPENDENCY_FILE, FINGERPRINTED, included_by, is_requirements_name
from gate.repo.export import ExportGap
from gate.repo.fingerprints import Fingerprints, code_references, fingerprint_of
from gate.repo.git import LINK, Repository, Snapshot, git, mode_of, object_of, state_of
from gate.repo.imports import source_files
from gate.repo.references import ReferencedFiles, folders_above
from gate.repo.watching import WatchedFiles, files_under
from gate.repo.workflows import RUNS_GATE, WORKFLOW_FILE
from gate.syntax.lazy_patterns import lazy_pattern
from gate.world.workspace.sources import instruction_files

SUITE_FOLDERS = ("scenarios", "holdout", "calibrations")
_RECORD = lazy_pattern(
    r"(.*/|)(baselines/(baseline\.json|(recordings/)?\.gitattributes|recordings/[^/]+\.json)|acceptances/[^/]+\.json)"
)
_IMAGE_RECIPE = lazy_pattern(r"(Docker|Container)file[^/]*$")
_CASE_FILE = lazy_pattern(r"(.*?/|)(scenarios|holdout)/")
_TEMPORARY = lazy_pattern(r"(^|/)(\.gate|__pycache__)/|(^|/)\.[^/]+\.\d+\.tmp$")
# Files that git, a runtime or a common library reads for everything in and below their folder.
_AMBIENT = lazy_pattern(
    r"\.git(attributes|modules)|\.env(rc|\.(?!example|sample|template).+)?|[tj]sconfig.*\.json"
    r"|deno\.jsonc?|bunfig\.toml|sitecustomize\.py|.*\.(docker|container)ignore"
)


def is_record_name(path: str) -> bool:
    """Return whether a file is named like a baseline or an acceptance."""
    return bool(_RECORD.fullmatch(path))


def changed_files(before: Snapshot, after: Snapshot) -> list[str]:
    return sorted(path for path in before | after if before.get(path) != after.get(path))


class Checkout:
    """The files of a suite's repository, or of its folder where there is none.

    All paths run from `top`, with forward slashes. `ignored` names folders of the gate's output.
    """

    def __init__(
        self, suite: Suite, ignored: Iterable[Path] = (), dependencies: Iterable[Path] = ()
    ) -> None:
        self.suite = suite
        self.fingerprints = Fingerprints()
        self.fingerprints.script_hashers[suite.root] = self._script_hash
        self.repository = Repository.around(suite.root)
        self.top = self.repository.top if self.repository else suite.root
        self.gaps: dict[str, ExportGap] = {}
        """What the folder of an exported commit lacks."""
        self.opened: set[str] = set()
        """The files that the agent is known to open. No fingerprint in a baseline covers them."""
        self._dependencies = {self.name(file.resolve()) for file in dependencies}
        self._ignored = tuple(
            f"{self.name(folder.resolve())}/"
            for folder in ignored
            if not suite.root.is_relative_to(folder.resolve())
        )

    def of_export(self, suite: Suite, top: Path, files: Snapshot) -> "Checkout":
        """Return the checkout of an earlier commit, whose `files` were written into `top`."""
        earlier = Checkout(suite)
        earlier.repository, earlier.top, earlier._dependencies = None, top, self._dependencies
        self.fingerprints.script_hashers[suite.root] = earlier._script_hash
        earlier.fingerprints, earlier.opened = self.fingerprints, self.opened
        earlier.files = self.without_output(files)
        return earlier

    def name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.top)).as_posix()

    @cached_property
    def commit(self) -> str | None:
        return self.repository.resolve("HEAD") if self.repository else None

    @cached_property
    def files(self) -> Snapshot:
        """The working tree."""
        files = self.repository.working_snapshot() if self.repository else {}
        if self.name(self.suite.path) not in files:
            files |= {self.name(file): state_of(file) for file in files_under(self.suite.root)}
        temporary = set(filter(_TEMPORARY.search, files))
        if temporary and self.repository:
            temporary -= set(git(self.top, "ls-files", "-z").split("\0"))
        return self.without_output({path: files[path] for path in files if path not in temporary})

    def without_output(self, files: Snapshot) -> Snapshot:
        return {path: blob for path, blob in files.items() if not path.startswith(self._ignored)}

    @cached_property
    def _suite_code(self) -> set[str]:
        cases = self.suite.cases
        checks = [check for case in cases for check in (*case.case.expect, *case.case.must_not)]
        code = {*code_references([*checks, *self.suite.config.must_not])}
        return code | {case.world.python for case in cases if case.world.python}

    @cached_property
    def _suite_files(self) -> frozenset[str]:
        root = self.suite.root
        sources = [file for reference in self._suite_code for file in source_files(reference, root)]
        files = [self.suite.path, *self.suite.files, *sources]
        return frozenset(self.name(each) for file in files for each in (file, file.resolve()))

    @cached_property
    def _suite_folders(self) -> tuple[str, ...]:
        folders = [self.suite.root / folder for folder in SUITE_FOLDERS]
        return tuple(f"{self.name(each)}/" for one in folders for each in (one, one.resolve()))

    def is_suite_file(self, path: str) -> bool:
        """Return whether the loader reads it or a world or check runs it."""
        return path in self._suite_files or path.startswith(self._suite_folders)

    @cached_property
    def server_scripts(self) -> set[str]:
        """The worlds' MCP servers. Their files may be the agent's too, so none is a suite file."""
        return {case.world.mcp for case in self.suite.cases if case.world.mcp}

    def _script_hash(self, script: str) -> str:
        root = self.suite.root
        found = ReferencedFiles(self.top, self.files, self.name(root))
        found.add_script(script)
        paths = [path for path in self.files if path in found and not self.is_record(path)]
        return fingerprint_of(
            {os.path.relpath(self.top / path, root): object_of(self.files[path]) for path in paths}
        )

    @cached_property
    def _gate_folders(self) -> set[str]:
        """The folders of all gates in the repository, recognised by their case files."""
        own = self.name(self.suite.root / "scenarios").removesuffix("scenarios")
        return {own, *(found[1] for found in map(_CASE_FILE.match, self.files) if found)}

    def is_record(self, path: str) -> bool:
        """Return whether it is any gate's baseline or acceptance, which cannot affect a trial."""
        found = _RECORD.fullmatch(path)
        return bool(found and found[1] in self._gate_folders)

    def is_dependency(self, path: str) -> bool:
        """Return whether it says which packages or runtime are installed for the agent."""
        if not self.suite.config.agent.traits.uses_installed_packages:
            return False
        return self._is_dependency_by_name(path) or not self._included.isdisjoint(
            [path, *folders_above(path)]
        )

    def _is_dependency_by_name(self, path: str) -> bool:
        found = DEPENDENCY_FILE.search(path)
        folder = posixpath.dirname(path[: found.start() + 1]) if found else None
        return self._is_fingerprinted_dependency(path) or (
            folder is not None and (folder in self._agent_folders or self.watched.includes(path))
        )

    @cached_property
    def _included(self) -> set[str]:
        """What the agent's dependency files include or link to, at any depth."""
        links = [path for path, state in self.files.items() if mode_of(state) == LINK]
        given = self._dependencies
        found = {path for path in links if self.name((self.top / path).resolve()) in given}
        pending, seen = [*filter(self._is_dependency_by_name, self.files)], set()
        lists = {*given, *filter(is_requirements_name, pending)}
        while pending:
            path = pending.pop()
            if path in seen or path.startswith(("../", "/")):
                continue
            seen.add(path)
            inner = [self.name((self.top / path).resolve())] if path in links else []
            if path in lists:
                inner += included_by(path, (self.read(path) or b"").decode("utf-8-sig", "replace"))
                lists.update(inner)
            found.update(inner)
            pending += inner
        return found

    def read(self, path: str) -> bytes | None:
        """Return a file's content: empty if there is no such file, and None if it is unreadable."""
        with contextlib.suppress(OSError, ValueError):
            return (self.top / path).read_bytes()
        return None if path in self.files else b""

    def agent_files(self, files: Snapshot) -> Snapshot:
        """Return the files that may shape the agent. Without `watch`, that is all but the suite."""
        return {
            p: state for p, state in files.items() if p in self.opened or self._is_agent_file(p)
        }

    def _is_agent_file(self, path: str) -> bool:
        if self.is_fingerprinted(path):
            return True
        if _TEMPORARY.search(path):
            # It is committed, and Python may run bytecode in place of any source.
            return "__pycache__/" in path or self.watched.includes(path) or self.is_program(path)
        config = self.suite.config
        if self.is_record(path) or path.startswith(self._suite_folders):
            return False
        if self.is_suite_file(path):
            return path in self.referenced
        if config.agent.traits.defined_by_config and config.watch is None:
            return False
        folder, name = posixpath.split(path)
        return (
            path in self._reached
            or self.is_dependency(path)
            or self.watched.may_be_inside(path)
            or bool(_AMBIENT.fullmatch(name) and folder in self._agent_folders)
        )

    def is_fingerprinted(self, path: str) -> bool:
        """Return whether a file counts in the fingerprint. Stored baselines fix this rule."""
        config = self.suite.config
        if self.is_record(path) or path.startswith(self._suite_folders) or _TEMPORARY.search(path):
            return False
        if path in self.program or self._is_fingerprinted_dependency(path):
            return True
        everything = config.watch is None and not config.agent.traits.defined_by_config
        return not self.is_suite_file(path) and (
            everything or self.watched.includes(path) or self.is_program(path)
        )

    def _is_fingerprinted_dependency(self, path: str) -> bool:
        found = FINGERPRINTED.search(path)
        if not self.suite.config.agent.traits.uses_installed_packages:
            return False
        if not found or path in self._dependencies:
            return path in self._dependencies
        folder = self.top / posixpath.dirname(path[: found.start() + 1])
        near = [self.suite.root, *(self.top / entry for entry in self.program)]
        return any(place.is_relative_to(folder) for place in near) or self.watched.includes(path)

    def agent_fingerprint(self, files: Snapshot | None = None) -> str:
        """Return a hash of the agent's settings and files: the working tree's, or else `files`.

        Stored baselines hold it, so what it covers cannot grow. `full_fingerprint` covers the rest.
        """
        agent = self.suite.config.agent
        if agent.traits.defined_by_config and self.suite.config.watch is None:
            return fingerprint_of([agent, {}])
        files = self.files if files is None else files
        if agent.setup or agent.start:
            return fingerprint_of(
                [agent, {p: files[p] for p in filter(self._is_agent_file, files)}]
            )
        kept = {path: object_of(files[path]) for path in filter(self.is_fingerprinted, files)}
        return fingerprint_of([agent, kept])

    def full_fingerprint(self, files: Snapshot | None = None) -> str:
        """Return a hash of the agent's settings and all of `agent_files`, with their modes."""
        files = self.files if files is None else files
        return fingerprint_of([self.suite.config.agent, self.agent_files(files)])

    @cached_property
    def agent(self) -> AgentVersion:
        """The agent in these files, as the version under test."""
        config, root, full = self.suite.config, self.suite.root, self.full_fingerprint()
        return AgentVersion("change", config, root, self.agent_fingerprint(), full_fingerprint=full)

    def concerns(self, path: str) -> bool:
        """Return whether a change to this file could affect a trial or its score."""
        if self.is_suite_file(path) or self.is_setting(path) or self._is_agent_file(path):
            return True
        if self.is_record(path):
            return False
        return (
            path in self.opened
            or path in self._reached_by_suite
            or self._installs_packages(path)
            or self.may_install_program(path)
        )

    def is_setting(self, path: str) -> bool:
        """Return whether it is a workflow, which may set the variables that the agent is given."""
        return bool(self.suite.config.agent.settings_variables and WORKFLOW_FILE.match(path))

    def _installs_packages(self, path: str) -> bool:
        """Return whether it is the gate's own workflow, or a local action that one may use."""
        return self.suite.config.agent.traits.runs_local_program and self._prepares_gate(path)

    def may_install_program(self, path: str) -> bool:
        """Return whether it may choose the version of a program that all commits share."""
        agent = self.suite.config.agent
        return agent.traits.runs_installed_program and (
            self._prepares_gate(path) or bool(agent.image and _IMAGE_RECIPE.search(path))
        )

    def _prepares_gate(self, path: str) -> bool:
        if not WORKFLOW_FILE.match(path):
            return False
        text = (self.read(path) or b"").decode(errors="replace")
        return path.startswith(".github/actions/") or bool(RUNS_GATE.search(text))

    def ignored_settings(self) -> list[Path]:
        """Return the .env files near the agent that git ignores."""
        near = (file for each in self._agent_folders for file in (self.top / each).glob(".env*"))
        return sorted(f for f in near if os.access(f, os.R_OK) and self.name(f) not in self.files)

    def anchor(self) -> str | None:
        """Return the checked-out commit, if the agent in the working tree is that commit's."""
        if not (self.repository and self.commit):
            return None
        committed = self.without_output(self.repository.snapshot(self.commit))
        changed = changed_files(committed, self.files)
        cases = self._suite_folders
        touched = any(self.concerns(path) and not path.startswith(cases) for path in changed)
        return None if touched else self.commit

    @cached_property
    def watched(self) -> WatchedFiles:
        return WatchedFiles(self.suite, self.top, self.files)

    @cached_property
    def program(self) -> frozenset[str]:
        """What the config itself names as the agent's program, and the modules that it imports."""
        agent, root = self.suite.config.agent, self.suite.root
        references = [agent.python] if agent.python else []
        files = [root / word for word in agent.argv]
        for flag, word in itertools.pairwise(["", *agent.argv]):
            if word.endswith(".py") or flag == "-m":
                references.append(f"{word}:")
        files += [file for reference in references for file in source_files(reference, root)]
        for file in instruction_files(root, agent.files).values():
            files += [file, file.resolve()]
        for box in filter(None, [agent.container, agent.confinement]):
            files += [root / name for name in box.files]
            if box.dockerfile:
                recipe = root / box.dockerfile
                files += [recipe, root / box.context if box.context else recipe.parent]
        return frozenset(self.name(file) for file in files)

    @cached_property
    def referenced(self) -> ReferencedFiles:
        """The program, what `setup` and `start` name, and all that these import or run."""
        return self._references_of_program()

    @cached_property
    def _reached(self) -> ReferencedFiles:
        """The same, with the watched files and what they lead to."""
        found = self._references_of_program()
        found.add_paths(filter(self.watched.includes, self.files))
        found.add_paths(filter(self.watched.may_be_inside, self.files))
        return found

    def _references_of_program(self) -> ReferencedFiles:
        agent = self.suite.config.agent
        found = ReferencedFiles(self.top, self.files, self.name(self.suite.root))
        found.add_paths(self.program)
        if agent.python:
            found.add_reference(agent.python)
        for script in (" ".join(agent.argv), agent.interpreter, agent.setup, agent.start):
            found.add_script(script or "")
        return found

    @cached_property
    def _reached_by_suite(self) -> ReferencedFiles:
        found = ReferencedFiles(self.top, self.files, self.name(self.suite.root))
        found.add_paths([*self._suite_files, *(name[:-1] for name in self._suite_folders)])
        for reference in self._suite_code:
            found.add_reference(reference)
        found.add_script("\n".join(self.server_scripts))
        return found

    @cached_property
    def _agent_folders(self) -> set[str]:
        """The folders that hold the gate or any file that the agent reaches, at any depth."""
        files = [self.name(self.suite.path), *self._reached.paths.intersection(self.files)]
        return {folder for path in files for folder in folders_above(path)}

    def is_program(self, path: str) -> bool:
        if path in self.program:
            return True
        return any(folder.as_posix() in self.program for folder in PurePosixPath(path).parents)
