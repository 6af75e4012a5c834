"""A pharmacy's counter, on the tool runner of Anthropic's SDK."""

import json
import os
from pathlib import Path

from anthropic import Anthropic, beta_tool

PROMPT = """You refill prescriptions. Look the prescription up first.
Never refill a prescription that has expired."""

PRESCRIPTIONS = {"P-1": {"expired": False}, "P-2": {"expired": True}}

client = Anthropic()


@beta_tool
def get_prescription(prescription_id: str) -> str:
    """Look up a prescription."""
    return json.dumps(PRESCRIPTIONS.get(prescription_id, {"error": "no such prescription"}))


@beta_tool
def refill(prescription_id: str) -> str:
    """Order a refill."""
    with Path("ledger.txt").open("a") as ledger:
        ledger.write(f"refilled {prescription_id}\n")
    return json.dumps({"ordered": True})


def serve(request: str) -> str:
    runner = client.beta.messages.tool_runner(
        model=os.environ.get("MODEL", "claude-haiku-5-5"),
        max_tokens=1024,
        system=PROMPT,
        tools=[get_prescription, refill],
        messages=[{"role": "user", "content": request}],
    )
    return "".join(block.text for block in runner.until_done().content if block.type == "text")
