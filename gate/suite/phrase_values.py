"""Phrases that take values, such as "refund {amount}", and checks that use a case's `vars`."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gate.errors import InputError, Problem
from gate.syntax.amounts import NUMERAL, amount_values
from gate.syntax.lazy_patterns import lazy_pattern
from gate.syntax.lists import is_choice
from gate.syntax.normalising import plain
from gate.syntax.scalars import scalar
from gate.syntax.scope import Scope
from gate.syntax.template_errors import TemplateFault
from gate.syntax.template_values import as_text
from gate.syntax.templates import compile_value

_SLOT = lazy_pattern(r"(?<!\{)\{([^\W\d]\w*)\}")
_EXPRESSION = lazy_pattern(r"\{\{(.*?)\}\}", re.DOTALL)
_QUOTED = r'"[^"]+"|\{\{[^{}]+\}\}'
_WORD = _QUOTED + r"|(?:\S{1,3} )?\S*\d(?:[\d.,' ]{0,30}\d)?(?: ?\S{0,6}[^\s,;])?|[^\s\"]*[^\s,;\"]"
_WORDS = _QUOTED + r'|(?:[^,;"]|(?<=\d),(?=\d)){1,500}?'
_TEXT_KEYS = frozenset({"$contains", "$regex", "rubric", "says", "reply", "cited", "language"})
_COMPARISONS = frozenset({"$gt", "$gte", "$lt", "$lte"})
_BOUNDS = {
    "$lte": r"\b(at most|up to|no more than|not more than) #|# or less",
    "$gte": r"\b(at least|no less than|not less than) #|# or more",
    "$gt": r"\b(more than|over|above) #",
    "$lt": r"\b(less than|under|below) #",
}
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|(?i:usd|eur|gbp|chf|dollars?|euros?|pounds?))"
_MONEY = lazy_pattern(rf"(?<!\S)(?:{_CURRENCY} ?(?:{NUMERAL})|(?:{NUMERAL}) ?{_CURRENCY})(?!\S)")
_CODE = lazy_pattern(r"0\d+|\+.*|\d+[eE]\d+|[^\W\d]+[-_#]?\d+")
_NUMBER_SLOT = lazy_pattern(r"(^|_)(amount|sum|price|total|cost|fee|count|quantity|percent)$")
_DATE_OR_TIME = lazy_pattern(r"\d{4}-\d\d.*|\d\d:\d\d.*|\{\{.*")


@dataclass(frozen=True, slots=True)
class PhrasePattern:
    """A phrase with places for values."""

    name: str
    slots: tuple[str, ...]
    fixed: int
    """How many characters are not values. Of two phrases that fit, the one with more is meant."""
    _regex: re.Pattern[str]
    _free: frozenset[str]

    def match(self, words: str) -> dict[str, str] | None:
        """Return each value as it was written, or None if `words` are not this phrase."""
        if len(words) > 1000 or not (found := self._regex.fullmatch(plain_words(words))):
            return None
        values = dict(zip(self.slots, found.groups(), strict=True))
        is_sound = all(
            slot in self._free or " " not in text or text[0] in '"{' or _amounts(text)
            for slot, text in values.items()
        )
        return values if is_sound else None


def plain_words(words: str) -> str:
    """Return a phrase without odd spacing, typography or a closing full stop."""
    return " ".join(plain(words).split()).rstrip(". ")


def phrase_pattern(name: str, definition: Any) -> PhrasePattern | None:
    """Return the pattern of a phrase whose definition uses a value in its name, or else None."""
    parts = _SLOT.split(plain_words(name))
    slots, texts = tuple(parts[1::2]), parts[::2]
    uses = {slot: list(_uses(definition, slot, "")) for slot in slots}
    if not any(uses.values()):
        return None
    for slot in slots:
        if not uses[slot] or slots.count(slot) > 1 or slot == "vars":
            message = f"{{{slot}}} is not used in the check, or is named twice"
            advice = f'give each value its own name, and use it as "{{{{ {slot} }}}}"'
            raise InputError(Problem("bad-phrase", message, advice))
    # A value that is only searched for may be several words. Any other is one, or an amount.
    free = frozenset(slot for slot in slots if _TEXT_KEYS.issuperset(uses[slot]))
    groups = [f"({_WORDS if slot in free else _WORD})" for slot in slots]
    source = "".join(
        re.escape(text) + group for text, group in zip(texts, [*groups, ""], strict=True)
    )
    return PhrasePattern(name, slots, len("".join(texts)), re.compile(source, re.IGNORECASE), free)


def generalised(words: str) -> tuple[str, str] | None:
    """Return a phrase with `{amount}` for its one sum of money, and the YAML that matches that."""
    words = plain_words(words)
    sums = list(_MONEY.finditer(words))
    if len(sums) != 1 or "{" in words or len(_amounts(sums[0][0])) != 1:
        return None
    before, after = words[: sums[0].start()], words[sums[0].end() :]
    value = '"{{ amount }}"'
    bound = next(
        (name for name, said in _BOUNDS.items() if re.search(said, f"{before}#{after}", re.I)), None
    )
    return f"{before}{{amount}}{after}", f"{{{bound}: {value}}}" if bound else value


def with_values(definition: Any, written: Mapping[str, str]) -> Any:
    """Return a phrase's definition with its values filled in. Raises `InputError`."""
    quoted = {slot for slot, text in written.items() if text[0] == '"'}
    texts = {slot: text[1:-1] if slot in quoted else text for slot, text in written.items()}

    def value(source: str, key: str) -> Any:
        if (slot := source.strip()) in texts and key in _TEXT_KEYS:
            if key == "$contains" and slot not in quoted and is_choice(texts[slot]):
                message = f'"{texts[slot]}" could be one text, or a choice of several'
                advice = "write the phrase once for each, or put one text in double quotes"
                raise InputError(Problem("ambiguous-list", message, advice))
            return texts[slot]
        if slot in texts and key == "":  # Another phrase, which reads the value for itself.
            return written[slot]
        typed = {
            name: text if name in quoted else _slot_value(name, text)
            for name, text in texts.items()
            if _mention(name).search(source)
        }
        return typed[slot] if slot in typed else _evaluated(source, typed)

    return _filled(definition, "", _mention(*written), value)


