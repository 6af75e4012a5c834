"""Numbers as they are written in an answer."""

import re

_NUMBER = r"(?:(?<![\w)])-)?(?:\d+(?:\.\d+)?|(?<![\w.])\.\d+)(?:[eE][-+]?\d{1,3}\b)?"


def without_thousands(text: str) -> str:
    """Remove thousands separators, so `1,025` becomes `1025`. A list such as `1,2` is kept."""
    return re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)


def last_number(text: str) -> float | None:
    """Return the value of the last number or fraction in `text`, or None."""
    plain = without_thousands(text.replace("{,}", ",").replace("−", "-").replace("-$", "-"))
    found = re.findall(rf"({_NUMBER})(?:/(0*[1-9]\d*))?", plain)
    return float(found[-1][0]) / float(found[-1][1] or 1) if found else None
