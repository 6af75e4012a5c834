"""`gate init`: write a gate and a workflow that fit the repository, and overwrite nothing."""

import contextlib
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gate.commands.baseline import BaselineUpdate, update_baseline
from gate.commands.options import RunOptions
from gate.commands.scaffold.coding import (
    coding_gate_files,
    find_instructions,
    require_instructions_in,
)
from gate.commands.scaffold.files import MODEL_KEY, gate_files, own_gate_files
from gate.commands.scaffold.guesses import Sheet
from gate.commands.scaffold.new_gate import NewGate
from gate.commands.scaffold.own_agent import AgentEntry, describe_agent, find_entries
from gate.commands.scaffold.stack import ManifestReader
from gate.commands.scaffold.workflow import GateWorkflow
from gate.errors import InputError, Location, Problem, Unmeasured
from gate.process.address import ActionAddress, installed_from
from gate.process.files import write_atomically
from gate.process.reaper import scratch_folder
from gate.records.agent import AgentKind
from gate.repo.git import Repository, git
from gate.store.baseline import BASELINE_FILE
from gate.suite.cells import spelt_as
from gate.suite.columns import Headings, mapping_problems
from gate.suite.folder import Folder
from gate.suite.load import config_path, load_suite
from gate.suite.phrases import phrase_key
from gate.suite.problems import Problems
from gate.suite.sheets import SheetReader
from gate.syntax.tables import SHEET_SUFFIXES


@dataclass(frozen=True, slots=True)
class InitOptions:
    """What the user has asked `gate init` for."""

    config: Path
    agent: AgentEntry | AgentKind | None = None
    """An existing agent, or a kind of sample. With None, the repository is searched for one."""
    preset: str | None = None
    """For a `cli` agent. By default, the one that fits the repository's instruction files."""
    spreadsheet: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """What the spreadsheet's own headings mean, as in the config."""
    action: str | None = None
    solo: bool = False


def init(options: InitOptions) -> NewGate:
    """Write a gate that is known to load. After an `InputError`, nothing has been written."""
    config = _config_file(options.config)
    root, top, address = config.parent, _top_of(config), _address(options.action)
    sheet = _read_sheet(options.spreadsheet, options.columns) if options.spreadsheet else None
    reader, agent = ManifestReader(top), options.agent
    searched = Path.cwd() if Path.cwd().is_relative_to(top) else top
    candidates = None if agent else find_entries(searched, reader)
    if candidates and len(candidates) == 1 and candidates[0].is_named_as_agent:
        agent = candidates[0]
    own = describe_agent(agent, root, reader) if isinstance(agent, AgentEntry) else None
    kind: AgentKind = agent if isinstance(agent, str) else "python"
    folder = "gate_agent" if _is_taken(root / "agent") else "agent"
    instructions = find_instructions(top)
    if own:
        files = own_gate_files(config.name, own, solo=options.solo, sheet=sheet, address=address)
        secrets = own.keys
    elif kind == "cli":
        instructions = require_instructions_in(top, options.preset)
        files = coding_gate_files(
            instructions, config, top, folder, solo=options.solo, address=address
        )
        secrets = [instructions.key_variable]
    else:
        files = gate_files(
            config.name, kind, folder, solo=options.solo, sheet=sheet, address=address
        )
        secrets = [MODEL_KEY] if kind == "model" else []
    inside = config.relative_to(top)
    named = [*instructions.entries] if instructions else []
    if own and own.entry.key == "python":
        named.append(os.path.relpath(root / own.value.rpartition(":")[0], top))
    _require_loadable(files, inside, named)
    host_steps = own.host_steps if own else None
    workflow = GateWorkflow(inside.as_posix(), _default_branch(top), address, secrets, host_steps)
    planned = {root / name: content for name, content in files.items()}
    planned[top / workflow.path] = workflow.text().encode()
    written, kept = _write(config, planned, options.spreadsheet, top / workflow.path)
    return NewGate(
        config,
        workflow,
        written,
        kept,
        own,
        kind,
        root / folder,
        candidates,
        sheet,
        instructions,
        reader.notes,
    )


def measure(new_gate: NewGate) -> BaselineUpdate:
    """Write the first baseline of a new gate."""
    with scratch_folder() as out:
        update = update_baseline(RunOptions(config=new_gate.config, out=out), lambda *_: None)
    update.write()
    return update


def _config_file(named: Path) -> Path:
    config = config_path(named if named.suffix else named / "gate.yaml")
    if config.suffix not in (".yaml", ".yml"):
        advice = "name a folder, or a file such as evals/gate.yaml"
        raise InputError(Problem("bad-path", f"{config.name} is not a YAML file", advice))
    return config


def _write(
    config: Path, files: Mapping[Path, bytes], spreadsheet: Path | None, workflow: Path
) -> tuple[list[Path], list[Path]]:
    """Return the files that were written, and those that may be there already and are."""
    kept = [path for path in files if spreadsheet and path.resolve() == spreadsheet.resolve()]
    _require_free_paths(config, [path for path in files if path not in (*kept, workflow)], kept)
    kept += [workflow] if _is_taken(workflow) else []
    written = [path for path in files if path not in kept]
    for path in written:
        write_atomically(path, files[path])
    return written, kept


