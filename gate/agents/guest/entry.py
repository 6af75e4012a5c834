"""Imports this folder as a package of its own, since the user's interpreter may lack `gate`."""

import importlib
import importlib.util
import sys
from pathlib import Path

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("Error: a python agent needs Python 3.9 or newer")

_spec = importlib.util.spec_from_file_location("_gate", Path(__file__).with_name("__init__.py"))
assert _spec
sys.modules["_gate"] = importlib.util.module_from_spec(_spec)
serve = importlib.import_module("_gate.turns").serve
