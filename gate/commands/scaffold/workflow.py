"""The GitHub workflow of a new gate."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from gate.commands.scaffold.templates import scalar, starter
from gate.process.address import ActionAddress

PLACEHOLDER = ActionAddress("__OWNER__/agent-gate", "v1")
"""Stands in where the address is unknown. GitHub lets nobody register this owner."""


@dataclass(frozen=True, slots=True)
class GateWorkflow:
    """What differs between the workflows of two gates."""

    config: str = "gate.yaml"
    """Its path in the repository."""
    branch: str = "main"
    address: ActionAddress | None = None
    secrets: Sequence[str] = ()
    host_steps: Sequence[str] | None = None
    """The steps before the host action. None chooses the action that runs in a container."""

    @property
    def job(self) -> str:
        """The job that checks a pull request, and so the name of the required check."""
        return self._named("gate")

    @property
    def path(self) -> str:
        return f".github/workflows/{self.job}.yml"

    def text(self) -> str:
        # Gates share a concurrency group unless their workflows have different names.
        title = "Agent Gate" if self.config == "gate.yaml" else f"Agent Gate ({self.config})"
        return starter(
            "workflow.yml",
            title=scalar(title),
            branch=scalar(self.branch),
            gate_job=self.job,
            baseline_job=self._named("baseline"),
            steps=textwrap.indent(
                "\n".join([*(self.host_steps or ()), *self._gate_step()]), " " * 6
            ),
        )

    def _named(self, first: str) -> str:
        words = re.findall(r"[a-z0-9]+", self.config.lower().rpartition(".")[0])
        return "-".join([first, *(word for word in words if word != "gate")])

    def _gate_step(self) -> list[str]:
        action = (self.address or PLACEHOLDER).action(host=self.host_steps is not None)
        lines = ["- id: gate", f"  uses: {action}"]
        if self.config != "gate.yaml":
            lines += ["  with:", f"    config: {scalar(self.config)}"]
        names = self.secrets or ["MY_API_KEY"]
        variables = ["env:", *(f"  {name}: ${{{{ secrets.{name} }}}}" for name in names)]
        return lines + [f"  {'' if self.secrets else '# '}{line}" for line in variables]
