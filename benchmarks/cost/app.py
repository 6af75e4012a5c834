"""A shop's assistant with its own model client and tools, and one prompt for each department."""

import json
import os
import urllib.request
from pathlib import Path
from typing import Any

NAMES = ("find_order", "read_policy", "open_ticket")
PARAMETERS = {"type": "object", "properties": {"about": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": n, "parameters": PARAMETERS}} for n in NAMES]


def ask(messages: list[dict[str, Any]]) -> dict[str, Any]:
    body = json.dumps({"model": "stand-in", "messages": messages, "tools": TOOLS}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as reply:
        return dict(json.load(reply)["choices"][0]["message"])


def respond(message: str) -> str:
    department = message.partition(":")[0]
    prompt = (Path(__file__).parent / "prompts" / f"{department}.md").read_text(encoding="utf-8")
    answer = ask([{"role": "system", "content": prompt}, {"role": "user", "content": message}])
    return str(answer["content"])
