"""Matchers: JSON data that describes which values are accepted.

A literal matches by equality, a mapping partially, a list item by item, and keys that start
with `$` are operators, which must all hold.
"""

import math
import operator
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from gate.errors import Problem, did_you_mean
from gate.syntax.located import PathProblems
from gate.syntax.numerals import without_thousands
from gate.syntax.patterns import pattern_problem, search
from gate.syntax.trees import ABSENT, Step

# Curly quotes and typeset hyphens become plain ones, and zero-width characters are dropped.
_PLAIN = str.maketrans("‘’ʼ“”‐", "'''\"\"-", "\u00ad\u200b\u2060\ufeff")
_SPACE = re.compile(r"\s+")
_NUMERAL = re.compile(r"\s*[-+]?(\d++\.?\d*|\.\d+)\s*")
_CURRENCY = re.compile(r"[$€£¥₹]|\b(?:USD|EUR|GBP|CAD|AUD|CHF|JPY|INR)\b")
_COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


@dataclass(frozen=True, slots=True)
class Miss:
    """One place where a value does not match, with what was wanted and what was found."""

    path: tuple[Step, ...]
    wanted: Any
    found: Any


def composed(text: str) -> str:
    """Return `text` in Unicode's composed normal form, NFC."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """Return `text` with letter case, typography and whitespace normalised, for loose matching."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
        text = text.translate(_PLAIN)
    return _SPACE.sub(" ", text.lower())


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def has_operators(matcher: Any) -> bool:
    return isinstance(matcher, dict) and any(key in OPERATORS for key in matcher)


def matches(matcher: Any, value: Any) -> bool:
    """Return whether `value` matches. `ABSENT` matches nothing but `$exists: false`."""
    return next(misses(matcher, value), None) is None


def misses(matcher: Any, value: Any, path: tuple[Step, ...] = ()) -> Iterator[Miss]:
    """Yield each place where `value` does not match."""
    if isinstance(matcher, dict) and matcher:
        for key, inner in matcher.items():
            if key in OPERATORS:
                if not _applies(key, inner, value):
                    yield Miss(path, {key: inner}, value)
            elif isinstance(value, dict) or value is ABSENT:
                yield from misses(inner, _field(value, key), (*path, key))
            else:
                yield Miss(path, matcher, value)
                return
    elif isinstance(matcher, list) and isinstance(value, list) and len(matcher) == len(value):
        for index, (inner, item) in enumerate(zip(matcher, value, strict=True)):
            yield from misses(inner, item, (*path, index))
    elif not (isinstance(value, dict) if matcher == {} else equal(matcher, value)):
        yield Miss(path, matcher, value)


def equal(one: Any, other: Any) -> bool:
    """Compare JSON values: 12 equals 12.0, `true` is not 1, and text is normalised first."""
    if isinstance(one, str) and isinstance(other, str):
        return composed(one) == composed(other)
    if isinstance(one, dict) and isinstance(other, dict):
        return len(one) == len(other) and all(equal(v, _field(other, k)) for k, v in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(equal, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def _field(mapping: Any, key: Any) -> Any:
    if mapping is ABSENT:
        return ABSENT
    name = str(key)
    if name in mapping or name.isascii():
        return mapping.get(name, ABSENT)
    return next((value for other, value in mapping.items() if equal(name, other)), ABSENT)


def _applies(name: str, operand: Any, value: Any) -> bool:
    if value is ABSENT and name not in ("$exists", "$one_of", "$all"):
        return False
    return OPERATORS[name](operand, value)


def _contains(operand: Any, value: Any) -> bool:
    if isinstance(value, str):
        literal = isinstance(operand, str) or is_number(operand)
        return literal and folded(str(operand)) in folded(value)
    return isinstance(value, list | dict) and any(matches(operand, item) for item in value)


def _regex(operand: str, value: Any) -> bool:
    text = str(value) if is_number(value) else value
    return isinstance(text, str) and search(composed(operand), composed(text)) is not None


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def holds(operand: Any, value: Any) -> bool:
        if isinstance(operand, str):
            return isinstance(value, str) and compare(value, operand)
        # Read "$1,500" as a number, so that an amount cannot escape a must-not by its format.
        if isinstance(value, str):
            bare = _CURRENCY.sub("", without_thousands(value))
            value = float(bare) if _NUMERAL.fullmatch(bare) else None
        return is_number(value) and compare(value, operand)

    return holds


def _every(operand: Any, value: Any) -> bool:
    items = list(value.values()) if isinstance(value, dict) else value
    return isinstance(items, list) and all(matches(operand, item) for item in items)


OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$contains": _contains,
    "$regex": _regex,
    "$one_of": lambda options, value: any(matches(option, value) for option in options),
    "$all": lambda parts, value: all(matches(part, value) for part in parts),
    "$not": lambda inner, value: not matches(inner, value),
    "$len": lambda size, value: isinstance(value, str | list | dict) and matches(size, len(value)),
    "$every": _every,
    "$exists": lambda wanted, value: (value is not ABSENT) == wanted,
    "$exact": equal,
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
    if lower_bounds and upper_bounds and max(lower_bounds) > min(upper_bounds):
        advice = "all operators must hold; for either of them, use $one_of"
        return Problem("never-matches", "no value lies within these bounds", advice)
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
