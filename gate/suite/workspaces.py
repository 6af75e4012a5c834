"""Refusing fixtures and instruction files that are missing, or would show an agent its tests."""

import os
from pathlib import Path

from gate.errors import InputError, Problem
from gate.suite.folder import Folder
from gate.world.workspace.sources import fixture_files, instruction_files

_GATE_OWN = ("scenarios", "holdout", "calibrations", "baselines", "acceptances", ".gate")


def read_fixture(folder: Folder, fixture: str) -> None:
    """Count a fixture's files as the suite's. Raises `InputError` if it cannot be used."""
    real = folder.resolve(fixture)
    if folder.root.is_relative_to(real) or _is_gate_own(folder, real):
        message = f'the fixture "{fixture}" would show the agent the gate\'s cases or results'
        advice = "put the files that the agent works on in a folder of their own, as in fixtures/"
        raise InputError(Problem("bad-fixture", message, advice))
    folder.files |= dict.fromkeys(fixture_files(folder.root, fixture).values())


def require_instructions(folder: Folder, entry: str) -> None:
    """Raise `InputError` unless an entry of `agent.files` names files that an agent may see."""
    folder.resolve(entry)
    for file in instruction_files(folder.root, [entry]).values():
        if _is_gate_own(folder, folder.resolve(os.path.relpath(file, folder.root))):
            message = f'"{entry}" matches a file of the gate\'s own, which no agent may see'
            advice = "name the instruction files, as in [AGENTS.md, .claude/]"
            raise InputError(Problem("bad-instructions", message, advice))


def _is_gate_own(folder: Folder, real: Path) -> bool:
    return any(real.is_relative_to((folder.root / name).resolve()) for name in _GATE_OWN)
