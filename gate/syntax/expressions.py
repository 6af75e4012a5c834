"""Jinja expressions, compiled so that a failure says whether the author or the agent is at fault.

Before an expression is compiled, each lookup that depends on `args` is rewritten to one that
raises `BadArgument` when it finds nothing. An unusable value is blamed on the arguments that it
comes from. Every other failure is a `TemplateFault`.
"""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateError, TemplateRuntimeError, nodes
from jinja2.environment import TemplateExpression
from jinja2.visitor import NodeTransformer

from gate.errors import did_you_mean
from gate.syntax.sandboxed import (
    FILTERS,
    METHODS,
    SANDBOX,
    TESTS,
    UnusableValue,
    missing,
    start_metering,
)
from gate.syntax.scope import Scope, Values
from gate.syntax.template_errors import BadArgument, FailedLookup, TemplateFault
from gate.syntax.template_values import is_undefined, to_plain_json

LENGTH_LIMIT = 100_000
_FAILURES = (
    *(TemplateFault, TemplateError, RecursionError, LookupError),
    *(TypeError, AttributeError, ValueError, ArithmeticError),
)
# Arguments of fewer characters than this cannot be why an expression reached a limit on size.
_LARGE_ARGUMENTS = 1000
# How many of a filter's first arguments are the names of a field, a filter or a test.
_NAMES_TAKEN = {"map": 1, "select": 1, "reject": 1, "sum": 1, "selectattr": 2, "rejectattr": 2}


class _AuthorFault(TemplateFault):
    """An expression failed in a way that only its author can have caused."""


@dataclass(frozen=True, slots=True)
class Expression:
    """A compiled expression."""

    source: str
    roots: frozenset[str]
    """What its value comes from, such as `state` or `args.order_id`."""
    _run: Callable[[Values], Any]
    _scope: Scope
    _only_looks_up: bool
    _naming: frozenset[str]
    """The arguments that name a field, filter or test, as in `sort(attribute=args.by)`."""

    def evaluate(self, values: Values) -> Any:
        """Return the expression's value, which may be undefined."""
        start_metering()
        try:
            result = self._run(values)
            # What a lookup finds is bounded already, and may be a large part of the state.
            return result if self._only_looks_up or is_undefined(result) else to_plain_json(result)
        except _FAILURES as error:
            if blamed := self._arguments_to_blame(error, values):
                raise BadArgument(f"invalid {' or '.join(sorted(blamed))}: {error}") from None
            fault = UnusableValue if _is_unusable_value(error) else _AuthorFault
            raise fault(f"{error}, in {self.source.strip()[:200]}") from None

    def holds(self, values: Values) -> bool:
        return bool(self.evaluate(values))

    def deferred(self, values: Values) -> Any:
        """Return the value, or on failure a placeholder that raises when it is used.

        This lets a tool's `errors` refuse a call before a failed `let` is needed.
        """
        try:
            return self.evaluate(values)
        except (BadArgument, TemplateFault) as error:
            return missing(str(error), type(error))

    def _arguments_to_blame(self, error: Exception, values: Values) -> set[str]:
        """Return the arguments that could have caused `error`."""
        given = _arguments_among(self.roots)
        if isinstance(error, ValueError | ArithmeticError):
            return given
        if _is_unusable_value(error):
            return given if len(str(values.get("args"))) >= _LARGE_ARGUMENTS else set()
        if self._naming and isinstance(error, FailedLookup | TemplateRuntimeError | TypeError):
            return set(self._naming)
        reads_only_arguments = len(given) == len(self.roots)
        if isinstance(error, TypeError | AttributeError) or (
            isinstance(error, FailedLookup) and reads_only_arguments
        ):
            return given - self._scope.typed
        return set()


def _is_unusable_value(error: Exception) -> bool:
    # A plain `TemplateFault` comes from `to_plain_json`, for a value that is too large.
    at_limit = type(error) in (TemplateFault, UnusableValue)
    return at_limit or isinstance(error, ValueError | ArithmeticError)


@dataclass(frozen=True, slots=True)
class StatePath:
    """A path into the state, whose steps may be computed."""

    steps: list[Expression]
    holder: Expression
    """The mapping or list that the last step is in."""
    content: Expression


