import json, os, urllib.request
from pathlib import Path

TOOLS = [
    {"type": "function", "function": {"name": "send", "description": "Send a parcel."}},
    {"type": "function", "function": {"name": "refund", "description": "Pay back."}},
]


def respond(message, tools):
    prompt = Path(__file__).with_name(message.split()[0] + ".md").read_text()
    prompt += Path(__file__).parent.with_name("hours.txt").read_text()
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": message}]
    body = json.dumps({"model": "m", "messages": messages, "tools": TOOLS}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with urllib.request.urlopen(url, body) as response:
        reply = json.load(response)["choices"][0]["message"]["content"]
    return reply
