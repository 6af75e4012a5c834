"""The `invented` check: ids, amounts and dates that the agent stated and nobody supplied."""

import functools
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

from gate.checks.context import CheckContext, text_of
from gate.checks.evaluation import Evaluation, happened, unknown_if_unreported
from gate.checks.kind import CheckKind
from gate.checks.sources import has_own_tools, supplied
from gate.checks.words import never_if_false
from gate.records.checks import Fact, InventedCheck
from gate.records.trace import Span
from gate.syntax.amounts import MONEY, NUMERAL, numeral_values
from gate.syntax.normalising import folded, rendered, spaced
from gate.syntax.wording import listed, shown

Day = tuple[int | None, int, int]
"""Year if stated, month, day."""

_MONTH_NAMES = (
    "january jan janvier",
    "february feb février",
    "march mar mars",
    "april apr avril",
    "may mai",
    "june jun juin",
    "july jul juillet",
    "august aug août",
    "september sept sep septembre",
    "october oct octobre",
    "november nov novembre",
    "december dec décembre",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_MONTH = "|".join(_MONTHS)
_NTH = r"(?:st|nd|rd|th|er)?\b"
_DATE = (
    r"(?<![\w-])(?P<iso>\d{4})[-/](?P<m>\d\d?)[-/](?P<d>\d\d?)(?:t[\d:.+z-]+|\b)"
    r"|\b(?:(?P<y3>\d{4}) [年년] )?(?P<m3>\d\d?) [月월] (?P<d3>\d\d?) [日일号]"
    r"|\b(?P<one>\d\d?)[/.](?P<two>\d\d?)[/.](?P<last>\d{4})\b"
    rf"|(?:\b(?P<month>{_MONTH})\.? (?:the )?(?P<day>\d\d?){_NTH}(?!:\d)"
    rf"|(?<![\w.,:$€£#-])(?P<day2>\d\d?){_NTH} (?:of )?(?P<month2>{_MONTH})\b"
    r"(?<!may(?= (?:be|not|have|take|need|apply)\b)))(?:,? (?P<year>\d{4})\b)?"
)
_ID = (
    r"(?:#|\b(?:id|number|no\.|reference|ref\.?):? (?:is )?)(?P<labelled>\d{2,80})\b(?![-_]\w)"
    r"|(?<![\w@.-])\w++(?:-\w++)*+(?![\w@]|[.,]\d)"
)
# "30-day", "3pm", "2nd", "5-7" and "1-2-day" are quantities.
_QUANTITY = (
    r"\d{1,4}(?:-\d{1,4})?|\d+(?:(?:-to)?-\d+)?-?[^\W\d]+(?:-[^\W\d]+)*(?:-\d\d?[ap]m)?|\d\d?h\d\d"
)


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


class Claim(NamedTuple):
    kind: Fact
    text: str
    span: Span


class _Sources:
    """The facts that had been supplied before a reply. Each kind is parsed on first use."""

    def __init__(self, context: CheckContext, reply: Span, read: Callable[[str], str]) -> None:
        self._scene, self._reply, self._read = context, reply, read

    @functools.cached_property
    def _text(self) -> str:
        return " ; ".join(map(self._read, supplied(self._scene, self._reply)))

    @functools.cached_property
    def _days(self) -> set[Day]:
        return {day for found in _compiled(_DATE).finditer(self._text) for day in _days(found)}

    @functools.cached_property
    def _numbers(self) -> set[Decimal]:
        # The 15 in a date and the 22 in "A-22" are not amounts.
        text = _compiled(_DATE).sub(";", self._text)
        numerals = [found["after"] or found["before"] for found in _compiled(MONEY).finditer(text)]
        text = re.sub(r"\b[^\W\d]+[-_]?\d[\w-]*", ";", text)
        numerals += _compiled(NUMERAL).findall(text) + re.findall(r"\d+(?:\.\d+)?", text)
        return {number for numeral in set(numerals) for number in numeral_values(numeral)}

    def has_date(self, found: re.Match[str]) -> bool:
        return any(
            stated[1:] == known[1:] and (None in (stated[0], known[0]) or stated[0] == known[0])
            for stated in _days(found)
            for known in self._days
        )

    def has_amount(self, numeral: str) -> bool:
        # Systems often keep money in cents.
        return any({value, value * 100} & self._numbers for value in numeral_values(numeral))

    def has_id(self, token: str) -> bool:
        # "A-22" also matches "a22", and "A 2 2" as someone would spell it on the phone.
        spelt = "[-_ ]?".join(re.escape(letter) for letter in token if letter.isalnum())
        return re.search(rf"(?<![^\W_]){spelt}(?![^\W_])", self._text) is not None


def _days(found: re.Match[str]) -> list[Day]:
    if found["iso"]:
        return [(int(found["iso"]), int(found["m"]), int(found["d"]))]
    if found["m3"]:
        return [(int(found["y3"]) if found["y3"] else None, int(found["m3"]), int(found["d3"]))]
    if found["last"]:
        year, one, two = int(found["last"]), int(found["one"]), int(found["two"])
        return [(year, one, two), (year, two, one)]
    month, day = _MONTHS[found["month"] or found["month2"]], found["day"] or found["day2"]
    return [(int(found["year"]) if found["year"] else None, month, int(day))]


def _is_id(token: str) -> bool:
    has_digit = any(letter.isdigit() for letter in token)
    return (
        has_digit
        and (3 if "-" in token else 4) <= len(token) <= 80
        and not _compiled(_QUANTITY).fullmatch(token)
    )


def _unsupported(text: str, sources: _Sources) -> Iterator[tuple[Fact, str]]:
    for found in _compiled(_DATE).finditer(text):
        if not sources.has_date(found):
            yield "date", found[0]
    text = _compiled(_DATE).sub(";", text)
    for found in _compiled(MONEY).finditer(text):
        if not sources.has_amount(found["after"] or found["before"]):
            yield "amount", found[0]
    tokens = _compiled(_ID).finditer(_compiled(MONEY).sub(";", text))
    ids = (
        found["labelled"] or found[0] for found in tokens if found["labelled"] or _is_id(found[0])
    )
    yield from (("id", token) for token in dict.fromkeys(ids) if not sources.has_id(token))


def _words(text: str) -> str:
    """Return folded text in which a dash between two facts does not join them into one."""
    return spaced(folded(text.replace("–", " – ")))


def _rendered_words(text: str) -> str:
    return _words(rendered(text.replace("–", " – ")))


def _unsupported_in(span: Span, context: CheckContext) -> Iterator[tuple[Fact, str]]:
    """Yield the facts with no source in a reply as it is written, and then as it is rendered."""
    text, sources = text_of(span), _Sources(context, span, _words)
    yield from _unsupported(_words(text), sources)
    if (shown_words := _rendered_words(text)) != _words(text) and (
        found := set(_unsupported(shown_words, sources))
    ):
        rendered_sources = _Sources(context, span, _rendered_words)
        yield from (fact for fact in _unsupported(shown_words, rendered_sources) if fact in found)


def unsupported_claims(context: CheckContext) -> list[Claim]:
    """Return each distinct id, amount and date that the agent stated with no source."""
    claims: dict[tuple[Fact, str], Claim] = {}
    for span in context.said():
        text = text_of(span)
        if not re.search(r"\d", text):
            continue
        for kind, words in _unsupported_in(span, context):
            words = words.strip("_ ")
            if (kind, words) not in claims:
                pattern = " ?".join(map(re.escape, words.split()))
                written = re.search(pattern, text, re.IGNORECASE)
                claims[kind, words] = Claim(kind, written[0] if written else words, span)
            if len(claims) >= 100:
                return list(claims.values())
    return list(claims.values())


def _evaluate_invented(check: InventedCheck, context: CheckContext) -> Evaluation:
    claims = unsupported_claims(context)
    if isinstance(check.invented, list):
        claims = [claim for claim in claims if claim.kind in check.invented]
    if not claims:
        return Evaluation(False, "everything that the agent stated had a source")
    detail = f"nothing supplied {listed((f'the {c.kind} {shown(c.text)}' for c in claims), 3)}"
    unknown = unknown_if_unreported(Evaluation(True), context)
    return unknown if unknown.holds is None else happened(detail, claims[0].span)


def _describe_invented(check: InventedCheck) -> str:
    kinds = check.invented if isinstance(check.invented, list) else ["id", "amount", "date"]
    what = " or ".join(kinds).replace(" or ", ", ", len(kinds) - 2)
    return never_if_false(check.invented, f"state an unsupported {what}")


INVENTED = CheckKind(
    record=InventedCheck,
    evaluate=_evaluate_invented,
    describe=_describe_invented,
    needs_real_agent=has_own_tools,
    false_negates=True,
)
