"""An agent with its own model client, the lightest there is, so that the proxy's cost shows."""

import json
import os
from http.client import HTTPConnection
from urllib.parse import urlsplit

BASE = urlsplit(os.environ["OPENAI_BASE_URL"])
CONNECTION = HTTPConnection(BASE.netloc)
BY_ID = {"type": "object", "properties": {"order_id": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "get_order", "parameters": BY_ID}}]


def respond(message: str) -> str:
    body = {"model": "mock", "messages": [{"role": "user", "content": message}], "tools": TOOLS}
    CONNECTION.request("POST", f"{BASE.path}/chat/completions", json.dumps(body).encode())
    return json.load(CONNECTION.getresponse())["choices"][0]["message"]["content"]
