"""Compiling and running a tool that is declared in YAML."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from gate.records.world import Effect, Tool
from gate.syntax.scope import Scope, Values
from gate.syntax.template_errors import BadArgument, TemplateFault
from gate.syntax.template_values import as_text, is_undefined, to_plain_json
from gate.syntax.templates import Render, compile_value
from gate.syntax.trees import ABSENT, Step, replaced

if TYPE_CHECKING:
    from gate.syntax.expressions import Expression, StatePath

WORLD_SCOPE = Scope.of("state", "vars", "now", "today")
_OPEN_SCHEMAS = {"$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties"}

_Compiled = TypeVar("_Compiled")


class _CompiledEffect(NamedTuple):
    operation: str
    target: "StatePath"
    value: Render
    condition: "Expression | None"

    def applied(self, values: Values) -> Any:
        """Return the state after this effect."""
        if self.condition and not self.condition.holds(values):
            return values["state"]
        holder = self.target.holder.evaluate(values)
        if not isinstance(holder, dict | list):
            raise TemplateFault(f"{to_plain_json(holder)!r} is not a mapping or a list")
        content = self.target.content.evaluate(values)
        exists = not is_undefined(content)
        # A missing key is a misspelling, unless it is being set, or is computed and appended to.
        computed = self.operation == "append" and self.target.steps[-1].roots
        if not exists and not (isinstance(holder, dict) and (self.operation == "set" or computed)):
            to_plain_json(content)
        value = ABSENT if self.operation == "remove" else self.value(values)
        if self.operation == "append":
            if exists and not isinstance(content, list):
                raise TemplateFault(f"{self.target.content.source} is not a list")
            value = [*content, value] if exists else [value]
        return replaced(values["state"], self._path(values), value)

    def _path(self, values: Values) -> list[Step]:
        path: list[Step] = []
        holder = values["state"]
        for step in self.target.steps:
            key = to_plain_json(step.evaluate(values))
            key = int(key) if isinstance(key, float) and key.is_integer() else key
            if type(key) not in (str, int):
                by_agent = any(root.startswith("args") for root in step.roots)
                names = ", ".join(sorted(root.removeprefix("args.") for root in step.roots))
                raise (BadArgument if by_agent else TemplateFault)(f"missing or invalid {names}")
            path.append(key % len(holder) if isinstance(holder, list) else str(key))
            holder = holder[key] if isinstance(holder, list) else holder.get(str(key))
        return path


class CompiledTool:
    """A declared tool, ready to run.

    `faults` lists what could not be compiled, each with its path inside the tool.
    """

    def __init__(self, tool: Tool) -> None:
        self.faults: list[tuple[tuple[Step, ...], TemplateFault]] = []
        self._scope = _scope_of(tool.parameters)
        self._lets: list[tuple[str, Expression]] = []
        self._refusals: list[tuple[Expression, Render]] = []
        self._effects: list[_CompiledEffect] = []
        if tool.let or tool.errors or tool.effects:
            self._compile_logic(tool)
        self._returns = self._try(compile_value, tool.returns, "returns")

    def run(self, values: Values) -> tuple[Any, Any]:
        """Return the new state and the result. A refused call raises `BadArgument`."""
        if self.faults:
            raise self.faults[0][1]
        known = dict(values)
        for name, expression in self._lets:
            known[name] = expression.deferred(known)
        for condition, message in self._refusals:
            if condition.holds(known):
                raise BadArgument(as_text(message(known)) or "refused")
        for effect in self._effects:
            known["state"] = effect.applied(known)
        assert self._returns
        return known["state"], self._returns(known)

    def _compile_logic(self, tool: Tool) -> None:
        from gate.syntax.expressions import compile_expression

        for name, source in tool.let.items():
            if name in dict(self._scope.names) or not name.isidentifier():
                advice = "choose a word that is not args, state, vars, now or today"
                self.faults.append(
                    (("let", name), TemplateFault(f'"{name}" cannot be used as a name', advice))
                )
            if expression := self._try(compile_expression, source, "let", name):
                self._lets.append((name, expression))
            entry = (name, expression.roots if expression else frozenset[str]())
            self._scope = replace(self._scope, names=(*self._scope.names, entry))
        for index, refusal in enumerate(tool.errors):
            condition = self._try(compile_expression, refusal.condition, "errors", index, "if")
            message = self._try(compile_value, refusal.message, "errors", index, "message")
            if condition and message:
                self._refusals.append((condition, message))
        for index, effect in enumerate(tool.effects):
            self._compile_effect(effect, "effects", index)

    def _compile_effect(self, effect: Effect, *path: Step) -> None:
        from gate.syntax.expressions import compile_expression, compile_state_path

        target = self._try(compile_state_path, effect.target, *path, effect.operation)
        value = self._try(compile_value, effect.value, *path, "value")
        condition = None
        if effect.condition is not None:
            condition = self._try(compile_expression, effect.condition, *path, "if")
        if target and value:
            self._effects.append(_CompiledEffect(effect.operation, target, value, condition))

    def _try(
        self, compiler: Callable[[Any, Scope], _Compiled], source: Any, *path: Step
    ) -> _Compiled | None:
        try:
            return compiler(source, self._scope)
        except TemplateFault as fault:
            self.faults.append((path, fault))
            return None


def _scope_of(schema: dict[str, Any] | None) -> Scope:
    names = (*WORLD_SCOPE.names, *Scope.of("args").names)
    properties, required = (schema or {}).get("properties"), (schema or {}).get("required")
    if not schema or not isinstance(properties, dict):
        return Scope(names)
    is_open = schema.keys() & _OPEN_SCHEMAS or schema.get("additionalProperties")
    scalars = ("string", "number", "integer", "boolean")
    return Scope(
        names,
        arguments=None if is_open else frozenset(properties),
        optional=frozenset(properties) - set(map(str, required if type(required) is list else [])),
        typed=frozenset(
            name
            for name, each in properties.items()
            if isinstance(each, dict) and each.get("type") in scalars and not each.get("nullable")
        ),
    )
