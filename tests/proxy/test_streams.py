"""Streamed answers in every API, however their bytes are split."""

import itertools
import random

from tests.proxy.desk import APIS, asker, run_proxied
from tests.support.desk import said
from tests.support.provider import MockProvider, Say, Stream, body_of
from tests.support.streams import stream_of

# Sends one request, and replies with the bytes that it got. The first word names the API.
RAW_APP = asker(
    "0",
    before="""
    api, streamed = message.split()[0], "streamed" in message
    tools, body = [{"name": "send"}, {"name": "look"}], ask(message, stream=streamed)
    if "unoffered" in message:
        del tools[0]
    if api == "gemini":
        route = "/v1beta/models/m:" + ("streamG" if streamed else "g") + "enerateContent"
        body = {"contents": [{"role": "user", "parts": [{"text": message}]}]}
        body["tools"] = [{"functionDeclarations": tools}]
        response = post(body, route, "GOOGLE_GEMINI_BASE_URL")
    elif api == "anthropic":
        response = post(body | {"tools": tools}, "/v1/messages", "ANTHROPIC_BASE_URL")
    elif api == "responses":
        body["input"] = body.pop("messages")
        response = post(body | {"tools": tools}, "/responses")
    else:
        response = post(body | {"tools": [{"function": tool} for tool in tools]})
    try:
        return "ok " + response.read().decode()
    except Exception as error:
        return "ok " + error.partial.decode()""",
)
WORDS = ["é", "🙂", "\u2028", "\x85", "\n\n", "\r\n", "data: [DONE]", '"', "\\", " ", "plain"]


def random_turn(chance):
    def text():
        return "x" + "".join(chance.choices(WORDS, k=chance.randrange(9))) + "x"

    names = chance.choices(["send", "look"], k=chance.randrange(4))
    return Say(text(), [(name, {"to": text()}) for name in names], text())


def split_at_random(events, chance):
    ending = chance.choice([b"\n", b"\r\n"])
    whole = b"".join(chance.choice([b"", b": waiting\n\n"]) + event for event in events)
    whole = whole.replace(b"\r\n", b"\n").replace(b"\n", ending)
    cuts = sorted(chance.sample(range(1, len(whole)), chance.randrange(60)))
    return [whole[start:end] for start, end in itertools.pairwise([0, *cuts, len(whole)])]


def test_any_split_of_a_stream_gives_the_same_trace_as_the_whole_answer(project):
    def respond(asked):
        chance = random.Random(asked.user.removesuffix(" streamed"))
        say = Say("Done") if asked.results else random_turn(chance)
        if not asked.streamed:
            return say
        return Stream(split_at_random(stream_of(body_of(say, asked), asked), chance))

    def steps(trial):
        return [
            (span["name"], span.get("output"), span.get("usage"))
            + ((span["input"],) if span["kind"] == "tool" else ())
            for span in trial["trace"]["spans"]
            if span["kind"] in ("model", "tool")
        ]

    names = [f"{api} {seed}" for api in APIS for seed in range(8)]
    cases = {name + how: {} for name in names for how in ("", " streamed")}
    with MockProvider(respond) as mock:
        trials = run_proxied(project, mock, cases, app=RAW_APP, code=0, concurrency=2)
    for name in names:
        whole, streamed = trials[name], trials[f"{name} streamed"]
        assert steps(streamed) == steps(whole), name
        called = {step[0] for step in steps(whole)}
        assert '"send"' not in said(streamed), name
        assert ('"look"' in said(streamed)) == ("look" in called), name


def test_a_call_reaches_the_agent_only_once_it_is_in_the_trace(project):
    def respond(asked):
        events = stream_of(body_of(Say("Hello", [("look", {}), ("look", {})]), asked), asked)
        first_call = next(place for place, event in enumerate(events) if b"look" in event)
        return Stream(events[: first_call + 1], broken=True)

    cases = {f"{api} unoffered streamed": {} for api in APIS}
    with MockProvider(respond) as mock:
        trials = run_proxied(project, mock, cases, app=RAW_APP, code=3, concurrency=2)
    for name, trial in trials.items():
        [got] = [span["output"] for span in trial["trace"]["spans"] if span["kind"] == "reply"]
        assert "Hello" in got, name
        assert "look" not in got, name
