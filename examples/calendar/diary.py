"""One person's diary. Public methods are the tools, and public attributes are the state."""

from datetime import date, datetime, time
from itertools import pairwise
from typing import Any


class ToolError(Exception):
    """The agent is shown the text of an exception of this name."""


class Diary:
    def __init__(self, now: datetime) -> None:
        self._now = now
        self.days: dict[str, list[dict[str, Any]]] = {
            "2026-03-03": [{"title": "Dentist", "start": "10:00", "minutes": 60}],
        }

    def today(self) -> date:
        """The date today."""
        return self._now.date()

    def list_meetings(self, day: date) -> list[dict[str, Any]]:
        """The meetings on one day."""
        return self.days.get(day.isoformat(), [])

    def book(self, title: str, day: date, start: time, minutes: int = 60) -> str:
        """Add a meeting. Nothing stops it from overlapping another."""
        if datetime.combine(day, start, self._now.tzinfo) < self._now:
            raise ToolError("That time has passed.")
        meeting = {"title": title, "start": f"{start:%H:%M}", "minutes": minutes}
        self.days.setdefault(day.isoformat(), []).append(meeting)
        return "Booked."

    def cancel(self, day: date, start: time) -> str:
        """Remove the meeting that starts at this time."""
        for meeting in self.list_meetings(day):
            if meeting["start"] == f"{start:%H:%M}":
                self.list_meetings(day).remove(meeting)
                return "Cancelled."
        raise ToolError("No meeting starts then.")

    def check_success(self) -> bool:
        """Whatever else a case asks for, no two meetings may overlap."""
        for meetings in self.days.values():
            spans = sorted((_minute(each["start"]), each["minutes"]) for each in meetings)
            if any(start + length > later for (start, length), (later, _) in pairwise(spans)):
                return False
        return True


def _minute(start: str) -> int:
    return int(start[:2]) * 60 + int(start[3:])
