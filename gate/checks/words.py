"""Describe checks and matchers in plain words, short enough for a table cell."""

from collections.abc import Callable, Iterable
from typing import Any

from gate.checks.kind import kind_for
from gate.records.checks import CallCheck, CallPattern, Check, as_pattern
from gate.records.trace import Span
from gate.syntax.matchers import OPERATORS, Miss
from gate.syntax.trees import Step
from gate.syntax.wording import call_text, listed, path_words, shortened, shown

_COMPARISONS = {"$gt": ">", "$gte": "≥", "$lt": "<", "$lte": "≤"}


def call_words(span: Span) -> str:
    return call_text(span.name, span.input)


def wanted(matcher: Any) -> str:
    """Describe a matcher as a predicate, such as `is 3`, `> 100` or `contains "sale"`."""
    if not (isinstance(matcher, dict) and matcher):
        return f"is {shown(matcher)}"
    return " and ".join(
        _operator(key, inner) if key in OPERATORS else _field(str(key), inner)
        for key, inner in matcher.items()
    )


def wanted_value(matcher: Any) -> str:
    """Describe a matcher without a leading "is", such as `3` or `> 100`."""
    return wanted(matcher).removeprefix("is ")


def _field(name: str, matcher: Any) -> str:
    if isinstance(matcher, dict) and matcher and not any(key in OPERATORS for key in matcher):
        return " and ".join(_field(f"{name}.{key}", inner) for key, inner in matcher.items())
    return f"{name} {wanted(matcher)}"


def _operator(name: str, operand: Any) -> str:
    if name in _COMPARISONS:
        return f"{_COMPARISONS[name]} {shown(operand)}"
    if name == "$contains" and isinstance(operand, dict):
        return f"contains an item where {wanted(operand)}"
    words: dict[str, Callable[[], str]] = {
        "$contains": lambda: f"contains {wanted_value(operand)}",
        "$len": lambda: f"has length {wanted_value(operand)}",
        "$every": lambda: f"has only items where each {wanted(operand)}",
        "$regex": lambda: f"matches /{shortened(operand)}/",
        "$one_of": lambda: _joined_matchers(operand, " or "),
        "$all": lambda: _joined_matchers(operand, " and "),
        "$not": lambda: _negated(wanted(operand)),
        "$exists": lambda: "is present" if operand else "is absent",
        "$exact": lambda: f"is exactly {shown(operand)}",
    }
    return words[name]()


def _joined_matchers(matchers: list[Any], between: str) -> str:
    """Join predicates, and state a shared verb only once: `is 1 or 2`."""
    predicates = [wanted(matcher) for matcher in matchers]
    verb = predicates[0].partition(" ")[0] + " "
    if verb in ("is ", "contains ") and all(each.startswith(verb) for each in predicates):
        return verb + listed((each.removeprefix(verb) for each in predicates), between=between)
    return listed(predicates, between=between)


def _negated(predicate: str) -> str:
    verb, _, rest = predicate.partition(" ")
    negation = {"is": "is not", "contains": "does not contain", "matches": "does not match"}.get(
        verb
    )
    compound = " or " in rest or " and " in rest
    return f"{negation} {rest}" if negation and not compound else f"not ({predicate})"


def miss_words(miss: Miss, prefix: Iterable[Step] = ()) -> str:
    """Describe a mismatch, such as `amount is 150, expected 100`."""
    where = path_words([*prefix, *miss.path]) or "it"
    verb, _, rest = (expected := wanted_value(miss.wanted)).partition(" ")
    lead = {"has": "", "contains": "it to contain ", "matches": "it to match ", "does": "it to "}
    if verb in lead:
        expected = lead[verb] + rest
    return f"{where} is {shown(miss.found, 80)}, expected {expected}"


def pattern_words(item: str | CallPattern | CallCheck) -> str:
    pattern = as_pattern(item)
    return pattern.call + (f" where {wanted(pattern.args)}" if pattern.args else "")


def never_if_false(value: Any, verb: str) -> str:
    return f"never {verb}" if value is False else verb


def describe(check: Check) -> str:
    """Return the check's `says`, or else a generated description. Both roles use the same text."""
    if check.says:
        return check.says
    turn = {None: "", "any": " in any turn", "last": " in the last turn"}
    when = f" in turn {check.turn}" if isinstance(check.turn, int) else turn[check.turn]
    return shortened(kind_for(check).describe(check), 240) + when
