"""The Jinja environment that expressions run in.

It reads JSON data and never a Python attribute. There are no statements, so the only loops are
those inside filters, and what every filter reads and produces counts towards a size limit.
"""

import functools
import math
import threading
from collections.abc import Callable, Iterable, Iterator, MappingView
from datetime import date, datetime, timedelta
from typing import Any

from jinja2 import StrictUndefined, Undefined
from jinja2.filters import FILTERS as DEFAULT_FILTERS
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from jinja2.tests import TESTS as DEFAULT_TESTS

from gate.syntax.template_errors import BadArgument, FailedLookup, TemplateFault
from gate.syntax.template_values import SIZE_LIMIT, as_text

METHODS = {
    **dict.fromkeys(("get", "keys", "values", "items"), dict),
    **dict.fromkeys(("startswith", "endswith", "split", "strip", "lower", "upper"), str),
}
_JINJA_FILTERS = (
    *("abs", "capitalize", "default", "first", "last", "length", "list", "lower", "map", "max"),
    *("min", "reject", "rejectattr", "select", "selectattr", "sort", "sum", "title"),
    *("trim", "unique", "upper"),
)
_NO_MATCH = "nothing matches these arguments"
_meter = threading.local()


class UnusableValue(TemplateFault):
    """A value has the right type but cannot be used: it is too large, or is not a date."""


class Missing(StrictUndefined):
    """The result of a failed lookup. Any use other than `default` or `is defined` raises."""

    __slots__ = ()

    def __init__(self, *args: Any, exc: Any = FailedLookup, **named: Any) -> None:
        super().__init__(*args, **named | {"exc": exc})

    def as_json(self) -> None:
        self._fail_with_undefined_error()


class Omitted(Missing):
    """An optional argument that was left out.

    It is false and is stored as null, and computing with it raises.
    """

    __slots__ = ()

    def as_json(self) -> None:
        return None

    def __hash__(self) -> int:  # type: ignore[override]
        self._fail_with_undefined_error()

    def __bool__(self) -> bool:  # type: ignore[override]
        return False

    def __eq__(self, other: object) -> bool:  # type: ignore[override]
        return other is None

    def __ne__(self, other: object) -> bool:  # type: ignore[override]
        return other is not None


def missing(message: str, fault: type[Exception], kind: type[Missing] = Missing) -> Missing:
    return kind(hint=message, exc=fault)


def _key_in(holder: Any, key: Any) -> Any:
    """Return the key to look up. A mapping's keys are text, so a whole number is converted."""
    if isinstance(key, float) and key.is_integer():
        key = int(key)
    return str(key) if isinstance(holder, dict) and type(key) is int else key


def lookup(holder: Any, key: Any) -> Any:
    """Return `holder[key]`, or an undefined value if there is no such item."""
    for each in (holder, key):
        if isinstance(each, Undefined):
            return each
    key = _key_in(holder, key)
    if isinstance(holder, dict) and type(key) is str and key in holder:
        return holder[key]
    sequence = isinstance(holder, list | tuple | str)
    if sequence and type(key) is int and -len(holder) <= key < len(holder):
        return holder[key]
    return missing(f'there is no "{as_text(key)}"', FailedLookup)


def start_metering() -> None:
    _meter.left = SIZE_LIMIT


def _charge(amount: int) -> None:
    _meter.left -= amount
    if _meter.left < 0:
        raise UnusableValue(f"the work is over the limit of {SIZE_LIMIT:,} characters")


def _finite(result: Any) -> Any:
    if isinstance(result, float) and not math.isfinite(result):
        raise OverflowError("the result is not a finite number")
    return result


