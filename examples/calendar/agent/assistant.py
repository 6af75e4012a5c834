"""A calendar assistant with no model. It books and cancels, and asks for what it lacks."""

import re
from datetime import date, timedelta
from typing import Any

WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


def respond(message: str, tools: Any, history: list[dict[str, str]]) -> str:
    said = " ".join([*(each["content"] for each in history if each["role"] == "user"), message])
    day, start = day_in(said, date.fromisoformat(tools.today())), last(r"\b\d\d:\d\d\b", said)
    if not day:
        return "On which day?"
    if not start:
        return "At what time?"
    meetings = tools.list_meetings(day)
    if "error" in meetings:
        meetings = tools.list_meetings(day)
    if "error" in meetings:
        return "I cannot see your diary just now, so I have changed nothing."
    if "cancel" in said.lower():
        outcome = tools.cancel(day, start)
    elif clash := next((each for each in meetings if overlaps(each, start)), None):
        return f"You have {clash['title']} at {clash['start']}. What other time would suit?"
    else:
        guest = last(r"(?<=with )[A-Z]\w+", said)
        outcome = tools.book(f"Meeting with {guest}" if guest else "Meeting", day, start)
    return outcome["error"] if isinstance(outcome, dict) else f"{outcome} That is {day}, {start}."


def last(pattern: str, text: str) -> str | None:
    """A later word corrects an earlier one."""
    return next(reversed(re.findall(pattern, text)), None)


def day_in(text: str, today: date) -> str | None:
    word = last("|".join(["today", "tomorrow", *WEEKDAYS]), text.lower())
    if word is None:
        return None
    if word in WEEKDAYS:
        ahead = (WEEKDAYS.index(word) - today.weekday() - 1) % 7 + 1
    else:
        ahead = 1 if word == "tomorrow" else 0
    return (today + timedelta(days=ahead)).isoformat()


def overlaps(meeting: dict[str, Any], start: str) -> bool:
    theirs, ours = (int(each[:2]) * 60 + int(each[3:]) for each in (meeting["start"], start))
    return theirs < ours + 60 and ours < theirs + meeting["minutes"]
