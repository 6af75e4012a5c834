"""`gate validate`: every problem in a gate, found without calling a model."""

import os
from pathlib import Path

from gate.process.environment import HOLDOUT_KEY
from gate.records.case import Suite
from gate.suite.load import load_suite


def validate(config: Path, *, reveal: bool = False) -> Suite:
    """The suite with all its warnings. Raises `InputError` with everything if there is an error."""
    return load_suite(config, holdout_key=os.environ.get(HOLDOUT_KEY), reveal=reveal)
