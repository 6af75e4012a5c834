"""Reading and writing `baselines/baseline.json`: sorted, with one case a line."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gate.errors import InputError, Location, Problem
from gate.records.base import require_version
from gate.records.baseline import Baseline

BASELINE_FILE = "baselines/baseline.json"

_ADVICE = "the gate writes this file: restore it from git, or delete it and run `gate baseline`"


def read_baseline(root: Path) -> Baseline | None:
    """The baseline of the gate in the folder `root`, or None if it has none."""
    try:
        data = (root / BASELINE_FILE).read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise _broken(f"it cannot be read: {error.strerror}") from error
    return parse_baseline(data)


def parse_baseline(data: bytes) -> Baseline:
    try:
        tree = json.loads(data, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        conflict = b"\n<<<<<<< " in b"\n" + data
        message = "it holds a merge conflict" if conflict else f"it is not JSON: {error.msg}"
        raise _broken(message, error.lineno, error.colno) from error
    except (ValueError, RecursionError) as error:
        raise _broken("it is not JSON in UTF-8") from error
    require_version(tree, Baseline.model_fields["version"].default, BASELINE_FILE)
    try:
        return Baseline.model_validate(tree)
    except ValidationError as error:
        first = error.errors()[0]
        raise _broken(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error


def render_baseline(baseline: Baseline) -> str:
    """The file's text. Equal baselines give equal bytes."""
    head = baseline.model_dump(mode="json", exclude={"cases"}, exclude_none=True)
    lines = [f"  {_json(key)}: {_json(value)}," for key, value in head.items()]
    cases = sorted(baseline.cases.items())
    rows = ",\n".join(f"    {_json(case)}: {_json(entry.data())}" for case, entry in cases)
    return "\n".join(["{", *lines, '  "cases": {', rows, "  }", "}", ""])


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise _broken(f"{_json(key)} appears twice")
        mapping[key] = value
    return mapping


def _broken(message: str, line: int | None = None, column: int | None = None) -> InputError:
    where = Location(BASELINE_FILE, line, column)
    return InputError(Problem("broken-baseline", message, _ADVICE, where))
