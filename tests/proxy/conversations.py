"""A scripted model that stores its answers as OpenAI does, and notes what it was sent."""

import json
from dataclasses import replace

from gate.proxy.formats.base import data_in
from gate.proxy.formats.routes import format_of
from tests.support.provider import Raw, Say, Stream, body_of
from tests.support.streams import stream_of

MIXED = [("send", {"to": "a"}), ("look", {"to": "b"}), ("send", {"to": "c"})]
SIGNATURES = ("signature", "thoughtSignature", "encrypted_content")


class ScriptedModel:
    """In each turn it calls the world, then both kinds of tool, then the world, and answers.

    `seen` has the conversation of each request, under the conversation's first message.
    """

    def __init__(self):
        self.seen, self._stored = {}, {}

    def __call__(self, asked):
        if asked.api == "openai-responses":
            earlier = self._stored.get(asked.body.get("previous_response_id"), [])
            given = [self._stored[i["id"]] if _is_reference(i) else i for i in asked.items]
            asked = replace(asked, body=asked.body | {"input": earlier + given})
        requests = self.seen.setdefault(asked.users[0], [])
        requests.append(_conversation(asked))
        turn, step = divmod(len(requests) - 1, 4)
        body = body_of(_say(asked, turn, step), asked)
        if asked.api == "openai-responses":
            body["id"] = f"resp_{len(self._stored)}"
            self._stored[body["id"]] = asked.items + body["output"]
            for item in body["output"]:
                item["id"] += f"_{len(self._stored)}"
                self._stored[item["id"]] = item
        return Stream(stream_of(body, asked)) if asked.streamed else Raw(body)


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


def _is_reference(item):
    return item.get("type") == "item_reference"


def _conversation(asked):
    """What the model reads, however the framework has spelled it and split its texts."""
    found = []
    for part in format_of("POST", asked.path.partition("?")[0]).parts(asked.items):
        signed = [part.raw[key] for key in SIGNATURES if part.raw.get(key)]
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
