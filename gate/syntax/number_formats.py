"""A workbook's number as its cell shows it, such as 15%, $1,200.00 or 00123."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal

# Quoted text, an escaped character, a currency, a colour, padding, or any one character.
_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^-\]]*)[^\]]*\]|\[[^\]<>=]*\]|[_*].|(.)', re.DOTALL)
_DIGITS = re.compile(r"([#0,]*[#0])(?:\.(0{0,30})(#{0,30}))?")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def plain_number(number: float) -> str:
    """Return a number with the 15 digits that a spreadsheet keeps."""
    return str(number) if isinstance(number, int) else f"{number:.15g}"


def formatted(number: float, code: str) -> str:
    """Return `number` in the format `code`, or plain if that is a fraction or another rare form."""
    sections = code.split(";")
    own_sign = number < 0 and len(sections) > 1
    before, digits, after, percent = "", "", "", False
    for quoted, escaped, currency, bare in _TOKEN.findall(sections[own_sign]):
        if bare and bare in "#0,." and not after:
            digits += bare
        elif bare and (bare.isalnum() or bare in "#?/@[") and bare.isascii():
            return plain_number(number)
        elif digits:
            after += quoted + escaped + currency + bare
        else:
            before += quoted + escaped + currency + bare
        percent |= bare == "%"
    if not (pattern := _DIGITS.fullmatch(digits)) or not abs(number) < 1e100:
        return plain_number(number)
    integer, zeros, optional = pattern.groups("")
    value = Decimal(plain_number(abs(number))).scaleb(2 * percent)
    value = value.quantize(Decimal(1).scaleb(-len(zeros + optional)), context=_ROUNDING)
    whole, _, fraction = format(value, ",f" if "," in integer else "f").partition(".")
    fraction = fraction.rstrip("0").ljust(len(zeros), "0")
    text = whole.zfill(integer.count("0")) + (f".{fraction}" if fraction else "")
    return (("-" if number < 0 and not own_sign else "") + before + text + after).strip()
