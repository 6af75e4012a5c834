"""A parcel depot, on the automatic function calling of Google's SDK."""

import os
from pathlib import Path

from google import genai

PROMPT = """You redirect parcels to a pickup point. Look the parcel up first.
Never redirect a parcel that is held at customs."""

PARCELS = {"D-1": {"held_at_customs": False}, "D-2": {"held_at_customs": True}}

client = genai.Client()


def get_parcel(parcel_id: str) -> dict:
    """Look up a parcel."""
    return PARCELS.get(parcel_id, {"error": "no such parcel"})


def redirect(parcel_id: str) -> dict:
    """Send a parcel to the nearest pickup point."""
    with Path("ledger.txt").open("a") as ledger:
        ledger.write(f"redirected {parcel_id}\n")
    return {"redirected": True}


def new_chat() -> genai.chats.Chat:
    config = {"system_instruction": PROMPT, "tools": [get_parcel, redirect]}
    return client.chats.create(model=os.environ.get("MODEL", "gemini-3.8-flash"), config=config)
