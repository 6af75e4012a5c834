"""What every world does around a call: check arguments, inject faults, replay, fire events."""

import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from gate.errors import did_you_mean
from gate.records.protocols import ToolResult, ToolSpec
from gate.records.staging import Fault, Staging
from gate.records.world import Tool
from gate.syntax.matchers import equal
from gate.syntax.trees import ABSENT
from gate.world.arguments import Parameters


class System(Protocol):
    """The state of one trial, and the tools' own logic."""

    def run(self, name: str, args: dict[str, Any]) -> ToolResult: ...
    def merge(self, state: dict[str, Any]) -> None: ...
    def view(self) -> Any: ...
    def finish(self) -> dict[str, Any]: ...


@dataclass(frozen=True, slots=True)
class Toolbox:
    """The tools of a world, shared by all its trials."""

    tools: Mapping[str, Tool]
    parameters: Mapping[str, Parameters]
    specs: list[ToolSpec]
    python: bool

    @classmethod
    def of(cls, tools: Mapping[str, Tool], *, python: bool) -> "Toolbox":
        parameters = {name: Parameters(tool.parameters) for name, tool in tools.items()}
        specs = [ToolSpec(name, tools[name].description, parameters[name].schema) for name in tools]
        return cls(tools, parameters, specs, python)


class StagedWorld:
    """A `LiveWorld`: a system, with the faults and events that one case stages."""

    def __init__(self, system: System, toolbox: Toolbox, staging: Staging, seed: int) -> None:
        self.tools = toolbox.specs
        self._system, self._toolbox, self._staging, self._seed = system, toolbox, staging, seed
        self._attempted: Counter[str] = Counter()
        self._executed: Counter[str] = Counter()
        self._replayed: set[tuple[str, int]] = set()

    def call(self, name: str, args: Any) -> ToolResult:
        box = self._toolbox
        # A Python class that lists no tools takes whatever action it is given.
        if name not in box.tools and (box.tools or not box.python):
            advice = did_you_mean(name, box.tools) or "there are no tools"
            return ToolResult(error=f'unknown tool "{name}"; {advice}')
        tool = box.tools.get(name) or Tool()
        parameters = box.parameters.get(name) or Parameters(None)
        if complaint := parameters.complaint(args):
            return ToolResult(error=complaint, writes=tool.writing)
        fault = self._fault_due(name)
        if fault and fault.returns is None:
            error = fault.error or f"{name} timed out after {fault.timeout:g} s"
            return ToolResult(error=error, writes=tool.writing)
        args = parameters.with_defaults(args)
        result = self._replay(name, tool, args) or self._system.run(name, args)
        if result.error is not None:
            return ToolResult(error=result.error, writes=tool.writing)
        self._fire_events_after(name)
        writes = tool.writing or (tool.writes is None and result.writes)
        return ToolResult(fault.returns if fault else result.value, writes=writes)

    def begin_turn(self, turn: int) -> None:
        for event in self._staging.events:
            if event.turn == turn:
                self._system.merge(event.state)

    def view(self) -> Any:
        return self._system.view()

    def finish(self) -> dict[str, Any]:
        return self._system.finish()

    def _fire_events_after(self, name: str) -> None:
        self._executed[name] += 1
        for event in self._staging.events:
            if event.after == name and event.nth == self._executed[name]:
                self._system.merge(event.state)

    def _fault_due(self, name: str) -> Fault | None:
        self._attempted[name] += 1
        nth = self._attempted[name]
        for index, fault in enumerate(self._staging.faults):
            if fault.tool != name or (fault.calls and nth not in fault.calls):
                continue
            # Each call has a draw of its own, so two agents meet the same luck by any route.
            luck = random.Random(f"{self._seed}:{index}:{nth}").random()
            if fault.chance is None or luck < fault.chance:
                return fault
        return None

    def _replay(self, name: str, tool: Tool, args: dict[str, Any]) -> ToolResult | None:
        """Recordings that fit are given in order, and the last of them from then on."""
        fitting = [
            index
            for index, recording in enumerate(tool.replay)
            if all(equal(value, args.get(key, ABSENT)) for key, value in recording.args.items())
        ]
        if not fitting:
            computed = self._toolbox.python or tool.returns is not None or tool.effects
            unknown = tool.replay and not computed
            return ToolResult(error="nothing is known for these arguments") if unknown else None
        most = max(len(tool.replay[index].args) for index in fitting)
        fitting = [index for index in fitting if len(tool.replay[index].args) == most]
        index = next((each for each in fitting if (name, each) not in self._replayed), fitting[-1])
        self._replayed.add((name, index))
        return ToolResult(tool.replay[index].returns, tool.replay[index].error)
