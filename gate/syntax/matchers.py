"""Matchers: JSON data that describes which values are accepted.

A literal matches by equality, a mapping partially, a list item by item, and keys that start
with `$` are operators, which must all hold.
"""

import math
import operator
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from gate.errors import Problem, Unmeasured, did_you_mean
from gate.syntax.amounts import amount_values, only_in_longer_number, states_sum
from gate.syntax.located import PathProblems
from gate.syntax.normalising import composed, contains, folded, rendered, without_curly_quotes
from gate.syntax.numerals import same_number
from gate.syntax.patterns import pattern_problem, search_text
from gate.syntax.trees import ABSENT, Step
from gate.syntax.wording import shown

_NUMERAL = re.compile(r"\s*[-+]?(\d++\.?\d*|\.\d+)\s*")
_COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_SORTABLE = {
    "a date such as 2026-03-31": r"\d{4}-\d\d(?!\d)(?:-\d\d(?:T\d\d:\d\d\S*)?)?",
    "a time such as 15:00": r"\d\d:\d\d(?::[\d.]+)?",
}
_MAYBE_MOMENT = r"(?i)\d|day\b|\b(?:now|next|last|tomorrow|tonight|noon|midnight)\b"

Compare = Callable[[Any, Any], bool]


class Miss(NamedTuple):
    """One place where a value does not match, with what was wanted and what was found."""

    path: tuple[Step, ...]
    wanted: Any
    found: Any


class UnreadableValue(Unmeasured):
    """A match depends on how a value is read. It can be retried with each of `options` assumed."""

    def __init__(self, message: str, key: Hashable, options: Sequence[Any]) -> None:
        super().__init__(message)
        self.key, self.options = key, options


@dataclass(frozen=True, slots=True)
class Matching:
    """A way of matching values. Its methods raise `UnreadableValue` where they cannot tell."""

    unwanted: bool | None = None
    """Whether a match counts against the agent, if that is known. A near match then counts too,
    such as "Refund" for "refund", or "150" for 150. `$not` reverses it."""
    assumed: Mapping[Hashable, Any] = field(default_factory=dict)
    """One of the options of each `UnreadableValue` that was raised before, by its key."""

    def matches(self, matcher: Any, value: Any) -> bool:
        """Return whether `value` matches. `ABSENT` matches nothing but `$exists: false`."""
        return next(self.misses(matcher, value), None) is None

    def misses(self, matcher: Any, value: Any, path: tuple[Step, ...] = ()) -> Iterator[Miss]:
        """Yield each place where `value` does not match."""
        if isinstance(matcher, dict) and matcher:
            for key, inner in matcher.items():
                if key in OPERATORS:
                    if not self._applies(key, inner, value):
                        yield Miss(path, {key: inner}, value)
                elif isinstance(value, dict) or value is ABSENT:
                    yield from self.misses(inner, _field(value, key), (*path, key))
                else:
                    yield Miss(path, matcher, value)
                    return
        elif isinstance(matcher, list) and isinstance(value, list) and len(matcher) == len(value):
            for index, (inner, item) in enumerate(zip(matcher, value, strict=True)):
                yield from self.misses(inner, item, (*path, index))
        elif not (isinstance(value, dict) if matcher == {} else self._is(matcher, value)):
            yield Miss(path, matcher, value)

    def reversed(self) -> "Matching":
        return self if self.unwanted is None else replace(self, unwanted=not self.unwanted)

    def assumption(self, message: str, key: Hashable, options: Sequence[Any]) -> Any:
        """Return the option that is assumed for `key`, or raise `UnreadableValue`."""
        if key not in self.assumed:
            raise UnreadableValue(message, key, options)
        return self.assumed[key]

    def _applies(self, name: str, operand: Any, value: Any) -> bool:
        if value is ABSENT and name not in ("$exists", "$one_of", "$all"):
            return False
        if self.unwanted and isinstance(operand, str) and name != "$exact":
            operand = without_curly_quotes(operand)
        return OPERATORS[name](self, operand, value)

    def _is(self, literal: Any, value: Any) -> bool:
        if equal(literal, value):
            return True
        if not self.unwanted:
            return False
        if is_number(literal) and isinstance(value, str):
            amounts = amount_values(value)
            return amounts != "unreadable" and _compare_amount(self, operator.eq, literal, value)
        if not all(isinstance(each, str | int) for each in (literal, value)):
            return False
        wanted = folded(without_curly_quotes(str(literal))).strip()
        return bool(wanted) and wanted == folded(rendered(str(value))).strip()


