"""Loading a gate. Every problem is found in one pass, and raised as one `InputError`."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gate.errors import Location, Problem, Unmeasured
from gate.records.agent import AgentConfig
from gate.records.base import SetName
from gate.records.case import BoundCase, Suite
from gate.records.config import Config
from gate.store.sealing import unseal_file
from gate.suite.cases import Binder
from gate.suite.config import read_agent, read_config
from gate.suite.context import LoadContext
from gate.suite.discovery import CaseFile, case_files, misnamed_folders
from gate.suite.entries import read_entries
from gate.suite.problems import Problems
from gate.syntax import limits


def load_suite(
    path: Path,
    *,
    holdout_key: str | None = None,
    reveal: bool = False,
    boundary: Path | None = None,
    calibrating: bool = False,
) -> Suite:
    """Load the gate whose config is at `path`.

    Sealed files are opened in memory; with no key they are counted in `Suite.locked`, and a key
    that does not open them raises `Unmeasured`. Problems quote held-out text only with `reveal`.
    No path may leave `boundary`: by default the git work tree, or else the gate's folder.
    With `calibrating`, a rubric that has not passed calibration yet is allowed.
    """
    path = config_path(path)
    context = LoadContext(path.parent, boundary, Problems(["uncalibrated"] if calibrating else []))
    loader = Loader(context, path, holdout_key)
    with _collector_paused():
        for set_name in ("scenarios", "holdout"):
            for file in case_files(context.folder, set_name, context.problems, reveal):
                loader.add(file)
    context.problems.add(*misnamed_folders(context.folder))
    return loader.finish()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector: loading makes millions of objects and almost no garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Loader:
    """Builds a suite from the config at `path` and the case files that are added."""

    def __init__(self, context: LoadContext, path: Path, holdout_key: str | None) -> None:
        self.rules = read_config(context, path.name)
        self._context, self._path, self._key = context, path, (holdout_key or "").strip()
        self._binder = Binder(context, self.rules)
        self._cases: list[BoundCase] = []
        self._case_count = self._locked = self._characters = 0
        self._unseal_error: Unmeasured | None = None

    def add(self, file: CaseFile, data: bytes | None = None) -> None:
        """Read the cases of a file, from `data` if that is given."""
        problems = self._context.problems
        if file.sealed and not self._key:
            self._locked += 1
        elif self._case_count <= limits.CASES:
            with problems.concealing(file.name, file.alias), problems.catching(Location(file.name)):
                data = self._context.folder.read(file.name) if data is None else data
                try:
                    name, data = open_case_file(file, data, self._key)
                except Unmeasured as error:
                    self._unseal_error = self._unseal_error or error
                else:
                    self._bind(name, data, file.set)

    def finish(self) -> Suite:
        """Return the suite.

        Raises `InputError` with every problem, or else `Unmeasured` if a sealed file did not open.
        """
        problems = self._context.problems
        self.rules.phrases.report_unknown()
        self._binder.finish(complete=not (self._locked or self._unseal_error))
        if not (self._case_count or self._locked or self._unseal_error or problems.errors):
            advice = "add a YAML, JSON, CSV or xlsx file to scenarios/, beside this file"
            where = Location(self._path.name)
            problems.add(Problem("no-cases", "this gate has no cases", advice, where))
        warnings = problems.settle()
        if self._unseal_error:
            raise self._unseal_error
        assert self.rules.config
        files = list(self._context.folder.files)
        return Suite(self._path, self.rules.config, self._cases, files, self._locked, warnings)

    def _bind(self, name: str, data: bytes, set_name: SetName) -> None:
        problems = self._context.problems
        before = self._case_count, problems.errors
        for entry in read_entries(self._context, self.rules, data, name):
            self._case_count += 1
            if self._case_count > limits.CASES:
                raise limits.too_many_cases(entry.locate())
            if case := self._binder.bind(entry, set_name):
                self._cases.append(case)
                # A small file can ask for long inputs, as BenchRig's context cases do.
                self._characters += len(case.case.input)
                if self._characters > limits.INPUT_CHARACTERS:
                    limit, advice = f"{limits.INPUT_CHARACTERS:,} characters", "split the gate"
                    raise limits.too_much("the length of all inputs", limit, advice, case.location)
        is_data = name in self._context.data_files.tables
        if before == (self._case_count, problems.errors) and not is_data:
            advice, where = "add a case, or delete the file", Location(name)
            problems.add(Problem("empty-file", "this file has no cases", advice, where, "warning"))


def open_case_file(file: CaseFile, data: bytes, key: str) -> tuple[str, bytes]:
    """Return the name and bytes of a case file, or of the file inside it if it is sealed."""
    if not file.sealed:
        return file.name, data
    try:
        inner, data = unseal_file(data, file.name, key)
    except Unmeasured as error:
        raise Unmeasured(f"{file.alias or file.name} cannot be opened: {error}") from None
    return f"{file.name}/{inner}", data


def load_config(path: Path, *, boundary: Path | None = None) -> Config:
    """Load the config at `path`, without reading any case."""
    path = config_path(path)
    context = LoadContext(path.parent, boundary)
    rules = read_config(context, path.name)
    rules.phrases.report_unknown()
    context.problems.settle()
    assert rules.config
    return rules.config


def load_agent(
    path: Path, *, root: Path | None = None, boundary: Path | None = None
) -> AgentConfig:
    """Load an agent's own file. Its paths start at `root`, by default the file's folder."""
    path = config_path(path)
    root = root or path.parent
    context, name = LoadContext(root, boundary), os.path.relpath(path, root)
    document = context.mapping(name, Location(name))
    agent = document and read_agent(context, document)
    context.problems.settle()
    assert agent
    return agent


def config_path(path: Path) -> Path:
    """Return the absolute path of a config, given it or its folder. The file may be a link."""
    path = path / "gate.yaml" if path.is_dir() else path
    return path.absolute().parent.resolve() / path.name
