"""Validating an agent's arguments against a tool's JSON Schema."""

import difflib
import functools
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from gate.errors import Unmeasured
from gate.syntax.defaults import with_defaults
from gate.syntax.matchers import is_number
from gate.syntax.numerals import same_number
from gate.syntax.patterns import search
from gate.syntax.template_errors import TemplateFault
from gate.syntax.template_values import to_plain_json
from gate.syntax.trees import Step

# Well under an expression's limit, so that oversized arguments are never blamed on the world.
ARGUMENTS_LIMIT = 1_000_000
_ANNOTATIONS = (
    *("$schema", "$id", "$defs", "$comment", "definitions", "title", "description", "default"),
    *("examples", "deprecated", "then", "else", "strict"),
)
_MESSAGE_LIMIT = 300


class Parameters:
    """A tool's schema. Its validator is compiled on the first call."""

    def __init__(self, schema: dict[str, Any] | None) -> None:
        self._given = schema
        self.schema: dict[str, Any] = {"type": "object", "properties": {}} | (schema or {})

    @functools.cached_property
    def _validator(self) -> Any:
        from jsonschema.validators import extend
        from referencing import Registry

        dialect = _dialect(self.schema)
        rules = dialect.VALIDATORS | {"pattern": _timed_pattern, "multipleOf": _decimal_multiple}
        kind = extend(dialect, {key: _or_null(rule) for key, rule in rules.items()})  # type: ignore[no-untyped-call]
        # An empty registry has no way to retrieve, so a remote `$ref` is never fetched.
        return kind(self.schema, registry=Registry())

    def validation_error(self, args: Any) -> str | None:
        """Return the error to give the agent if these arguments are invalid, or None."""
        if not isinstance(args, dict):
            return "the arguments must be a JSON object"
        try:
            to_plain_json(args, ARGUMENTS_LIMIT)
        except TemplateFault as fault:
            return f"invalid arguments: {fault}"
        if not self._given:
            return None
        from referencing.exceptions import Unresolvable

        try:
            found = [_describe(error) for error in self._validator.iter_errors(args)]
        except Unresolvable as error:
            raise Unmeasured(f"a tool's schema refers to {error.ref}, which is not in it") from None
        except ArithmeticError:
            return "invalid arguments: a number is too large"
        except RecursionError:
            return "the arguments are nested too deeply"
        return "invalid arguments: " + "; ".join(found[:5]) if found else None

    def with_defaults(self, args: dict[str, Any]) -> dict[str, Any]:
        filled: dict[str, Any] = with_defaults(args, self.schema)
        return filled


def _dialect(schema: dict[str, Any]) -> Any:
    from jsonschema.validators import Draft202012Validator, validator_for

    named = isinstance(schema.get("$schema"), str)
    return validator_for(schema, default=Draft202012Validator) if named else Draft202012Validator


def _timed_pattern(_: Any, pattern: str, value: Any, schema: Any) -> Iterator[Exception]:
    from jsonschema.exceptions import ValidationError

    try:
        if isinstance(value, str) and not search(pattern, value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")
    except Unmeasured as error:
        # The agent chose the text. An error would be retried, which could hide that.
        yield ValidationError(str(error))


def _decimal_multiple(_: Any, step: float, value: Any, schema: Any) -> Iterator[Exception]:
    """Check `multipleOf` on numbers as they are written, where 19.99 is a multiple of 0.01."""
    from jsonschema.exceptions import ValidationError

    if is_number(value) and math.isfinite(value):
        exact, exact_step = Fraction(str(value)), Fraction(str(step))
        nearest = round(exact / exact_step) * exact_step
        if nearest != exact and not (type(value) is float and same_number(value, float(nearest))):
            yield ValidationError(f"{value!r} is not a multiple of {step}")


def _or_null(rule: Callable[..., Any]) -> Callable[..., Any]:
    """Return the rule, waived for null beside `nullable: true`, which OpenAPI and Gemini write."""

    def waived(validator: Any, operand: Any, value: Any, schema: Any) -> Any:
        is_allowed = value is None and schema.get("nullable") is True
        return () if is_allowed else rule(validator, operand, value, schema)

    return waived


def _describe(error: Any) -> str:
    where = ".".join(map(str, error.absolute_path))
    message = error.message
    if len(message) > _MESSAGE_LIMIT:
        message = f"{message[: _MESSAGE_LIMIT // 2]}...{message[-_MESSAGE_LIMIT // 2 :]}"
    return f"{where}: {message}" if where else str(message)


def schema_errors(schema: dict[str, Any]) -> Iterator[tuple[tuple[Step, ...], str]]:
    """Yield each error in a tool's schema, with its path inside the schema."""
    from jsonschema.exceptions import SchemaError

    try:
        _dialect(schema).check_schema(schema)
    except SchemaError as error:
        cause = error.context[0].message if error.context else error.message
        yield tuple(error.absolute_path), f"this is not valid JSON Schema: {cause}"
        return
    # JSON Schema ignores a key that it does not know, so a misspelt one would check nothing.
    keywords = {*_dialect(schema).VALIDATORS, *_ANNOTATIONS}
    for key in sorted(schema.keys() - keywords):
        if "properties" not in schema or difflib.get_close_matches(key, keywords, cutoff=0.8):
            yield (key,), f'"{key}" is not a keyword of JSON Schema'
    if schema.get("type", "object") != "object":
        yield ("type",), 'the parameters of a tool have the type "object"'
    yield from _reference_errors(schema)


def arrays_without_items(schema: Any, path: tuple[Step, ...] = ()) -> Iterator[tuple[Step, ...]]:
    """Yield the path of each array in a valid schema that does not say what its items are."""
    if not isinstance(schema, dict):
        return
    types = schema.get("type")
    if "array" in (types if isinstance(types, list) else [types]) and "items" not in schema:
        yield path
    for key, inner in schema.items():
        if key in ("items", "additionalProperties"):
            yield from arrays_without_items(inner, (*path, key))
        elif key in ("properties", "$defs", "definitions", "anyOf", "oneOf", "allOf"):
            for step, each in inner.items() if isinstance(inner, dict) else enumerate(inner):
                yield from arrays_without_items(each, (*path, key, step))


def _reference_errors(schema: dict[str, Any]) -> Iterator[tuple[tuple[Step, ...], str]]:
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = DRAFT202012.create_resource(schema)
    pending = [(root, Registry[Any]().resolver_with_root(root))]
    while pending:
        resource, resolver = pending.pop()
        pending += [(each, resolver.in_subresource(each)) for each in resource.subresources()]
        if isinstance(resource.contents, dict) and "$ref" in resource.contents:
            try:
                resolver.lookup(target := resource.contents["$ref"])
            except Unresolvable:
                yield (), f'$ref "{target}" is not inside this schema, and nothing is ever fetched'
