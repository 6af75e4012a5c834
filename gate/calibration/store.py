"""Reading and writing `calibrations/`. A file that is not there is an empty one."""

import functools
import json
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from gate.errors import InputError, Location, Problem
from gate.process.files import write_atomically
from gate.records.base import require_version
from gate.records.calibration import Calibration, Handout, Labels
from gate.syntax.text import decode

LABELS_FILE = "calibrations/labels.json"
JUDGE_FILE = "calibrations/judge.json"
_FILES = {Labels: LABELS_FILE, Calibration: JUDGE_FILE, Handout: ".gate/exported-questions.json"}

R = TypeVar("R", Labels, Calibration, Handout)


def read_labels(root: Path) -> Labels:
    return _read(Labels, root)


def read_handout(root: Path) -> Handout:
    return _read(Handout, root)


def read_calibration(root: Path) -> Calibration:
    """Cheap enough to call for every trial: the file is parsed again only when it changes."""
    try:
        stat = (root / JUDGE_FILE).stat()
    except OSError:
        return Calibration()
    return _read_calibration(root, (stat.st_ino, stat.st_mtime_ns, stat.st_size))


def write(root: Path, record: Labels | Calibration | Handout) -> None:
    text = json.dumps(record.model_dump(mode="json"), indent=1, sort_keys=True, ensure_ascii=False)
    write_atomically(root / _FILES[type(record)], text + "\n")


@functools.lru_cache(maxsize=8)
def _read_calibration(root: Path, _stamp: tuple[int, ...]) -> Calibration:
    return _read(Calibration, root)


def _read(kind: type[R], root: Path) -> R:
    file, line = _FILES[kind], None
    if not (root / file).is_file():
        return kind()
    try:
        data = json.loads(decode((root / file).read_bytes(), file))
        require_version(data, 1, file)
        return kind.model_validate(data)
    except OSError as error:
        cause = f"it cannot be read: {error.strerror}"
    except json.JSONDecodeError as error:
        cause, line = f"it is not valid JSON: {error.msg}", error.lineno
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}"
    except (ValueError, RecursionError):
        cause = "it holds a number too long, or nesting too deep, to read"
    advice = "`gate calibrate` writes this file; restore it from git"
    raise InputError(Problem("bad-calibration", cause, advice, Location(file, line)))
