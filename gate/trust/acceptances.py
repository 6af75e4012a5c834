"""The files in `acceptances/`, and which of them allow the baseline to be lowered."""

import datetime
import json
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from gate.errors import InputError, Location, Problem
from gate.process.files import write_atomically
from gate.records.acceptance import Acceptance
from gate.records.base import require_version
from gate.records.baseline import Baseline
from gate.records.result import Finding
from gate.syntax.text import decode
from gate.syntax.trees import digest
from gate.trust.binding import Binding, bar_of

FOLDER = "acceptances"


def today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()


def read_acceptances(root: Path) -> list[Acceptance]:
    """All of a gate's, expired ones too. Raises `InputError`."""
    return [_read(file) for file in sorted((root / FOLDER).glob("*.json"))]


def _read(file: Path) -> Acceptance:
    name, line = f"{FOLDER}/{file.name}", None
    try:
        if file.is_symlink():
            raise OSError(0, "it is a symbolic link")
        data = json.loads(decode(file.read_bytes(), name))
        require_version(data, 1, name)
        return Acceptance.model_validate(data)
    except OSError as error:
        cause = str(error.strerror)
    except json.JSONDecodeError as error:
        cause, line = f"it is not JSON: {error.msg}", error.lineno
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
    advice = "delete it, and write it again with `gate accept`"
    raise InputError(Problem("bad-acceptance", cause, advice, Location(name, line)))


def write_acceptance(root: Path, acceptance: Acceptance) -> Path:
    """A file of its own, so that two pull requests never conflict over one."""
    data = {"version": acceptance.version, **acceptance.data()}
    file = root / FOLDER / f"{acceptance.date}-{digest(data, 6)}.json"
    write_atomically(file, json.dumps(data, indent=2, ensure_ascii=False) + "\n")
    return file


def is_outage(finding: Finding) -> bool:
    """Whether it is waived with --unmeasured, where any other is accepted by its id."""
    return finding.kind == "error" and finding.subject != "base"


def in_force(acceptances: Iterable[Acceptance]) -> list[Acceptance]:
    return [each for each in acceptances if each.until is None or today() <= each.until]


def bindings(acceptance: Acceptance) -> list[Binding]:
    return [found for item in acceptance.findings if (found := Binding.parse(item.id))]


def accepts_growth(acceptances: Iterable[Acceptance], baseline: Baseline) -> bool:
    """Whether the means in `baseline` may be measured anew."""
    return any(
        binding.kind == "growth" and binding.bar == bar_of(baseline, None)
        for acceptance in in_force(acceptances)
        for binding in bindings(acceptance)
    )


def backing(
    acceptances: Iterable[Acceptance], baseline: Baseline, case: str, now: str | None = None
) -> Acceptance | None:
    """The acceptance under which this case's entry in `baseline` may be measured anew, if any.

    It names the case at its present bar, or a slip of the suite against this baseline.
    `now` is the id that the case has been renamed to.
    """
    own, whole = bar_of(baseline, case), bar_of(baseline, None)
    for acceptance in in_force(acceptances):
        for binding in bindings(acceptance):
            if binding.kind == "slip" and binding.bar == whole:
                return acceptance
            if binding.name in (case, now) and binding.bar == own and binding.kind != "error":
                return acceptance
    return None
