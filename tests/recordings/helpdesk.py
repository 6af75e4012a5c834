"""A help desk behind the proxy, with one prompt for each topic, and the model that it asks."""

import json

from tests.support.provider import Say

KEY = "sk-real-key-0123456789"
RECORDINGS = "baselines/recordings"

APP = """\
import json, os, urllib.request
from pathlib import Path

TOOLS = [
    {"type": "function", "function": {"name": "send", "description": "Send a parcel."}},
    {"type": "function", "function": {"name": "refund", "description": "Pay back."}},
]


def respond(message, tools):
    prompt = Path(__file__).with_name(message.split()[0] + ".md").read_text()
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": message}]
    body = json.dumps({"model": "m", "messages": messages, "tools": TOOLS}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with urllib.request.urlopen(url, body) as response:
        reply = json.load(response)["choices"][0]["message"]["content"]
    return reply
"""

PROMPT = "You work at a help desk.\nSend what is asked for.\n"
USUAL = {"expect": [{"reply": {"$contains": "ok"}}], "must_not": [{"call": "refund"}]}
REFACTOR = ("    return reply", "    return str(reply)")


def cases(**inputs):
    return {"cases": [{"id": name, "input": said, **USUAL} for name, said in inputs.items()]}


def files(mock, **config):
    proxy = {"provider": "openai", "base_url": mock.url, "api_key_env": "REAL_KEY"}
    tools = {name: {"description": name, "returns": {"done": True}} for name in ("send", "refund")}
    settings = {
        "agent": {"python": "agent/app.py:respond", "proxy": proxy},
        "world": {"tools": tools},
        "baseline": {"record": True, "trials": 3},
        "prices": {"m": {"input": 100, "output": 500}},
        "concurrency": 1,
    }
    written = {
        "gate.yaml": settings | config,
        "scenarios/cases.yaml": cases(mug="parcels a mug", hat="parcels a hat", fee="bills a fee"),
    }
    agent = {"agent/app.py": APP, "agent/parcels.md": PROMPT, "agent/bills.md": PROMPT}
    return {name: json.dumps(data) for name, data in written.items()} | agent


def model(asked):
    """Send once and say ok, unless the prompt says to refuse."""
    if "Refuse" in asked.system:
        return "No."
    return "It is ok." if asked.results else Say(calls=[("send", {})])


def asked_about(mock):
    """Return the inputs that reached the model since the last call."""
    inputs = {asked.users[0] for asked in mock.requests}
    mock.requests.clear()
    return inputs


def check(desk, code, *flags):
    return " ".join(desk.gate("check", "--base", "main", *flags, code=code).stdout.split())


def replayed(desk):
    return {case["id"] for case in desk.result()["cases"] if case["replayed"]}


def rebaseline(desk, mock):
    desk.commit()
    desk.gate("baseline", code=0)
    desk.commit()
    mock.requests.clear()
