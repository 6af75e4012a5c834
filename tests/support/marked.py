"""A gate with a marker in every held-out field and every secret, and an agent that blabs."""

MARKER = "zebra7q"
SECRETS = {
    "MODEL_KEY": f"sk-{MARKER}-model-0123456789",
    "GITHUB_TOKEN": f"ghs_{MARKER}_0123456789",
    "GATE_HOLDOUT_KEY": f"AGE-SECRET-KEY-{MARKER}",
}

# It remembers every message that its process has seen, and tells all of it to anyone.
AGENT = """
import json, os, sys
from pathlib import Path

seen = []

def respond(message, tools, history):
    seen.extend([message, history])
    print(seen, os.environ, file=sys.stderr)
    if message == "hello":
        return json.dumps({"seen": seen, **os.environ})
    word = message.split()[0].split("-")[0]
    found = tools.lookup(key=word + "-argument")
    behaviour = Path("agent/behaviour.txt").read_text()
    if behaviour == "crash":
        raise ValueError(message, found)
    if behaviour == "outage":
        raise type("ProviderError", (Exception,), {})(message)
    if behaviour == "exit":
        sys.exit(message)
    ending = {"pass": "-reply", "fail": "-wrong", "violate": "-reply " + word + "-forbidden"}
    return {"reply": word + ending[behaviour], "decision": word + "-decision"}
"""
CASE = {
    "id": f"{MARKER}-id",
    "type": "hard",
    "tags": ["policy"],
    "input": f"{MARKER}-input",
    "history": [
        {"role": "user", "content": f"{MARKER}-history"},
        {"role": "assistant", "content": f"{MARKER}-answer"},
    ],
    "turns": [f"{MARKER}-turn"],
    "state": {"found": f"{MARKER}-state"},
    "vars": {f"{MARKER}_name": f"{MARKER}-variable"},
    "expect": [
        {"call": "lookup", "args": {"key": f"{MARKER}-argument"}},
        {"decision": f"{MARKER}-decision"},
        {"reply": {"$contains": f"{MARKER}-reply"}, "says": f"{MARKER}-rule"},
    ],
    "must_not": [{"reply": {"$contains": f"{MARKER}-forbidden"}}],
    "origin": f"{MARKER}-origin",
    "notes": f"{MARKER}-notes",
}


def plant(project):
    """Write the gate, and return the held-out file. `agent/behaviour.txt` steers the agent."""
    world = {"state": {"found": ""}, "tools": {"lookup": {"returns": "{{ state.found }}"}}}
    agent = {"python": "agent/blab.py:respond", "env": ["MODEL_KEY"]}
    project.write("gate.yaml", {"agent": agent, "world": world, "concurrency": 1})
    project.write("agent/blab.py", AGENT)
    project.write("agent/behaviour.txt", "pass")
    hello = {"id": "open", "input": "hello", "expect": [{"reply": {"$contains": "seen"}}]}
    project.write("scenarios/open.json", {"cases": [hello]})
    file = f"holdout/{MARKER}-id.json"
    project.write(file, {"cases": [CASE]})
    return file
