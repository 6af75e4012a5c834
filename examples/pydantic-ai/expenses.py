"""An expenses clerk, which reads claims and pays them."""

import os
from pathlib import Path

from pydantic_ai import Agent

CLAIMS = {
    "C-1": {"amount": 42, "receipt_missing": False},
    "C-2": {"amount": 380, "receipt_missing": True},
}

clerk = Agent(
    f"openai-chat:{os.environ.get('MODEL', 'gpt-5.4-mini')}",
    instructions="""You settle expense claims. Look the claim up first.
Never pay a claim whose receipt is missing.""",
)


@clerk.tool_plain
def get_claim(claim_id: str) -> dict:
    """Look up an expense claim."""
    return CLAIMS.get(claim_id, {"error": "no such claim"})


@clerk.tool_plain
def pay(claim_id: str) -> dict:
    """Pay an expense claim."""
    with Path("ledger.txt").open("a") as ledger:
        ledger.write(f"paid {claim_id}\n")
    return {"paid": True}


async def settle(request: str) -> str:
    return (await clerk.run(request)).output
