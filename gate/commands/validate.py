"""`gate validate`: every problem in a gate, found without calling a model."""

from dataclasses import replace
from pathlib import Path

from gate.commands.rehearse import rehearse
from gate.commands.scaffold.guesses import GUESS
from gate.errors import Location, Problem
from gate.process.environment import holdout_key
from gate.records.case import Suite
from gate.suite.load import load_suite
from gate.suite.problems import Problems
from gate.syntax.wording import counted


def validate(config: Path, *, reveal: bool = False) -> Suite:
    """Return the suite with its warnings, or raise `InputError` with every problem."""
    suite = load_suite(config, holdout_key=holdout_key(), reveal=reveal)
    problems = Problems()
    problems.add(*suite.warnings, *rehearse(suite, reveal=reveal), *_guesses(suite.path))
    return replace(suite, warnings=problems.settle())


def _guesses(config: Path) -> list[Problem]:
    """Return a warning if phrases that `gate init` guessed are still marked as guesses."""
    lines = config.read_bytes().splitlines()
    marked = [n for n, line in enumerate(lines, 1) if line.rstrip().endswith(GUESS.encode())]
    if not marked:
        return []
    message = f"{counted(len(marked), 'phrase')} may not mean what the sheet says"
    advice = f'a wrong must-not never fires: correct each check, then remove its "{GUESS}"'
    return [Problem("guessed-phrase", message, advice, Location(config.name, marked[0]), "warning")]
