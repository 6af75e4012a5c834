"""`gate validate`: every problem in a gate, found without calling a model."""

from dataclasses import replace
from pathlib import Path

from gate.commands.rehearse import rehearse
from gate.process.environment import holdout_key
from gate.records.case import Suite
from gate.suite.load import load_suite
from gate.suite.problems import Problems


def validate(config: Path, *, reveal: bool = False) -> Suite:
    """Return the suite with its warnings, or raise `InputError` with every problem."""
    suite = load_suite(config, holdout_key=holdout_key(), reveal=reveal)
    problems = Problems()
    problems.add(*suite.warnings, *rehearse(suite, reveal=reveal))
    return replace(suite, warnings=problems.settle())
