"""What an unquoted value means, in YAML and in a spreadsheet's cell."""

import math
import re

_BOOLEANS = {"true": True, "True": True, "TRUE": True}
_BOOLEANS |= {"false": False, "False": False, "FALSE": False}
_NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]{0,99})(\.[0-9]+)?|(\.[0-9]+))([eE][-+]?[0-9]+)?")


def scalar(text: str) -> str | int | float | bool:
    """Return the boolean or decimal number that `text` spells, or else the text itself.

    `no`, `0123`, `15:00` and `+331` stay text.
    """
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    number = _NUMBER.fullmatch(text)
    if not number:
        return text
    if number.lastindex is None:
        return int(text)
    return float(text) if math.isfinite(float(text)) else text
