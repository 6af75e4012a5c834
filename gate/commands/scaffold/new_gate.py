"""What `gate init` has found and written."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.commands.scaffold.coding import Instructions
from gate.commands.scaffold.guesses import Sheet
from gate.commands.scaffold.own_agent import AgentEntry, OwnAgent
from gate.commands.scaffold.workflow import GateWorkflow
from gate.records.agent import AgentKind


@dataclass(frozen=True, slots=True)
class NewGate:
    """A gate that has just been written, for the repository's `own` agent or for a sample."""

    config: Path
    workflow: GateWorkflow
    written: Sequence[Path]
    kept: Sequence[Path]
    """Files that were already there, and are used as they are."""
    own: OwnAgent | None
    kind: AgentKind
    """The kind of the sample."""
    agent_folder: Path
    """Where the sample is."""
    candidates: Sequence[AgentEntry] | None
    """What could be the repository's agent. None if the user chose one, or a sample."""
    sheet: Sheet | None
    instructions: Instructions | None
    """The repository's instructions for a coding agent, whether or not this gate is for them."""
    notes: Sequence[str]

    @property
    def is_free_to_run(self) -> bool:
        """Whether its agent is a sample that needs no key, package or engine."""
        return self.own is None and self.kind in ("python", "command", "http")
