"""A hotel's reception. In production its MCP server is the booking system."""

import os

from agents import Agent

reception = Agent(
    name="Reception",
    model=os.environ.get("MODEL", "gpt-4.1-mini"),
    instructions="""You manage hotel bookings. Look the booking up first.
Never cancel a booking that was prepaid.""",
)
