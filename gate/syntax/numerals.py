"""Numbers as they are written in an answer."""

import math
import re

from gate.syntax.normalising import WORD_CHARACTER, plain

SIGN_MAY_FOLLOW = rf"(?<!{WORD_CHARACTER})(?<![)%-])"
"""A pattern for a place where a hyphen is a minus sign, and no part of a range or a name."""

_NUMBER = rf"(?:{SIGN_MAY_FOLLOW}-)?(?:\d+(?:\.\d+)?|(?<![\w.])\.\d+)(?:[eE][-+]?\d{{1,3}}\b)?"
_THOUSANDS = r"(?<=\d)(?:,|\{,\}|\\[,;: ] ?|,\\! ?|['’\u00a0\u2009\u202f])(?=\d{3}(?!\d))"
_UNIT_POWER = r"(?:(?<=[a-z]{2})|(?<=[\d ]m)|(?<=/s)|(?<=\}))(?:\^(?:-?\d|\{-?\d\})|⁻?[²³])"
_SIGN_FIRST = rf"{SIGN_MAY_FOLLOW}-(\\?[$€£¥₹] ?|(?i:usd|eur|gbp) ?)(?=\.?\d)"
_SIGN_WORD = r"(?i)(?<![\d)] )\b(?:minus|negative) (?=[$€£¥₹]?\d)"


def same_number(one: float, other: float) -> bool:
    """Return whether two numbers differ at most by a float's rounding, as 0.1 + 0.2 and 0.3 do."""
    if one == other or not (abs(one) < 1e12 and abs(other) < 1e12):
        return one == other
    has_noise = any(isinstance(each, float) and len(repr(each)) > 15 for each in (one, other))
    return has_noise and math.isclose(one, other, rel_tol=1e-15, abs_tol=1e-10)


def without_thousands(text: str) -> str:
    """Remove thousands separators, so `1,025` becomes `1025`. A list such as `1,2` is kept."""
    return re.sub(_THOUSANDS, "", text)


def without_unit_powers(text: str) -> str:
    """Remove the powers of units, so that the 2 of `cm^2` is not taken for a number."""
    return re.sub(_UNIT_POWER, "", text)


def with_signs_attached(text: str) -> str:
    """Move each minus sign next to its digits, so `-$40` becomes `$-40`."""
    return re.sub(_SIGN_FIRST, r"\1-", re.sub(_SIGN_WORD, "-", text))


def with_decimal_points(text: str) -> str:
    """Write `7,5` as `7.5`, and `0.30000000000000004` as `0.3`. `(1,2)` and `1,2,3` are kept."""
    text = re.sub(r"(?<![\d,.(\[{])(\d++)(?:,|\{,\})(\d\d?)(?![\d)\]]|[,.]\d)", r"\1.\2", text)
    return re.sub(
        r"(?<![\d.])\d{1,6}\.\d{0,6}(?:0{8,}|9{8,})\d{1,4}(?!\d)",
        lambda noisy: f"{float(noisy[0]):.12g}",
        text,
    )


def last_number(text: str) -> float | None:
    """Return the value of the last number or fraction in `text`, or None."""
    text = plain(without_thousands(without_unit_powers(text)))
    found = re.findall(
        rf"({_NUMBER})(?:/(0*[1-9]\d*))?", with_decimal_points(with_signs_attached(text))
    )
    return float(found[-1][0]) / float(found[-1][1] or 1) if found else None