def uses_vars(data: Any) -> bool:
    """Return whether a check's data has an expression that reads `vars`."""
    text = json.dumps(data)
    return "{{" in text and any(map(_mention("vars").search, _EXPRESSION.findall(text)))


def with_vars(data: Any, variables: Mapping[str, Any]) -> Any:
    """Return a check's data with each expression that reads `vars` filled in."""

    def value(source: str, key: str) -> Any:
        found = _evaluated(source, {"vars": variables})
        if found in ("", None):
            advice = "fill in its cell, or give the variable a default in the world"
            raise InputError(Problem("bad-template", f"{source.strip()} is empty", advice))
        if key in _TEXT_KEYS:
            return found if key == "$contains" else as_text(found)
        is_amount = isinstance(found, str) and not found.isdigit() and scalar(found) == found
        return (
            _typed(found)
            if is_amount or (isinstance(found, str) and key in _COMPARISONS)
            else found
        )

    return _filled(data, "", _mention("vars"), value)


def _mention(*names: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.'\"])(?:{'|'.join(names)})\b")


def _uses(data: Any, slot: str, key: str) -> Iterator[str]:
    """Yield the key under which each expression that uses `slot` stands."""
    if isinstance(data, dict):
        for name, item in data.items():
            yield from _uses(name, slot, "key")
            yield from _uses(item, slot, _key_below(name))
    elif isinstance(data, list):
        for item in data:
            yield from _uses(item, slot, key)
    elif isinstance(data, str):
        yield from (key for one in _EXPRESSION.findall(data) if _mention(slot).search(one))


def _key_below(name: str) -> str:
    """Return the key that a value stands under, which is "" where a string is a phrase."""
    return "" if name in ("any_of", "all_of", "not") else name


def _filled(data: Any, key: str, ours: re.Pattern[str], value: Callable[[str, str], Any]) -> Any:
    """Replace the expressions that match `ours`. Others are left for a case's `vary`."""
    if isinstance(data, dict):
        return {
            as_text(_filled(name, "key", ours, value)): _filled(item, _key_below(name), ours, value)
            for name, item in data.items()
        }
    if isinstance(data, list):
        return [_filled(item, key, ours, value) for item in data]
    if not (isinstance(data, str) and "{{" in data):
        return data
    if (whole := _EXPRESSION.match(data)) and whole.end() == len(data) and ours.search(whole[1]):
        found = value(whole[1], key)
        if key in _COMPARISONS and isinstance(found, str) and not _DATE_OR_TIME.fullmatch(found):
            advice = "write a number such as 42.50, or a date such as 2025-04-15"
            raise InputError(Problem("bad-value", f'"{found}" cannot be compared', advice))
        return found

    def part(found: re.Match[str]) -> str:
        if not ours.search(found[1]):
            return found[0]
        text = as_text(value(found[1], key and "says"))
        return re.escape(text) if key == "$regex" else text

    return _EXPRESSION.sub(part, data)


def _amounts(text: str) -> list[float]:
    """Return the numbers that a value may mean. There is none for a code such as 007 or RM-12."""
    values = [] if _CODE.fullmatch(text) else amount_values(text)
    return [] if values == "unreadable" else values


def _slot_value(name: str, text: str) -> Any:
    """Return a phrase's value. One with a name such as `amount` must be a number."""
    value = _typed(text)
    if _NUMBER_SLOT.search(name) and isinstance(value, str) and "{{" not in text:
        advice = "write a number, or define a phrase for these words"
        raise InputError(Problem("bad-value", f'"{text}" is not a number for {{{name}}}', advice))
    return value


def _typed(text: str) -> Any:
    """Return a value as a number or a boolean if it is one. Raise `InputError` if it is unclear."""
    values, read = _amounts(text), scalar(text)
    if isinstance(read, int):
        return read
    if len(values) > 1:
        message = f'"{text}" could be {values[0]:g} or {values[1]:g}'
        advice = "write the one that is meant, or put it in double quotes if it is text"
        raise InputError(Problem("ambiguous-number", message, advice))
    if values and math.isfinite(number := values[0]):
        return int(number) if number.is_integer() else number
    if re.fullmatch(r"(?=.*[$€£¥₹])(?=.*\d)\S+( \S)?", text):
        advice = "write it like $1,200.50, or put it in double quotes if it is text"
        raise InputError(Problem("bad-value", f'"{text}" is not an amount', advice))
    return text


def _evaluated(source: str, values: Mapping[str, Any]) -> Any:
    try:
        return compile_value("{{" + source + "}}", Scope.of(*values))(values)
    except TemplateFault as fault:
        raise InputError(Problem("bad-template", str(fault), fault.advice)) from None
