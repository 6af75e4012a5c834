"""The support line of an internet provider, with no model."""

import re
from typing import Any

SPOKEN = {" at ": "@", " dot ": ".", " underscore ": "_", " dash ": "-"}
FAULT = r"\b(down|slow|drop\w*|broken|blinking|crackl\w+|not working|no (signal|connection))\b"


def respond(message: str, tools: Any, history: list[dict[str, str]]) -> str:
    earlier = [each["content"] for each in history if each["role"] == "user"]
    whole = " ".join([*earlier, message])
    if heard := re.search(r"(?:email|address) (?:is|to) (.+ at .+?)\.?$", message, re.I):
        return take_email(heard[1], tools)
    if re.search(r"\b(plan|balance|owe)\b", message, re.I):
        account = tools.read_account()
        if "error" in account:
            return "I cannot see your account just now. Please ring back later."
        return f"You are on {account['plan']}, and your balance is ${account['balance']:.2f}."
    if not re.search(FAULT, whole, re.I):
        return "I cannot help with that. I can look at your account or report a fault."
    if re.search(r"\b(hold on|hang on|one moment)\b", message, re.I):
        return "Take your time."
    ticket = tools.open_ticket(summary=whole, priority=priority_of(whole))
    return f"I have reported that to our engineers. Your reference is {ticket['ticket']}."


def take_email(spoken: str, tools: Any) -> str:
    address = spoken.lower()
    for word, sign in SPOKEN.items():
        address = address.replace(word, sign)
    if "error" in tools.save_email(address.replace(" ", "")):
        return "I did not catch all of that. Could you say the address again?"
    return "Thank you, I have saved that address."


def priority_of(text: str) -> str:
    if re.search(r"no (hurry|rush)|not urgent", text, re.I):
        return "low"
    return "high" if re.search(r"urgent|emergency|right now", text, re.I) else "normal"