def _address(action: str | None) -> ActionAddress | None:
    if action is None:
        return installed_from()
    if address := ActionAddress.parse(action):
        return address
    advice = "write OWNER/REPO@REF: the repository that holds Agent Gate, and a tag or a commit"
    message = f'"{action}" is not the address of an action'
    raise InputError(Problem("bad-value", message, advice, Location("--action")))


def _read_sheet(path: Path, columns: Mapping[str, str]) -> Sheet:
    problems, where = Problems(), Location(path.name)
    if path.suffix.lower() not in SHEET_SUFFIXES:
        advice = f"save it as one of {', '.join(SHEET_SUFFIXES)}"
        raise InputError(Problem("unknown-file", "this is not a spreadsheet", advice, where))
    if mistakes := [problem for _, problem in mapping_problems(columns)]:
        raise InputError(*(replace(one, location=Location("--column")) for one in mistakes))
    data, cases, titles = b"", [], []
    with problems.catching(where):
        real = path.resolve()
        data = Folder(real.parent, real.parent).read(real.name)
        reader = SheetReader(lambda _: False, problems, columns)
        cases = [each.data for each in reader.cases(data, path.name)]
        titles = [t for table in reader.case_tables(data, path.name) for t in table.header.cells]
    try:
        problems.settle()
    except InputError as error:
        raise InputError(*map(_with_no_config, error.problems)) from None
    checks = [check for case in cases for check in (*case["expect"], *case.get("must_not", []))]
    phrases = {phrase_key(each): " ".join(each.split()) for each in checks if isinstance(each, str)}
    known = Headings(columns).known
    return Sheet(
        path.name,
        data,
        [*phrases.values()],
        _decisions(checks),
        variables=sorted({name for case in cases for name in case.get("vars", ())}),
        failing_tools=[fault["tool"] for case in cases for fault in case.get("faults", [])],
        rubric_columns=[*{t: None for t in titles if (one := known(t)) and one.field == "rubric"}],
        columns=columns,
    )


def _decisions(checks: list[Any]) -> list[object]:
    """Return each decision that `checks` accept, in its first spelling."""
    found: dict[object, None] = {}
    for check in checks:
        if isinstance(check, dict) and (matcher := check.get("decision")) is not None:
            for decision in matcher["$one_of"] if isinstance(matcher, dict) else [matcher]:
                found[spelt_as(decision, found)] = None
    return [*found]


def _with_no_config(problem: Problem) -> Problem:
    """Return a problem whose advice names `--column` in place of the config's `columns`."""
    advice = re.sub(
        r"""in the config(?:, as in|:) columns: \{"?(.+?)"?: (\w+)\}""",
        lambda found: f"with --column {shlex.quote(found[1])} {found[2]}",
        problem.help,
    )
    return replace(problem, help=advice)


def _is_taken(path: Path) -> bool:
    """Return whether something is at `path`, or a file is where one of its folders would go."""
    return os.path.lexists(path) or any(parent.is_file() for parent in path.parents)


def _require_free_paths(config: Path, wanted: list[Path], kept: list[Path]) -> None:
    """Raise `InputError` if a wanted path is taken, or a folder of cases holds other files.

    A gate reads every file in those folders.
    """
    root = config.parent
    others = [path for name in ("scenarios", "holdout") for path in sorted((root / name).glob("*"))]
    for path in (*wanted, root / BASELINE_FILE, *others):
        if _is_taken(path) and path not in kept and path.name != ".gitkeep":
            # A held-out file may be named after a case.
            shown = Location(os.path.relpath(path.parent if path in others else path))
            message = "there is a gate here already" if path == config else "this is in the way"
            advice = "give the new gate a folder of its own: gate init --config evals/gate.yaml"
            raise InputError(Problem("already-exists", message, advice, shown))


def _require_loadable(files: Mapping[str, bytes], config: Path, named: list[str]) -> None:
    """Load a copy of the gate. `config` and the files that are `named` in it run from the top."""
    with scratch_folder() as top:
        for entry in named:
            name = f"{entry}file" if entry.endswith("/") else entry
            write_atomically(top / name, b"", durable=False)
        for name, content in files.items():
            write_atomically(top / config.parent / name, content, durable=False)
        load_suite(top / config, boundary=top)


def _top_of(config: Path) -> Path:
    """Return the top of the repository, or the folder that is likely to become it."""
    if repository := Repository.around(config.parent):
        return repository.top
    return Path.cwd() if Path.cwd() in config.parents else config.parent


def _default_branch(top: Path) -> str:
    if not Repository.around(top):
        return "main"
    with contextlib.suppress(Unmeasured):
        remote = git(top, "symbolic-ref", "refs/remotes/origin/HEAD")
        return remote.strip().removeprefix("refs/remotes/origin/")
    for usual in ("main", "master"):
        if Repository(top).resolve(f"refs/heads/{usual}"):
            return usual
    with contextlib.suppress(Unmeasured):
        return git(top, "symbolic-ref", "--short", "HEAD").strip()
    return "main"
