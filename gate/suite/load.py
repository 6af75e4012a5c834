"""Loading a gate. Every problem is found in one pass, and raised as one `InputError`."""

import os
from collections.abc import Iterator
from pathlib import Path

from gate.errors import Location, Problem, Unmeasured
from gate.records.agent import AgentConfig
from gate.records.case import BoundCase, Suite
from gate.records.config import Config
from gate.suite.cases import Binder
from gate.suite.config import Rules, read_agent, read_config
from gate.suite.discovery import CaseFile, case_files
from gate.suite.entries import read_entries
from gate.suite.reading import Reading
from gate.suite.sealing import unseal_file
from gate.syntax import limits
from gate.syntax.located import Document


def load_suite(
    path: Path,
    *,
    holdout_key: str | None = None,
    reveal: bool = False,
    boundary: Path | None = None,
    calibrating: bool = False,
) -> Suite:
    """The gate whose config is at `path`.

    Sealed files are opened in memory; with no key they are counted in `Suite.locked`, and a key
    that does not open them raises `Unmeasured`. Problems quote held-out text only with `reveal`.
    No path may leave `boundary`: by default the git work tree, or else the gate's folder.
    With `calibrating`, a rubric that has not passed calibration yet is no problem.
    """
    path = config_path(path)
    reading = Reading(path.parent, boundary, ["uncalibrated"] if calibrating else [])
    problems = reading.problems
    rules = read_config(reading, path.name)
    binder = Binder(reading, rules)
    files = [
        *case_files(reading.folder, "scenarios", problems, reveal),
        *case_files(reading.folder, "holdout", problems, reveal),
    ]
    key = (holdout_key or "").strip()
    locked = 0 if key else sum(file.sealed for file in files)
    cases: list[BoundCase] = []
    written, shut = 0, None
    for file in files:
        if file.sealed and not key:
            continue
        try:
            with problems.concealing(file.alias), problems.catching(Location(file.name)):
                for entry in _entries(reading, rules, file, key):
                    if (written := written + 1) > limits.CASES:
                        raise limits.too_many_cases(entry.locate())
                    if case := binder.bind(entry, file.set):
                        cases.append(case)
        except Unmeasured as error:
            shut = shut or Unmeasured(f"{file.alias or file.name} cannot be opened: {error}")
        if written > limits.CASES:
            break
    rules.phrases.report_unknown()
    binder.finish()
    if not (written or locked or shut or problems.errors):
        advice = "add a YAML, JSON, CSV or xlsx file to scenarios/, beside this file"
        problems.add(Problem("no-cases", "this gate has no cases", advice, Location(path.name)))
    warnings = problems.settle()
    if shut:
        raise shut
    assert rules.config
    return Suite(path, rules.config, cases, list(reading.folder.files), locked, warnings)


def load_config(path: Path, *, boundary: Path | None = None) -> Config:
    """The config at `path`, without reading any case."""
    path = config_path(path)
    reading = Reading(path.parent, boundary)
    rules = read_config(reading, path.name)
    rules.phrases.report_unknown()
    reading.problems.settle()
    assert rules.config
    return rules.config


def load_agent(
    path: Path, *, root: Path | None = None, boundary: Path | None = None
) -> AgentConfig:
    """The agent in a file of its own. Its paths start at `root`: by default, the file's folder."""
    path = config_path(path)
    root = root or path.parent
    reading, name = Reading(root, boundary), os.path.relpath(path, root)
    document = reading.mapping(name, Location(name))
    agent = document and read_agent(reading, document)
    reading.problems.settle()
    assert agent
    return agent


def config_path(path: Path) -> Path:
    """The absolute path of a config, given it or its folder. The file may be a link."""
    path = path / "gate.yaml" if path.is_dir() else path
    return path.absolute().parent.resolve() / path.name


def _entries(reading: Reading, rules: Rules, file: CaseFile, key: str) -> Iterator[Document]:
    name, data = file.name, reading.folder.read(file.name)
    if file.sealed:
        inner, data = unseal_file(data, name, key)
        name = f"{name}/{inner}"
    before, found = reading.problems.errors, False
    for entry in read_entries(reading, data, name, rules.phrases.knows):
        found = True
        yield entry
    if not found and reading.problems.errors == before:
        advice, where = "add a case, or delete the file", Location(name)
        reading.problems.add(
            Problem("empty-file", "this file has no cases", advice, where, "warning")
        )