def _metered(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(*args: Any, **named: Any) -> Any:
        _charge(10 + sum(len(each) for each in args if isinstance(each, str | list)))
        result = function(*args, **named)
        if isinstance(result, Iterator | MappingView):
            result = list(result)  # type: ignore[arg-type]
            _charge(len(result))
        return _finite(result)

    return run


def _join(items: Iterable[Any], between: str = "") -> str:
    texts = []
    for item in items:
        texts.append(as_text(item))
        _charge(len(texts[-1]) + len(between))
    return between.join(texts)


def _replace(text: Any, old: Any, new: Any) -> str:
    text, old, new = as_text(text), as_text(old), as_text(new)
    _charge(text.count(old) * len(new))
    return str(text.replace(old, new))


def _parse_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(as_text(text))
    except ValueError:
        raise ValueError(f'"{text}" is not a date of the form 2026-03-02') from None


def _add_days(text: str, days: float) -> str:
    later = _parse_time(text) + timedelta(days=days + 0)
    return (later.date() if len(text) == len(date.min.isoformat()) else later).isoformat()


def _method(holder: Any, name: str, *args: Any) -> Any:
    for each in (holder, *args[:1]):
        if isinstance(each, Missing):
            each._fail_with_undefined_error()
    if name == "get" and args:
        args = (_key_in(holder, args[0]), *args[1:])
    return getattr(METHODS[name], name)(holder, *args)


def _or_bad_argument(value: Any, holder: Any, message: str, optional: bool = False) -> Any:
    """Return `value`. If it is missing from a defined `holder`, using it blames the agent."""
    if isinstance(value, Undefined) and not isinstance(holder, Undefined):
        return missing(message, BadArgument, Omitted if optional else Missing)
    return value


def _argument(holder: Any, key: Any, optional: bool) -> Any:
    message = f'missing argument "{as_text(key)}"'
    return _or_bad_argument(lookup(holder, key), holder, message, optional)


def _chosen(holder: Any, key: Any, noun: str) -> Any:
    found = lookup(holder, key)
    if isinstance(key, Omitted):
        return missing(key._undefined_message, BadArgument)
    if not isinstance(found, Undefined) or isinstance(key, Undefined):
        return found
    return _or_bad_argument(found, holder, f'unknown {noun} "{as_text(key)}"')


def _among_matches(matches: Any, index: int) -> Any:
    return _or_bad_argument(lookup(matches, index), matches, _NO_MATCH)


FILTERS: dict[str, Callable[..., Any]] = {
    **{name: DEFAULT_FILTERS[name] for name in _JINJA_FILTERS},
    # Jinja's own versions of these turn bad input into 0, write Python's syntax, or have no bound.
    "int": lambda value: int(value),
    "float": lambda value: float(value),
    "round": lambda value, digits=0: round(value + 0, max(-20, min(digits, 20)) or None),
    "reverse": lambda items: list(items)[::-1],
    "string": as_text,
    "join": _join,
    "replace": _replace,
    "add_days": _add_days,
    "days_until": lambda start, end: (_parse_time(end).date() - _parse_time(start).date()).days,
    "weekday": lambda text: _parse_time(text).strftime("%A"),
}
TESTS: dict[str, Any] = {
    name: DEFAULT_TESTS[name] for name in DEFAULT_TESTS.keys() - {"odd", "even", "divisibleby"}
}


class _Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset(["+", "-", "*", "/", "//", "%"])

    def getitem(self, obj: Any, argument: Any) -> Any:
        return lookup(obj, argument)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return lookup(obj, attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        sequences = [each for each in (left, right) if isinstance(each, str | list | tuple)]
        if sequences and operator != "+":
            raise TypeError(f"{operator} takes numbers")
        _charge(sum(map(len, sequences)))
        result = super().call_binop(context, operator, left, right)
        if isinstance(result, int) and result.bit_length() > 256:
            raise OverflowError("the number is too large")
        return _finite(result)


# Statements and comments get delimiters that no text holds, so `{%` and `{#` are ordinary text.
SANDBOX = _Sandbox(
    block_start_string="\0<%\0",
    comment_start_string="\0<#\0",
    keep_trailing_newline=True,
    undefined=Missing,
    optimized=False,
)
SANDBOX.globals = {}
SANDBOX.tests = {name: _metered(test) for name, test in TESTS.items()}
SANDBOX.filters = {
    **{name: _metered(each) for name, each in (FILTERS | {"_method": _method}).items()},
    "_argument": _argument,
    "_in": lambda key, holder: _key_in(holder, key) in holder,
    "_chosen": _chosen,
    "_among_matches": _among_matches,
    "_or_no_match": lambda value: _or_bad_argument(value, None, _NO_MATCH),
}
