"""Checks and matchers in plain words, short enough for a cell of a table."""

from collections.abc import Callable, Iterable
from typing import Any

from gate.records import checks as c
from gate.records.trace import Span
from gate.syntax.matchers import OPERATORS, Miss
from gate.syntax.trees import Step
from gate.syntax.wording import call_text, listed, path_words, shortened, shown

_ORDERS = {"$gt": ">", "$gte": "≥", "$lt": "<", "$lte": "≤"}
_BOUNDS = {">": "more than", "≥": "at least", "<": "fewer than", "≤": "at most"}


def call_words(span: Span) -> str:
    return call_text(span.name, span.input)


def wanted(matcher: Any) -> str:
    """What a matcher asks, as a predicate: `is 3`, `> 100`, `contains "sale"`."""
    if not (isinstance(matcher, dict) and matcher):
        return f"is {shown(matcher)}"
    return " and ".join(
        _operator(key, inner) if key in OPERATORS else _field(str(key), inner)
        for key, inner in matcher.items()
    )


def _bare(matcher: Any) -> str:
    return wanted(matcher).removeprefix("is ")


def _field(name: str, matcher: Any) -> str:
    if isinstance(matcher, dict) and matcher and not any(key in OPERATORS for key in matcher):
        return " and ".join(_field(f"{name}.{key}", inner) for key, inner in matcher.items())
    return f"{name} {wanted(matcher)}"


def _operator(name: str, operand: Any) -> str:
    if name in _ORDERS:
        return f"{_ORDERS[name]} {shown(operand)}"
    if name == "$contains" and isinstance(operand, dict):
        return f"contains an item where {wanted(operand)}"
    words: dict[str, Callable[[], str]] = {
        "$contains": lambda: f"contains {_bare(operand)}",
        "$len": lambda: f"has length {_bare(operand)}",
        "$every": lambda: f"has only items where each {wanted(operand)}",
        "$regex": lambda: f"matches /{shortened(operand)}/",
        "$one_of": lambda: _joined_matchers(operand, " or "),
        "$all": lambda: _joined_matchers(operand, " and "),
        "$not": lambda: _denied(wanted(operand)),
        "$exists": lambda: "is present" if operand else "is absent",
        "$exact": lambda: f"is exactly {shown(operand)}",
    }
    return words[name]()


def _joined_matchers(matchers: list[Any], between: str) -> str:
    """`is 1 or 2`: a verb that they all share is said once."""
    predicates = [wanted(matcher) for matcher in matchers]
    verb = predicates[0].partition(" ")[0] + " "
    if verb in ("is ", "contains ") and all(each.startswith(verb) for each in predicates):
        return verb + listed((each.removeprefix(verb) for each in predicates), between=between)
    return listed(predicates, between=between)


def _denied(predicate: str) -> str:
    verb, _, rest = predicate.partition(" ")
    denial = {"is": "is not", "contains": "does not contain", "matches": "does not match"}.get(verb)
    compound = " or " in rest or " and " in rest
    return f"{denial} {rest}" if denial and not compound else f"not ({predicate})"


def miss_words(miss: Miss, prefix: Iterable[Step] = ()) -> str:
    """`amount is 150, expected 100`."""
    where = path_words([*prefix, *miss.path]) or "it"
    verb, _, rest = (expected := _bare(miss.wanted)).partition(" ")
    lead = {"has": "", "contains": "it to contain ", "matches": "it to match ", "does": "it to "}
    if verb in lead:
        expected = lead[verb] + rest
    return f"{where} is {shown(miss.found, 80)}, expected {expected}"


def pattern_words(item: str | c.CallPattern | c.CallCheck) -> str:
    pattern = c.as_pattern(item)
    return pattern.call + (f" where {wanted(pattern.args)}" if pattern.args else "")


def _call(check: c.CallCheck) -> str:
    words = f"call {pattern_words(check)}"
    if check.after is not None:
        words += f" after {pattern_words(check.after)}"
    if check.before is not None:
        words += f" before {pattern_words(check.before)}"
    if check.times is not None:
        times = " ".join(_BOUNDS.get(word, word) for word in _bare(check.times).split())
        words += f" {times} times".replace(" 1 times", " once")
    return words


def _calls(check: c.CallsCheck) -> str:
    if isinstance(check.others, list):
        other = f"call but {listed(check.others)}" if check.others else "call"
    else:
        other = {"any": "", "reads": "write", "none": "call"}[check.others]
    if not check.calls:
        return f"no {other}"
    between = ", then " if check.ordered else ", "
    names = listed((c.as_pattern(item).call for item in check.calls), between=between)
    return f"call {names}" + (other and f", and no other {other}")


def _either(value: Any, verb: str) -> str:
    return f"never {verb}" if value is False else verb


def _asked(check: c.AskedCheck) -> str:
    if isinstance(check.asked, bool):
        return _either(check.asked, "ask for clarification")
    return f"ask a question that {wanted(check.asked)}"


def _recovered(check: c.RecoveredCheck) -> str:
    tool = check.recovered if isinstance(check.recovered, str) else "a tool"
    return _either(check.recovered, f"recover from an error of {tool}")


def _invented(check: c.InventedCheck) -> str:
    kinds = check.invented if isinstance(check.invented, list) else ["id", "amount", "date"]
    what = " or ".join(kinds).replace(" or ", ", ", len(kinds) - 2)
    return _either(check.invented, f"state an unsupported {what}")


def _joined(parts: list[c.Check], between: str) -> str:
    return between.join(f"({describe(p)})" if c.parts(p) else describe(p) for p in parts)


_WORDS: dict[str, Callable[[Any], str]] = {
    "decision": lambda check: f"decision {wanted(check.decision)}",
    "call": _call,
    "calls": _calls,
    "state": lambda check: f"state {wanted(check.state)}",
    "reply": lambda check: f"reply {wanted(check.reply)}",
    "any_of": lambda check: _joined(check.any_of, " or "),
    "all_of": lambda check: _joined(check.all_of, " and "),
    "not": lambda check: f"not ({describe(check.negated)})",
    "asked": _asked,
    "escalated": lambda check: _either(check.escalated, "escalate"),
    "recovered": _recovered,
    "route": lambda check: "route " + " → ".join(_bare(stop).strip('"') for stop in check.route),
    "cited": lambda check: f"cite {shown(check.cited)}",
    "invented": _invented,
    "named_tool": lambda check: _either(check.named_tool, "say a tool's name"),
    "language": lambda check: f"reply in language {check.language}",
    "looped": lambda check: _either(check.looped, "loop"),
    "usage": lambda check: wanted(check.usage),
    "ending": lambda check: f"ending {wanted(check.ending)}",
    "python": lambda check: check.python + (f" with {shown(check.args)}" if check.args else ""),
    "answer": lambda check: f"answer is {shown(check.answer)}",
    "rubric": lambda check: (
        check.rubric if isinstance(check.rubric, str) else "; ".join(check.rubric)
    ),
    "code": lambda check: "code passes its tests",
}


def describe(check: c.Check) -> str:
    """The check in its author's words, or else ours. It reads the same in either role."""
    if check.says:
        return check.says
    turn = {None: "", "any": " in any turn", "last": " in the last turn"}
    when = f" in turn {check.turn}" if isinstance(check.turn, int) else turn[check.turn]
    return shortened(_WORDS[check.kind](check), 240) + when
