"""`gate import`: write cases from another tool's files, and overwrite nothing."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.errors import InputError, Location, Problem, did_you_mean
from gate.importers.drafts import draft
from gate.importers.episodes import Episode
from gate.importers.promptfoo.files import gate_files
from gate.importers.promptfoo.mapped import read_mapped
from gate.importers.promptfoo.script_rules import read_script_rule
from gate.importers.promptfoo.sources import Source
from gate.importers.promptfoo.suite import convert
from gate.importers.slugs import slug
from gate.importers.traces import read_episodes, read_shown_trials
from gate.importers.worlds import draft_world
from gate.process.environment import HOLDOUT_KEY, holdout_key
from gate.process.files import write_atomically
from gate.records.world import World
from gate.suite.folder import Folder
from gate.suite.load import config_path, load_config, load_suite
from gate.syntax.trees import digest
from gate.syntax.yaml_writer import write_yaml


@dataclass(frozen=True, slots=True)
class Imported:
    """What an import wrote, and what the user should review."""

    written: list[Path]
    cases: int
    drafts: int
    remarks: dict[str, list[str]]
    """Each remark on something that was dropped or changed, with the ids of the affected cases."""
    warnings: list[Problem]
    """What the user should know of how the files were read."""


def import_promptfoo(
    source: Path,
    config: Path,
    maps: Sequence[str],
    prompt: str | None,
    scripts: Sequence[tuple[str, str | None]],
) -> Imported:
    """Write a suite's cases, and a config too unless there is one.

    `scripts` pairs the text that names a script with its check, or with None to drop it.
    """
    config, real, here = config_path(config), source.resolve(), Path.cwd().resolve()
    in_repository = any((folder / ".git").exists() for folder in real.parents)
    folder = Folder(real.parent, here if here in real.parents and not in_repository else None)
    rules = [read_script_rule(*each) for each in scripts]
    top = Source(folder, real.name)
    suite = convert(top, [read_mapped(each) for each in maps], prompt, rules)
    own = load_config(config) if config.exists() else None
    name = slug(f"promptfoo {real.stem.replace('promptfooconfig', '')}")
    files = {
        config.parent / path: text
        for path, text in gate_files(suite, name, config.name, own).items()
    }
    # Every import writes the same json_checks.py, so an identical copy is not a conflict.
    wanted = {
        path: text
        for path, text in files.items()
        if not (path.suffix == ".py" and path.is_file() and path.read_bytes() == text.encode())
    }
    drafts = sum("draft" in case for case in suite.cases)
    warnings = list(dict.fromkeys(top.warnings))
    return Imported(_write(wanted), len(suite.cases), drafts, suite.remarks, warnings)


def import_trace(source: Path, config: Path, ids: Sequence[str]) -> Imported:
    """Draft a case from each trace in `source`, or from those that `ids` select by prefix."""
    config, real = config_path(config), source.resolve()
    data = Folder(real.parent, real.parent).read(real.name)
    warnings: list[Problem] = []
    episodes = _select_episodes(read_episodes(data, source.name, warnings), ids, source.name)
    world = _world_of(config)
    cases: dict[str, dict[str, Any]] = {}
    remarks: dict[str, list[str]] = {}
    for episode in episodes:
        if not episode.messages:
            remarks.setdefault(
                "left out, because the trace has no message from the user", []
            ).append(episode.id)
            continue
        case, case_remarks = draft(episode, source.name, world)
        if case["id"] in cases:
            case["id"] += f"-{digest(episode.id, 6)}"
        cases[case["id"]] = case
        for remark in case_remarks:
            remarks.setdefault(remark, []).append(case["id"])
    if not cases:
        advice = "have your tracing record the content of messages; held-out trials have none"
        message = "no trace here holds a message from the user"
        raise InputError(Problem("bad-trace", message, advice, Location(source.name)))
    name = next(iter(cases)) if len(cases) == 1 else f"traces-{digest(list(cases), 8)}"
    text = write_yaml({"cases": list(cases.values())})
    written = _write({config.parent / "scenarios" / f"{name}.yaml": text})
    return Imported(written, len(cases), len(cases), remarks, warnings)


def import_world(source: Path | None, config: Path, to: Path | None) -> Imported:
    """Draft a world from the agent's own tools in a run, by default the latest."""
    config = config_path(config)
    real = (source or config.parent / ".gate/latest/traces.jsonl").resolve()
    where = Location(os.path.relpath(real))
    if not real.is_file():
        advice = "run `gate run` first, or name a run's traces.jsonl"
        raise InputError(Problem("missing-file", "there is no run here", advice, where))
    data = Folder(real.parent, real.parent).read(real.name)
    warnings: list[Problem] = []
    trials = read_shown_trials(data, real.name, warnings)
    trials = [trial for trial in trials if trial.side not in ("base", "anchor")]
    said = [span.output for trial in trials for span in trial.trace.spans if span.kind == "user"]
    tools, remarks = draft_world(trials, [said, _written_data(config)])
    if not tools:
        message = "in this run the agent offers its model no tool that the world lacks"
        advice = "set `proxy` in the agent's config and run again; held-out trials are not read"
        raise InputError(Problem("no-own-tools", message, advice, where))
    written = _write({to or config.parent / "worlds/recorded.yaml": write_yaml({"tools": tools})})
    return Imported(written, 0, 0, {remark: [] for remark in remarks}, warnings)


def _written_data(config: Path) -> list[Any]:
    """Return the data of the gate's config and cases. A check could not fire on a masked value."""
    if not config.exists():
        return []
    suite = load_suite(config, holdout_key=holdout_key(), calibrating=True)
    if suite.locked:
        message = "a value that a sealed case forbids would be masked, and could never be caught"
        raise InputError(Problem("no-key", message, f"set {HOLDOUT_KEY}", Location(config.name)))
    return [suite.config.data(), *(bound.case.data() for bound in suite.cases)]


def _select_episodes(episodes: list[Episode], ids: Sequence[str], file: str) -> list[Episode]:
    chosen: dict[str, Episode] = {}
    for wanted in ids:
        found = [each for each in episodes if each.id == wanted] or [
            each for each in episodes if each.id.startswith(wanted)
        ]
        if not found:
            advice = did_you_mean(wanted, (each.id for each in episodes))
            message = f'no trace has the id "{wanted}"'
            raise InputError(Problem("unknown-trace", message, advice, Location(file)))
        chosen |= {each.id: each for each in found}
    return list(chosen.values()) if ids else episodes


def _world_of(config: Path) -> World | None:
    return load_config(config).world if config.exists() else None


def _write(files: dict[Path, str]) -> list[Path]:
    """Write all the files, or none of them if any path is already taken."""
    for path in files:
        if os.path.lexists(path) or any(parent.is_file() for parent in path.parents):
            advice = "move or delete it, or import into another gate with --config"
            where = Location(os.path.relpath(path))
            raise InputError(Problem("already-exists", "this path is already taken", advice, where))
    for path, text in files.items():
        write_atomically(path, text)
    return list(files)
