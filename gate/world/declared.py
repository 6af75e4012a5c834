"""One trial's state in a world that is written in YAML."""

from collections.abc import Mapping
from typing import Any

from gate.errors import Unmeasured
from gate.records.protocols import ToolResult
from gate.records.trace import state_changes
from gate.syntax.template_errors import BadArgument, TemplateFault
from gate.syntax.templates import Render
from gate.syntax.trees import merged
from gate.world.tools import CompiledTool


class DeclaredBackend:
    def __init__(
        self,
        tools: Mapping[str, CompiledTool],
        view: Render,
        start: dict[str, Any],
    ) -> None:
        self._tools, self._view = tools, view
        self._start = start
        self._state = start["state"]

    def run(self, name: str, args: dict[str, Any]) -> ToolResult:
        values = self._start | {"state": self._state, "args": args}
        try:
            self._state, result = self._tools[name].run(values)
        except BadArgument as refusal:
            return ToolResult(error=str(refusal))
        except TemplateFault as fault:
            raise Unmeasured(f"the world's tool {name} is broken: {fault}") from None
        return ToolResult(result)

    def merge(self, state: dict[str, Any]) -> None:
        self._state = merged(self._state, state)

    def view(self) -> Any:
        try:
            return self._view(self._start | {"state": self._state})
        except TemplateFault as fault:
            raise Unmeasured(f"the world's view is broken: {fault}") from None

    def finish(self) -> dict[str, Any]:
        return {"changes": state_changes(self._start["state"], self._state)}
