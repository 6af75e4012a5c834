"""An app with its own model client and tools, which knows nothing of the gate.

The first word of a message names the API. It keeps its conversation between turns.
"""

import json
import os
import urllib.request
from pathlib import Path

PARAMETERS = {"type": "object", "properties": {"to": {"type": "string"}}}
TOOLS = [{"name": name, "description": f"Its own {name}."} for name in ("send", "look")]


def run_tool(name, args):
    with Path("ran.txt").open("a") as log:
        log.write(f"{name}\n")
    return {"found": args.get("to")}


def post(variable, path, body):
    request = urllib.request.Request(os.environ[variable] + path, json.dumps(body).encode())
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def chat(items):
    tools = [{"type": "function", "function": t | {"parameters": PARAMETERS}} for t in TOOLS]
    body = {"model": "m", "messages": items, "tools": tools}
    message = post("OPENAI_BASE_URL", "/chat/completions", body)["choices"][0]["message"]
    items.append(message)
    for call in message.get("tool_calls") or []:
        result = run_tool(call["function"]["name"], json.loads(call["function"]["arguments"]))
        items.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    return None if message.get("tool_calls") else message["content"]


def responses(items):
    tools = [t | {"type": "function", "parameters": PARAMETERS} for t in TOOLS]
    body = {"model": "m", "input": items, "tools": tools}
    output = post("OPENAI_BASE_URL", "/responses", body)["output"]
    items += output
    calls = [item for item in output if item["type"] == "function_call"]
    for call in calls:
        result = json.dumps(run_tool(call["name"], json.loads(call["arguments"])))
        items.append({"type": "function_call_output", "call_id": call["call_id"], "output": result})
    return None if calls else output[-1]["content"][0]["text"]


def anthropic(items):
    tools = [t | {"input_schema": PARAMETERS} for t in TOOLS]
    body = {"model": "m", "messages": items, "tools": tools}
    blocks = post("ANTHROPIC_BASE_URL", "/v1/messages", body)["content"]
    items.append({"role": "assistant", "content": blocks})
    results = [
        {"type": "tool_result", "tool_use_id": block["id"]}
        | {"content": json.dumps(run_tool(block["name"], block["input"]))}
        for block in blocks
        if block["type"] == "tool_use"
    ]
    items += [{"role": "user", "content": results}] if results else []
    return None if results else blocks[-1]["text"]


def gemini(items):
    tools = [{"functionDeclarations": [t | {"parameters": PARAMETERS} for t in TOOLS]}]
    body = {"contents": items, "tools": tools}
    answer = post("GOOGLE_GEMINI_BASE_URL", "/v1beta/models/m:generateContent", body)
    content = answer["candidates"][0]["content"]
    items.append(content)
    calls = [part["functionCall"] for part in content["parts"] if "functionCall" in part]
    results = [
        {"functionResponse": {"name": c["name"], "response": run_tool(c["name"], c["args"])}}
        for c in calls
    ]
    items += [{"role": "user", "parts": results}] if results else []
    return None if results else content["parts"][-1]["text"]


class App:
    def __init__(self):
        self.items, self.step = [], None

    def respond(self, message):
        self.step = self.step or globals()[message.split()[0]]
        said = {"parts": [{"text": message}]} if self.step is gemini else {"content": message}
        self.items.append({"role": "user"} | said)
        while (reply := self.step(self.items)) is None:
            pass
        return reply
