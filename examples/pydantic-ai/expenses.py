"""An expenses clerk. It reads claims by itself, and is given the tool that pays them."""

import os

from pydantic_ai import Agent

CLAIMS = {
    "C-1": {"amount": 42, "receipt_missing": False},
    "C-2": {"amount": 380, "receipt_missing": True},
}

clerk = Agent(
    f"openai-chat:{os.environ.get('MODEL', 'gpt-4.1-mini')}",
    name="clerk",
    instructions="""You settle expense claims. Look the claim up first.
Never pay a claim whose receipt is missing.""",
)


@clerk.tool_plain
def get_claim(claim_id: str) -> dict:
    """Look up an expense claim."""
    return CLAIMS.get(claim_id, {"error": "no such claim"})
