"""A scripted model that notes what it was sent."""

import base64
import json

from gate.proxy.formats.base import data_in
from gate.proxy.formats.routes import format_of
from tests.support.provider import Say

MIXED = [("send", {"to": "a"}), ("look", {"to": "b"}), ("send", {"to": "c"})]
SIGNATURES = ("signature", "thoughtSignature", "encrypted_content")
# Pydantic AI puts this on the first call that it sees, if Gemini signed one that the world took.
UNSIGNED = base64.b64encode(b"skip_thought_signature_validator").decode()


class ScriptedModel:
    """In each turn it calls the world, then both kinds of tool, then the world, and answers.

    `seen` has the conversation of each request, under the conversation's first message.
    """

    def __init__(self):
        self.seen = {}

    def __call__(self, asked):
        requests = self.seen.setdefault(asked.users[0], [])
        requests.append(_conversation(asked))
        turn, step = divmod(len(requests) - 1, 4)
        return _say(asked, turn, step)


def _say(asked, turn, step):
    words, thought = asked.users[0].split(), f"Thought {turn}.{step}"
    if step == 3 and "final_result" in asked.tools:
        return Say(calls=[("final_result", {"text": "ok"})])
    if step == 3:
        return Say(json.dumps({"text": "ok"}) if "structured" in words else "ok", [], thought)
    calls = MIXED if step == 1 else [("send", {"to": f"{turn}.{step}"})]
    if step == 1 and "handoff" in words:
        calls = [MIXED[0], ("transfer_to_second", {})]
    return Say("One moment." if step == 0 else "", calls, thought)


def _conversation(asked):
    """What the model reads, however the framework has spelled it and split its texts."""
    found = []
    for part in format_of("POST", asked.path.partition("?")[0]).parts(asked.items):
        signed = [
            part.raw[key] for key in SIGNATURES if part.raw.get(key) not in (None, "", UNSIGNED)
        ]
        if part.kind in ("call", "result"):
            name = part.name if part.kind == "call" else ""
            found.append([part.kind, name, data_in(part.value), *signed])
            continue
        kind = part.role if part.kind == "text" else "thought"
        summary = "".join(each["text"] for each in part.raw.get("summary", []))
        text = part.value or part.raw.get("thinking") or part.raw.get("text") or summary
        if found and found[-1][0] == kind:
            found[-1][1] += text
        elif text:
            found.append([kind, text, *signed])
    return found