def matches(matcher: Any, value: Any) -> bool:
    """Return whether `value` matches, where a near match does not count."""
    return Matching().matches(matcher, value)


def misses(matcher: Any, value: Any) -> Iterator[Miss]:
    """Yield each place where `value` does not match, where a near match does not count."""
    return Matching().misses(matcher, value)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def has_operators(matcher: Any) -> bool:
    return isinstance(matcher, dict) and any(key in OPERATORS for key in matcher)


def equal(one: Any, other: Any) -> bool:
    """Compare JSON values: 12 equals 12.0, `true` is not 1, and text is composed first."""
    if isinstance(one, str) and isinstance(other, str):
        return composed(one) == composed(other)
    if isinstance(one, dict) and isinstance(other, dict):
        return len(one) == len(other) and all(equal(v, _field(other, k)) for k, v in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(equal, one, other))
    if is_number(one) and is_number(other):
        return same_number(one, other)
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def _field(mapping: Any, key: Any) -> Any:
    if mapping is ABSENT:
        return ABSENT
    name = str(key)
    if name in mapping or name.isascii():
        return mapping.get(name, ABSENT)
    return next((value for other, value in mapping.items() if equal(name, other)), ABSENT)


def _contains(how: Matching, operand: Any, value: Any) -> bool:
    if isinstance(value, str) or (how.unwanted and is_number(value)):
        if not (isinstance(operand, str) or is_number(operand)):
            return False
        text, words = str(value), str(operand)
        if how.unwanted:
            return contains(text, words) or states_sum(text, words)
        is_strict = how.unwanted is False
        return contains(text, words) and not (is_strict and only_in_longer_number(text, words))
    return isinstance(value, list | dict) and any(how.matches(operand, item) for item in value)


def _regex(how: Matching, operand: str, value: Any) -> bool:
    if how.unwanted and isinstance(value, list):
        return any(_regex(how, operand, item) for item in value)
    text = str(value) if is_number(value) else value
    return isinstance(text, str) and search_text(operand, text, loose=bool(how.unwanted))


def _ordered(compare: Compare) -> Callable[[Matching, Any, Any], bool]:
    def holds(how: Matching, operand: Any, value: Any) -> bool:
        if not isinstance(operand, str):
            return _compare_amount(how, compare, operand, value)
        is_money = re.search(r"[$€£¥₹]", operand)
        if is_money and (bound := amount_values(operand)) != "unreadable" and len(bound) == 1:
            return _compare_amount(how, compare, bound[0], value)
        return isinstance(value, str) and _compare_text(how, compare, operand, value)

    return holds


def _compare_amount(how: Matching, compare: Compare, bound: float, value: Any) -> bool:
    def holds(number: float) -> bool:
        return compare(bound if same_number(number, bound) else number, bound)

    if not isinstance(value, str | list | dict):
        return is_number(value) and holds(value)
    if isinstance(value, str):
        amounts = amount_values(value)
    else:
        # An amount may be wrapped, as in {"value": 150, "currency": "EUR"}.
        items = value.values() if isinstance(value, dict) else value
        inside = (is_number(i) or (isinstance(i, str) and amount_values(i)) for i in items)
        amounts = "unreadable" if any(inside) else []
    if amounts == "unreadable":
        return _unreadable(how, value, "a number", (compare, bound))
    if len(results := set(map(holds, amounts))) < 2:
        return True in results
    message = f"{shown(value, 60)} may mean {' or '.join(f'{each:.12g}' for each in amounts)}"
    return holds(
        how.assumption(f"{message}; have the agent give a plain number", str(value), amounts)
    )


def _compare_text(how: Matching, compare: Compare, bound: str, value: str) -> bool:
    """Compare as text, which puts dates or times in order only if they are written alike."""

    def sortable(text: str) -> str:
        text = re.sub(r"(?<=-\d\d) (?=\d\d:)", "T", rendered(text).strip())
        return re.sub(r"^(?=\d:\d\d)", "0", text)

    for noun, form in _SORTABLE.items():
        if re.fullmatch(form, sortable(bound)):
            if re.fullmatch(rf"{form}(?: ?(?:Z|UTC|[-+][\d:]+))?", sortable(value)):
                return compare(sortable(value), sortable(bound))
            is_moment = re.search(_MAYBE_MOMENT, value) is not None
            return is_moment and _unreadable(how, value, noun, (compare, bound))
    return compare(value, bound)


