"""Cases, as written and as bound to their world and config."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from gate.errors import Location, Problem
from gate.records.base import Record, SetName, new_list
from gate.records.checks import Check
from gate.records.config import Config
from gate.records.staging import Staging
from gate.records.world import World
from gate.syntax.limits import TRIALS
from gate.syntax.trees import digest


class ReferenceCall(Record):
    call: str
    args: dict[str, Any] = Field(default_factory=dict)


class Reference(Record):
    """A solution that `gate validate` runs, to prove that the case can be passed."""

    calls: list[ReferenceCall] = Field(default_factory=new_list)
    reply: str = ""
    decision: Any = None


class Case(Staging):
    """An input, a starting state, what is expected, and what must not happen."""

    id: str = Field(min_length=1)
    type: str | None = None
    tags: list[str] = Field(default_factory=new_list)
    expect: list[Check] = Field(default_factory=new_list)
    must_not: list[Check] = Field(default_factory=new_list)
    trials: int | None = Field(
        default=None, ge=1, le=TRIALS, description="The fewest trials of this case."
    )
    critical: bool = Field(default=False, description="Every trial must pass.")
    params: dict[str, Any] = Field(
        default_factory=dict, description="Merged over a model agent's params."
    )
    reference: Reference | Annotated[list[Reference], Field(min_length=1)] | None = Field(
        default=None, description="A solution; for a conversation, a list with one per turn."
    )
    origin: str | None = None
    notes: str | None = None


def public_id(case_id: str, set_name: SetName) -> str:
    """Return the id under which a case is reported, which is opaque if it is held out."""
    return case_id if set_name == "scenarios" else f"held-{digest(case_id, 10)}"


@dataclass(frozen=True, slots=True)
class BoundCase:
    """A case with its world, and the config and folder whose rules judge it.

    Phrases are resolved. `case.must_not` holds the case's own must-nots; those of `config` apply
    too. A case's `world` key is read by the loader and arrives here, shared between cases.
    """

    id: str
    """The public id, unique in a run. `case.id` is secret for a held-out case."""
    set: SetName
    case: Case
    world: World
    config: Config
    root: Path
    location: Location
    """Secret for a held-out case, since a file may be named after it."""

    @property
    def must_not(self) -> list[Check]:
        return [*self.case.must_not, *self.config.must_not]


@dataclass(frozen=True, slots=True)
class Suite:
    """One gate, as read from its folder."""

    path: Path
    """The absolute path of `gate.yaml`."""
    config: Config
    cases: list[BoundCase]
    files: list[Path] = field(default_factory=list)
    """The absolute path of every file that was read to load it."""
    locked: int = 0
    """How many sealed files were not opened because there was no key."""
    warnings: list[Problem] = field(default_factory=list)

    @property
    def root(self) -> Path:
        return self.path.parent
