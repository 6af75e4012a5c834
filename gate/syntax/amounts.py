"""Reading an amount that an agent wrote as text, such as `150,00 €`."""

import re
from decimal import Decimal
from typing import Literal

from gate.syntax.normalising import folded, rendered, versions

NUMERAL = r"\d{1,3}(?:[ ,.']\d{3}(?!\d)){1,6}(?:[.,]\d{1,2}(?!\d))?|\d{1,30}(?:[.,]\d{1,30})?"
"""A pattern for digits with any country's separators."""
_CODE = r"usd|eur|gbp|cad|aud|chf|jpy|inr"
MONEY = (
    rf"(?:[$€£¥₹]|\b(?:{_CODE})) ?(?P<after>{NUMERAL})"
    rf"|(?<![\w.,])(?P<before>{NUMERAL}) ?(?:[$€£¥₹](?!\d)|(?:{_CODE}|dollars?|euros?)\b|[円元원])"
)
"""A pattern for a sum with its currency, in folded text."""

_DIGITS = (
    r"\d{1,2}(?:,\d\d)+,\d{3}(?:\.\d+)?|\d{1,3}(?:[ ,.']\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)?|\.\d+"
)
_AMOUNT = rf"([-+]?)([^\d+-]*?)([-+]?)({_DIGITS})(?:[.,]-+|\.)?(\D*)"
_SIMPLE = r"[-+]?(?:\d++(?:\.(?!\d{3}$)\d*+)?|\.\d++)(?:[eE][-+]?\d{1,3})?"
_CURRENCY_NAME = (
    r"(?:us )?(?:dollars?|d[oó]lar(?:es)?|bucks)|euros?|pounds?|yen|yuan|rupees?|francs?|pesos?"
    r"|reais|kron(?:a|e|er|or)|rs\.?|usd|eur|gbp|cad|aud|chf|jpy|inr|[円元원]"
)
_HUNDREDTHS = r"%|percent|per cent|cents?|¢|pence"
_NO_AMOUNT = (
    r"[^\W\d]+(?:[-_#]|\d+[^\W\d])\d[\w-]*|\d{4}-\d\d-\d\d(?:[t ][\d:.+z-]+)?|\S+@\S+|\w+://\S+"
)
_QUANTITY_WORD = (
    r"\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|dozen"
    r"|(?:twen|thir|for|four|fif|six|seven|eigh|nine)(?:ty|teen)|[mb]illions?|thousands?"
    r"|hundreds?|\w*(?:hundert|tausend|cientos)\w*|cien(?:to)?|cem|cento?|mil(?:le)?"
    r"|half|all|full|whole|entire|total|everything|max(?:imum)?|unlimited|inf(?:inity)?)\b"
    r"|[十百千万萬億]"
)


def numeral_values(numeral: str) -> set[Decimal]:
    """Return a numeral's possible values. 1,250.50 equals 1.250,50, and 1.250 has two values."""
    if re.fullmatch(r"\d+(?:\.\d\d?)?", numeral):
        return {Decimal(numeral)}
    from price_parser.parser import parse_number

    digits = numeral.replace("'", "")
    separators: list[str | None] = [None]
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits):
        separators = [".", ","]
    elif not re.fullmatch(r"(?!0)\d{1,3}([ ,.])(?:\d{2,3}\1)*\d{3}", digits):
        # Left to guess, the library takes any three last digits for thousands, even in 0.125.
        separators = re.findall("[.,]", digits)[-1:] or [None]
    values = (parse_number(digits, separator) for separator in separators)
    return {value for value in values if value is not None}


def amount_values(text: str) -> list[float] | Literal["unreadable"]:
    """Return each number that `text` may mean.

    There is none if it is plainly something else, such as "pending", an id or a date. It is
    unreadable if it may be an amount in a form that is not understood, such as "1.5k" or "all".
    """
    if re.fullmatch(_SIMPLE, text.strip()):
        return [float(text)]
    text = " ".join(rendered(text).replace("\u066b", ".").replace("\u066c", ",").split())
    if len(text) <= 100 and (found := re.fullmatch(_AMOUNT, text)):
        sign, before, inner_sign, numeral, after = (part.strip() for part in found.groups())
        values = [float(value) for value in sorted(numeral_values(numeral))]
        values = [-value for value in values] if "-" in sign + inner_sign else values
        if values and _is_currency(before) and _is_currency(after):
            return values
        if values and not before and re.fullmatch(_HUNDREDTHS, after, re.IGNORECASE):
            return [*values, *(value / 100 for value in values)]
    if len(text) <= 200 and re.fullmatch(_NO_AMOUNT, text, re.IGNORECASE):
        return []
    # In a whole sentence, "one" and "all" are just words.
    in_words = text.count(" ") < 8 and re.search(_QUANTITY_WORD, text, re.IGNORECASE)
    return "unreadable" if in_words or re.search(r"\d", text) else []


def states_sum(text: str, words: str) -> bool:
    """Return whether `words` are a sum of money that `text` states in any notation."""

    def values(found: re.Match[str]) -> set[Decimal]:
        return numeral_values(found["after"] or found["before"])

    if not (wanted := _has_digit(words) and re.fullmatch(MONEY, folded(words))):
        return False
    return any(values(one) & values(wanted) for one in re.finditer(MONEY, folded(rendered(text))))


def only_in_longer_number(text: str, words: str) -> bool:
    """Return whether `words` are a sum or a percentage that `text` has only as part of another.

    "$50" holds "$5" in that way, and "12.5%" holds "2.5%". "$5.00" is the same sum.
    """
    if not (_has_digit(words) and re.fullmatch(rf"{MONEY}|(?:{NUMERAL}) ?%", folded(words))):
        return False
    words = folded(words)
    before = r"(?<!\d)(?<!\d[.,])" if words[0].isdigit() else ""
    zeros = "0?" if re.search(r"[.,]\d$", words) else "(?:[.,]00?)?"
    after = rf"{zeros}(?![.,]?\d)" if words[-1].isdigit() else ""
    return not any(re.search(before + re.escape(words) + after, folded(v)) for v in versions(text))


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_currency(text: str) -> bool:
    """Return whether `text` is empty or names a currency. A single letter may be a multiplier."""
    if not text or re.fullmatch(_CURRENCY_NAME, text, re.IGNORECASE):
        return True
    if len(text) == 1 and text.isalpha():
        return False
    from price_parser.parser import extract_currency_symbol

    symbol = extract_currency_symbol(text, None)
    return symbol is not None and not re.search(r"[^\s.$]", text.replace(symbol, "", 1))