def _unreadable(how: Matching, value: Any, noun: str, comparison: Hashable) -> bool:
    message = f"{shown(value, 60)} cannot be read as {noun}; have the agent give one, or use $regex"
    return bool(how.assumption(message, (repr(value), comparison), (False, True)))


def _every(how: Matching, operand: Any, value: Any) -> bool:
    items = list(value.values()) if isinstance(value, dict) else value
    return isinstance(items, list) and all(how.matches(operand, item) for item in items)


def _length(how: Matching, size: Any, value: Any) -> bool:
    return isinstance(value, str | list | dict) and how.matches(size, len(value))


OPERATORS: dict[str, Callable[[Matching, Any, Any], bool]] = {
    "$contains": _contains,
    "$regex": _regex,
    "$one_of": lambda how, options, value: any(how.matches(option, value) for option in options),
    "$all": lambda how, parts, value: all(how.matches(part, value) for part in parts),
    "$not": lambda how, inner, value: not how.reversed().matches(inner, value),
    "$len": _length,
    "$every": _every,
    "$exists": lambda _, wanted, value: (value is not ABSENT) == wanted,
    "$exact": lambda _, wanted, value: equal(wanted, value),
    **{name: _ordered(compare) for name, compare in _COMPARISONS.items()},
}


def matcher_problems(matcher: Any, path: tuple[Step, ...] = ()) -> PathProblems:
    """Yield each unknown operator and unusable operand, with its path inside the matcher."""
    if isinstance(matcher, list):
        for index, item in enumerate(matcher):
            yield from matcher_problems(item, (*path, index))
    if not isinstance(matcher, dict):
        return
    if problem := _never_matches(matcher):
        yield path, problem
    for key, inner in matcher.items():
        if str(key).startswith("$") and key not in OPERATORS:
            advice = did_you_mean(key, OPERATORS)
            yield (*path, key), Problem("unknown-operator", f'"{key}" is not an operator', advice)
        elif problem := _operand_problem(key, inner):
            yield (*path, key), problem
        elif key != "$exact":
            yield from matcher_problems(inner, (*path, key))


def _never_matches(matcher: dict[str, Any]) -> Problem | None:
    """Return a problem if an operator lacks its `$`, or if the bounds exclude every number."""
    key = str(next(iter(matcher), ""))
    if len(matcher) == 1 and key in (
        "contains",
        "one_of",
        "regex",
        *(name[1:] for name in _COMPARISONS),
    ):
        advice = (
            f'did you mean "${key}"? For a field of that name, write {{$exact: {{{key}: ...}}}}'
        )
        return Problem("unknown-operator", f'"{key}" would be read as a field', advice)
    lower_bounds = [matcher[name] for name in ("$gt", "$gte") if is_number(matcher.get(name))]
    upper_bounds = [matcher[name] for name in ("$lt", "$lte") if is_number(matcher.get(name))]
    if not (lower_bounds and upper_bounds):
        return None
    low, high = max(lower_bounds), min(upper_bounds)
    if low > high or (low == high and low in (matcher.get("$gt"), matcher.get("$lt"))):
        advice = "all operators must hold; for either of them, use $one_of"
        message = "no value lies within these bounds"
        return Problem(
            "never-matches", message, advice, severity="error" if low > high else "warning"
        )
    return None


def _operand_problem(name: str, operand: Any) -> Problem | None:
    text = isinstance(operand, str)
    if name == "$regex" and text and operand:
        return pattern_problem(operand)
    if name in _COMPARISONS and text and _NUMERAL.fullmatch(operand):
        advice = "remove the quotes around the number"
        return Problem("bad-operand", f'{name} would compare "{operand}" as text', advice)
    if name in _COMPARISONS and not (text or (is_number(operand) and math.isfinite(operand))):
        wanted = "a number, or text such as a date"
    elif name in ("$one_of", "$all") and not (isinstance(operand, list) and operand):
        wanted = "a list with at least one item"
    elif name == "$regex" or (name == "$contains" and operand in ("", None)):
        wanted = "some text"
    elif name == "$exists" and not isinstance(operand, bool):
        wanted = "true or false"
    elif name == "$len" and not (is_number(operand) or has_operators(operand)):
        wanted = "a number, or a comparison such as {$gt: 0}"
    else:
        return None
    return Problem("bad-operand", f"{name} cannot use this value", f"give it {wanted}")
