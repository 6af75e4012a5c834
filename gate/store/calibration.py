"""Reading and writing `calibrations/`. A missing file is read as an empty one."""

import functools
import json
from collections import defaultdict
from pathlib import Path
from typing import TypeVar

from gate.process.files import write_atomically
from gate.records.calibration import Calibration, Handout, Labels
from gate.store.versioned import StoredFormat

LABELS_FILE = "calibrations/labels.json"
JUDGE_FILE = "calibrations/judge.json"
_FILES = {Labels: LABELS_FILE, Calibration: JUDGE_FILE, Handout: ".gate/exported-questions.json"}

R = TypeVar("R", Labels, Calibration, Handout)


def read_labels(root: Path) -> Labels:
    return _read(Labels, root)


def read_correction_minutes(root: Path) -> dict[str, float]:
    """Return each case's mean minutes of correction, over the latest run that was given any."""
    runs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for correction in read_labels(root).corrections.values():
        runs[correction.case][correction.run].append(correction.minutes)
    latest = {case: by_run[max(by_run)] for case, by_run in runs.items()}
    return {case: sum(minutes) / len(minutes) for case, minutes in latest.items()}


def read_handout(root: Path) -> Handout:
    return _read(Handout, root)


def read_calibration(root: Path) -> Calibration:
    """Return the judge's calibration. The file is parsed again only when it has changed."""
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
    name = _FILES[kind]
    if not (root / name).is_file():
        return kind()
    advice = "`gate calibrate` writes this file; restore it from git"
    return StoredFormat(kind, "bad-calibration", advice).read(root / name, name)
