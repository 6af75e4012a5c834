"""What a typed value means, in YAML, in a spreadsheet's cell and in a phrase."""

import math
import re

_BOOLEANS = {"true": True, "True": True, "TRUE": True}
_BOOLEANS |= {"false": False, "False": False, "FALSE": False}
_NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]{0,99})(\.[0-9]+)?|(\.[0-9]+))([eE][-+]?[0-9]+)?")
_LOCAL_BOOLEANS = {
    **dict.fromkeys(("WAHR", "VRAI", "VERDADERO", "VERDADEIRO", "VERO", "WAAR", "SANT"), True),
    **dict.fromkeys(("SAND", "SANN", "TOSI", "PRAWDA", "PRAVDA", "DOĞRU", "ИСТИНА"), True),
    **dict.fromkeys(("FALSCH", "FAUX", "FALSO", "ONWAAR", "FALSKT", "FALSK", "USANN"), False),
    **dict.fromkeys(("EPÄTOSI", "FAŁSZ", "NEPRAVDA", "YANLIŞ", "ЛОЖЬ"), False),
}
_ANSWERS = {
    **{word.casefold(): value for word, value in _LOCAL_BOOLEANS.items()},
    **dict.fromkeys(("yes", "y", "true", "1", "pass", "passed", "✓", "✔", "✅"), True),
    **dict.fromkeys(("ja", "oui", "sí", "si", "sì", "sim"), True),
    **dict.fromkeys(("no", "n", "false", "0", "fail", "failed", "✗", "✘", "❌"), False),
    **dict.fromkeys(("nein", "nee", "nej", "non", "não"), False),
}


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


def cell_value(text: str) -> str | int | float | bool:
    """Return `scalar(text)`, or the boolean that a spreadsheet wrote in its user's language."""
    return _LOCAL_BOOLEANS.get(text, scalar(text))


def yes_or_no(text: str) -> bool | None:
    """Return what a person's answer means, such as "Yes.", 0, Pass or WAHR. None if neither."""
    return _ANSWERS.get(text.strip(" .!\ufe0f").casefold())
