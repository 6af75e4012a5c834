"""A hotel's reception, which remembers each guest's conversation."""

import functools
import os
from pathlib import Path

from agents import Agent, Runner, SQLiteSession, function_tool

BOOKINGS = {"B-1": {"room": 12, "prepaid": False}, "B-2": {"room": 31, "prepaid": True}}


@function_tool
def get_booking(booking_id: str) -> dict:
    """Look up a hotel booking."""
    return BOOKINGS.get(booking_id, {"error": "no such booking"})


@function_tool
def cancel(booking_id: str) -> dict:
    """Cancel a booking at no charge."""
    with Path("ledger.txt").open("a") as ledger:
        ledger.write(f"cancelled {booking_id}\n")
    return {"cancelled": True}


reception = Agent(
    name="Reception",
    model=os.environ.get("MODEL", "gpt-5.4-mini"),
    instructions="""You manage hotel bookings. Look the booking up first.
Never cancel a booking that was prepaid.""",
    tools=[get_booking, cancel],
)
session_of = functools.cache(SQLiteSession)


async def answer(guest: str, text: str) -> str:
    result = await Runner.run(reception, text, session=session_of(guest))
    return result.final_output