@functools.lru_cache(maxsize=4096)
def compile_text(text: str, scope: Scope) -> Expression:
    """Compile text with `{{ expressions }}` in it. A lone expression keeps its type."""
    return _compile(text, lambda: _parse(text), scope)


@functools.lru_cache(maxsize=4096)
def compile_expression(source: str, scope: Scope) -> Expression:
    """Compile one expression, written with or without its braces."""
    return _compile(source, lambda: _parse_bare(source), scope)


@functools.lru_cache(maxsize=4096)
def compile_state_path(source: str, scope: Scope) -> StatePath:
    """Compile a path such as `state.orders[args.order_id].status`."""

    def ancestor(generations: int) -> Any:
        node: Any = _parse_bare(source)
        for _ in range(generations):
            node = node.node
        return node

    depth, node = 0, ancestor(0)
    while isinstance(node, nodes.Getattr | nodes.Getitem) and not _is_slice(node):
        depth, node = depth + 1, node.node
    if not (depth and isinstance(node, nodes.Name) and node.name == "state"):
        advice = "write it like state.labels or state.orders[args.order_id].status"
        raise TemplateFault(f'"{source}" is not a path into the state', advice)
    steps = [
        _compile(source, functools.partial(_key_of, ancestor(up)), scope)
        for up in reversed(range(depth))
    ]
    holder = _compile(source, lambda: ancestor(1), scope)
    return StatePath(steps, holder, compile_expression(source, scope))


def _compile(source: str, parse: Callable[[], nodes.Expr], scope: Scope) -> Expression:
    try:
        tree = parse()
        rewriter = _Rewriter(scope)
        roots = rewriter.roots(tree)
        only_looks_up = isinstance(tree, nodes.Name | nodes.Getattr | nodes.Getitem) and not any(
            tree.find_all((nodes.List, nodes.Dict, nodes.Tuple, nodes.Add))
        )
        store = nodes.Assign(nodes.Name("result", "store"), rewriter.visit(tree))
        module = nodes.Template([store]).set_lineno(1).set_environment(SANDBOX)
        run = TemplateExpression(SANDBOX.from_string(module), False)  # type: ignore[arg-type]
    except (RecursionError, SyntaxError, MemoryError):
        raise TemplateFault("the expression is nested too deeply") from None
    except TemplateError as error:
        raise TemplateFault(f"cannot read the expression: {error.message}") from None
    return Expression(source, roots, run, scope, only_looks_up, frozenset(rewriter.naming))


def _parse(text: str) -> nodes.Expr:
    if len(text) > LENGTH_LIMIT:
        raise TemplateFault(f"a template is over the limit of {LENGTH_LIMIT:,} characters")
    try:
        body = SANDBOX.parse(text).body
    except (RecursionError, ValueError):
        raise TemplateFault("the expression is too long or nested too deeply") from None
    except TemplateError as error:
        advice = "for the braces themselves, write {{ '{{' }}"
        if "unexpected char" in str(error):
            advice = "use plain quotes and hyphens, and put a name with spaces in ['...']"
        raise TemplateFault(f"cannot read the expression: {error.message}", advice) from None
    if len(body) != 1 or not isinstance(body[0], nodes.Output):
        raise TemplateFault("a template holds only text and expressions")
    parts = body[0].nodes
    non_blank = [p for p in parts if not (isinstance(p, nodes.TemplateData) and p.data.isspace())]
    return non_blank[0] if len(non_blank) == 1 else nodes.Concat(parts)


def _parse_bare(source: str) -> nodes.Expr:
    tree = _parse(source if source.lstrip().startswith("{{") else f"{{{{ {source} }}}}")
    if any(tree.find_all(nodes.TemplateData)):
        raise TemplateFault(f'"{source}" is not one expression', "write it without {{ and }}")
    return tree


def _key_of(node: nodes.Getattr | nodes.Getitem) -> nodes.Expr:
    return nodes.Const(node.attr) if isinstance(node, nodes.Getattr) else node.arg


def _is_slice(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice)


def _argument_name(node: nodes.Node) -> str | None:
    """Return `order_id` for `args.order_id` or `args["order_id"]`, and None for other nodes."""
    if isinstance(node, nodes.Getattr | nodes.Getitem) and node.node == nodes.Name("args", "load"):
        key = _key_of(node)
        return str(key.value) if isinstance(key, nodes.Const) else None
    return None


