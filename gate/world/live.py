"""What every world does around a call: check arguments, inject faults, replay, fire events."""

import random
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from gate.errors import did_you_mean
from gate.records.protocols import ToolResult, ToolSpec
from gate.records.staging import Fault, Staging
from gate.records.world import Tool
from gate.syntax.matchers import equal
from gate.syntax.trees import ABSENT
from gate.world.arguments import Parameters


class WorldBackend(Protocol):
    """The state of one trial and the logic of its tools, whether declared or in code."""

    def run(self, name: str, args: dict[str, Any]) -> ToolResult: ...
    def merge(self, state: dict[str, Any]) -> None: ...
    def view(self) -> Any: ...
    def finish(self) -> dict[str, Any]: ...


class Toolbox(NamedTuple):
    """The tools of a world, shared by all its trials."""

    tools: Mapping[str, Tool]
    parameters: Mapping[str, Parameters]
    specs: list[ToolSpec]
    runs_code: bool

    @classmethod
    def of(cls, tools: Mapping[str, Tool], *, runs_code: bool) -> "Toolbox":
        parameters = {name: Parameters(tool.parameters) for name, tool in tools.items()}
        specs = [ToolSpec(name, tools[name].description, parameters[name].schema) for name in tools]
        return cls(tools, parameters, specs, runs_code)


class CaseWorld:
    """A `LiveWorld` that adds one case's faults and events to a backend."""

    def __init__(
        self, backend: WorldBackend, toolbox: Toolbox, staging: Staging, seed: int
    ) -> None:
        self.tools = toolbox.specs
        self._backend, self._toolbox, self._staging, self._seed = backend, toolbox, staging, seed
        self._attempted: Counter[str] = Counter()
        self._executed: Counter[str] = Counter()
        self._replayed: set[tuple[str, int]] = set()

    def call(self, name: str, args: Any) -> ToolResult:
        toolbox = self._toolbox
        # A Python class that lists no tools takes whatever action it is given.
        if name not in toolbox.tools and (toolbox.tools or not toolbox.runs_code):
            advice = did_you_mean(name, toolbox.tools) or "there are no tools"
            return ToolResult(error=f'unknown tool "{name}"; {advice}')
        tool = toolbox.tools.get(name) or Tool()
        parameters = toolbox.parameters.get(name) or Parameters(None)
        if invalid := parameters.validation_error(args):
            return ToolResult(error=invalid, writes=tool.writing)
        fault = self._fault_due(name)
        if fault and fault.returns is None:
            error = fault.error or f"{name} timed out after {fault.timeout:g} s"
            return ToolResult(error=error, writes=tool.writing)
        args = parameters.with_defaults(args)
        result = self._replay(name, tool, args) or self._backend.run(name, args)
        if result.error is not None:
            return ToolResult(error=result.error, writes=tool.writing)
        self._fire_events_after(name)
        writes = tool.writing or (tool.writes is None and result.writes)
        return ToolResult(fault.returns if fault else result.value, writes=writes)

    def begin_turn(self, turn: int) -> None:
        for event in self._staging.events:
            if event.turn == turn:
                self._backend.merge(event.state)

    def view(self) -> Any:
        return self._backend.view()

    def finish(self) -> dict[str, Any]:
        return self._backend.finish()

    def _fire_events_after(self, name: str) -> None:
        self._executed[name] += 1
        for event in self._staging.events:
            if event.after == name and event.nth == self._executed[name]:
                self._backend.merge(event.state)

    def _fault_due(self, name: str) -> Fault | None:
        self._attempted[name] += 1
        nth = self._attempted[name]
        for index, fault in enumerate(self._staging.faults):
            if fault.tool != name or (fault.calls and nth not in fault.calls):
                continue
            # Each call has its own seed, so two agents get the same faults in any order of calls.
            draw = random.Random(f"{self._seed}:{index}:{nth}").random()
            if fault.chance is None or draw < fault.chance:
                return fault
        return None

    def _replay(self, name: str, tool: Tool, args: dict[str, Any]) -> ToolResult | None:
        """Return the recorded result for these arguments, or None if the tool should run.

        The recordings that match the most arguments are used in order, and the last is then
        repeated.
        """
        matching = [
            index
            for index, recording in enumerate(tool.replay)
            if all(equal(value, args.get(key, ABSENT)) for key, value in recording.args.items())
        ]
        if not matching:
            computed = self._toolbox.runs_code or tool.returns is not None or tool.effects
            unknown = tool.replay and not computed
            return ToolResult(error="nothing is known for these arguments") if unknown else None
        most = max(len(tool.replay[index].args) for index in matching)
        matching = [index for index in matching if len(tool.replay[index].args) == most]
        index = next(
            (each for each in matching if (name, each) not in self._replayed), matching[-1]
        )
        self._replayed.add((name, index))
        return ToolResult(tool.replay[index].returns, tool.replay[index].error)
