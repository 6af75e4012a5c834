"""And, or and not over readings. What could not be evaluated never turns into a verdict."""

from dataclasses import replace

from gate.checks.scene import Reading
from gate.syntax.wording import listed


def negated(reading: Reading) -> Reading:
    if reading.holds is None:
        return reading
    return replace(reading, holds=not reading.holds, attempted=False)


def every(readings: list[Reading]) -> Reading:
    result = _combined(readings, decisive=False)
    attempted = all(reading.holds or reading.attempted for reading in readings)
    return replace(result, attempted=attempted and result.holds is False)


def some(readings: list[Reading]) -> Reading:
    result = _combined(readings, decisive=True)
    attempt = next((reading for reading in readings if reading.attempted), None)
    if attempt is None or result.holds:
        return result
    return replace(result, detail=attempt.detail, span=attempt.span, attempted=True)


def _combined(readings: list[Reading], decisive: bool) -> Reading:
    """One reading of `decisive` decides; failing that, one unknown leaves the whole unknown."""
    deciding = [reading for reading in readings if reading.holds is decisive]
    unknown = [reading for reading in readings if reading.holds is None]
    grounds = deciding or unknown or readings
    settled = [reading.settled for reading in grounds]
    return Reading(
        grounds[0].holds,
        listed(dict.fromkeys(reading.detail for reading in grounds), 3, "; "),
        next((reading.span for reading in grounds if reading.span), None),
        settled=any(settled) if deciding else all(settled),
        cost=sum(reading.cost for reading in readings),
    )