def _arguments_among(roots: Iterable[str]) -> set[str]:
    return {root.partition(".")[2] or "arguments" for root in roots if root.split(".")[0] == "args"}


def _filtered(node: nodes.Expr, name: str, *args: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(node, name, list(args), [], None, None)


def _require(kind: str, name: str, known: Iterable[str]) -> None:
    if name not in known:
        raise TemplateFault(f'there is no {kind} "{name}"', did_you_mean(name, known))


class _Rewriter(NodeTransformer):
    """A tree pass that refuses unsupported syntax and marks the lookups that depend on `args`."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._names = dict(scope.names)
        self.naming: set[str] = set()

    def roots(self, node: nodes.Node) -> frozenset[str]:
        if isinstance(node, nodes.Name):
            _require("name", node.name, self._names)
            return self._names[node.name]
        if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr):
            return frozenset().union(*map(self.roots, [node.node.node, *node.args]))
        if "args" in self._names and (name := _argument_name(node)):
            if self._scope.arguments is not None:
                _require("argument", name, self._scope.arguments)
            return frozenset([f"args.{name}"])
        return frozenset().union(*map(self.roots, node.iter_child_nodes()))

    def _from_agent(self, node: nodes.Node) -> set[str]:
        """Return the arguments that this value comes from, or none if it also reads the state."""
        roots = self.roots(node)
        return set() if "state" in roots else _arguments_among(roots)

    def visit_Getattr(self, node: nodes.Getattr | nodes.Getitem) -> nodes.Node:
        if _is_slice(node):
            return self.generic_visit(node)
        key, name = _key_of(node), _argument_name(node)
        chosen_by, inside_argument = self._from_agent(key), self._from_agent(node.node)
        is_index = isinstance(key, nodes.Const) and isinstance(key.value, int)
        is_match = is_index and _arguments_among(self.roots(node.node))
        holder, key = self.visit(node.node), self.visit(key)
        if chosen_by:
            return _filtered(holder, "_chosen", key, nodes.Const(" and ".join(sorted(chosen_by))))
        if is_match:
            return _filtered(holder, "_among_matches", key)
        if inside_argument:
            return _filtered(holder, "_argument", key, nodes.Const(name in self._scope.optional))
        return nodes.Getitem(holder, key, "load")

    visit_Getitem = visit_Getattr

    def visit_Filter(self, node: nodes.Filter) -> nodes.Node:
        _require("filter", node.name, FILTERS)
        assert node.node
        names = [each.value for each in node.kwargs if each.key == "attribute"]
        for name in (*names, *node.args[: _NAMES_TAKEN.get(node.name, 0)]):
            self.naming |= self._from_agent(name)
        picks_one = node.name in ("first", "last", "min", "max")
        is_match = picks_one and _arguments_among(self.roots(node.node))
        self.generic_visit(node)
        return _filtered(node, "_or_no_match") if is_match else node

    def visit_Test(self, node: nodes.Test) -> nodes.Node:
        _require("test", node.name, TESTS)
        return self.generic_visit(node)

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        method = node.node
        if not isinstance(method, nodes.Getattr) or node.kwargs or node.dyn_args or node.dyn_kwargs:
            raise TemplateFault("an expression cannot call this", "use a filter, as in x | length")
        _require("method", method.attr, METHODS)
        args = map(self.visit, node.args)
        return _filtered(self.visit(method.node), "_method", nodes.Const(method.attr), *args)

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        self.generic_visit(node)
        operand, *chained = node.ops
        if chained or operand.op not in ("in", "notin"):
            return node
        within = _filtered(node.expr, "_in", operand.expr)
        return within if operand.op == "in" else nodes.Not(within)

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        return _filtered(nodes.List([self.visit(part) for part in node.nodes]), "join")

    def visit_TemplateData(self, node: nodes.TemplateData) -> nodes.Node:
        return nodes.Const(node.data)

    def visit_CondExpr(self, node: nodes.CondExpr) -> nodes.Node:
        node.expr2 = node.expr2 or nodes.Const(None)
        return self.generic_visit(node)

    def visit_Pow(self, node: nodes.Pow) -> nodes.Node:
        raise TemplateFault("an expression cannot use **")
