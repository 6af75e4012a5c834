"""One trial's state in a world that is written in YAML."""

from collections.abc import Callable, Mapping
from typing import Any

from gate.errors import AgentFailure, Unmeasured
from gate.records.protocols import ToolResult
from gate.records.trace import state_changes
from gate.syntax.scope import Values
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
        self._untouched = start["state"]
        """The state as it would be without the agent's calls."""

    def run(self, name: str, args: dict[str, Any]) -> ToolResult:
        values = self._start | {"state": self._state, "args": args}
        try:
            self._state, result = self._tools[name].run(values)
        except BadArgument as refusal:
            return ToolResult(error=str(refusal))
        except TemplateFault as fault:
            if self._is_from_earlier_call(fault, self._tools[name].run, values):
                return ToolResult(error=f"an earlier call left a value that is unusable: {fault}")
            raise Unmeasured(f"the world's tool {name} is broken: {fault}") from None
        return ToolResult(result)

    def merge(self, state: dict[str, Any]) -> None:
        self._state = merged(self._state, state)
        self._untouched = merged(self._untouched, state)

    def view(self) -> Any:
        try:
            return self._view(self._start | {"state": self._state})
        except TemplateFault as fault:
            if self._is_from_earlier_call(fault, self._view, self._start):
                detail = f"a call left a value that the world cannot show: {fault}"
                raise AgentFailure("limit", detail) from None
            raise Unmeasured(f"the world's view is broken: {fault}") from None

    def finish(self) -> dict[str, Any]:
        return {"changes": state_changes(self._start["state"], self._state)}

    def _is_from_earlier_call(
        self, fault: TemplateFault, compute: Callable[[Values], Any], values: Values
    ) -> bool:
        """Return whether `fault` is an unusable value that only the agent's calls have made."""
        from gate.syntax.sandboxed import UnusableValue

        if not isinstance(fault, UnusableValue):
            return False
        try:
            compute({**values, "state": self._untouched})
        except (BadArgument, TemplateFault) as error:
            return not isinstance(error, UnusableValue)
        return True
