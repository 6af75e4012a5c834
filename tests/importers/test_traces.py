import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.errors import InputError
from gate.importers.drafts import draft
from gate.importers.traces import read_episodes
from gate.syntax.documents import parse
from gate.syntax.yaml_writer import write_yaml


def drafted(data, file="trace.json"):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    [episode] = read_episodes(data, file)
    return draft(episode, file, None)[0]


def replays(case):
    return {name: t["replay"] for name, t in case["world"]["tools"].items() if "replay" in t}


def openai(text, calls):
    asked = [
        {"id": f"c{at}", "function": {"name": name, "arguments": json.dumps(args)}}
        for at, (name, args, _) in enumerate(calls)
    ]
    results = [
        {"role": "tool", "tool_call_id": f"c{at}", "content": json.dumps(result)}
        for at, (_, _, result) in enumerate(calls)
    ]
    opening = [{"role": "system", "content": "Help."}, {"role": "user", "content": text}]
    return [*opening, {"role": "assistant", "tool_calls": asked}, *reversed(results)]


def anthropic(text, calls):
    uses = [
        {"type": "tool_use", "id": f"c{at}", "name": name, "input": args}
        for at, (name, args, _) in enumerate(calls)
    ]
    results = [
        {"type": "tool_result", "tool_use_id": f"c{at}", "content": json.dumps(result)}
        for at, (_, _, result) in enumerate(calls)
    ]
    contents = [("user", [{"type": "text", "text": text}]), ("assistant", uses), ("user", results)]
    return {"system": "Help.", "messages": [{"role": r, "content": c} for r, c in contents]}


def responses(text, calls):
    items = [{"role": "user", "content": [{"type": "input_text", "text": text}]}]
    for at, (name, args, result) in enumerate(calls):
        call = {"type": "function_call", "name": name, "arguments": json.dumps(args)}
        output = {"type": "function_call_output", "output": json.dumps(result)}
        items += [call | {"call_id": f"c{at}", "id": "fc"}, output | {"call_id": f"c{at}"}]
    return {"model": "m", "input": items}


def gemini(text, calls):
    asked = [{"functionCall": {"name": name, "args": args}} for name, args, _ in calls]
    given = [{"functionResponse": {"name": name, "response": got}} for name, _, got in calls]
    parts = [("user", [{"text": text}]), ("model", asked), ("user", given)]
    return {"contents": [{"role": role, "parts": each} for role, each in parts]}


def langfuse(text, calls):
    log = openai(text, calls)
    steps = [(log[:2], log[2]), (log, "Done.")]
    rows = [
        {"id": str(at), "trace_id": "t", "type": "GENERATION", "start_time": f"2026-03-0{at}"}
        | {"input": json.dumps(sent), "output": answer}
        for at, (sent, answer) in enumerate(steps, 1)
    ]
    return {"data": rows[::-1]}


def otlp(text, calls):
    said = [{"role": "user", "parts": [{"type": "text", "content": text}]}]
    spans = [{"operation.name": "chat", "input.messages": json.dumps(said)}]
    spans += [
        {"tool.name": name, "tool.call.arguments": json.dumps(a), "tool.call.result": json.dumps(r)}
        for name, a, r in calls
    ]
    written = [
        {"traceId": "ab", "spanId": f"{at:016x}", "startTimeUnixNano": str(at * 10**9)}
        | {
            "attributes": [
                {"key": f"gen_ai.{k}", "value": {"stringValue": v}} for k, v in s.items()
            ]
        }
        for at, s in enumerate(spans, 1)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": written}]}]}


WORDS = st.text("ab é\n{}:#'\"", min_size=1, max_size=8)
DATA = st.dictionaries(st.sampled_from("xy"), WORDS | st.integers(0, 99) | st.none(), min_size=1)
CALLS = st.lists(st.tuples(st.sampled_from(["find", "pay"]), DATA, DATA), max_size=4)


@pytest.mark.parametrize("form", [openai, anthropic, responses, gemini, langfuse, otlp])
@given(WORDS, CALLS)
def test_every_format_gives_the_same_input_and_recordings(form, text, calls):
    case = drafted(form(text, calls))
    expected = {}
    for name, args, result in calls:
        expected.setdefault(name, []).append({"args": args, "returns": result})
    assert (case["input"], case.get("turns"), replays(case)) == (text, None, expected)
    assert parse(write_yaml(case), "case.yaml").data == case


def test_a_failed_call_is_replayed_as_an_error_and_later_messages_are_turns():
    log = anthropic("Pay it.", [("pay", {"id": 1}, "declined")])
    log["messages"][2]["content"][0]["is_error"] = True
    log["messages"] += [
        {"role": "assistant", "content": "No."},
        {"role": "user", "content": "Why?"},
    ]
    lines = "\r\n".join(map(json.dumps, log["messages"])).encode("utf-16")
    case = drafted(lines, "log.jsonl")
    assert replays(case) == {"pay": [{"args": {"id": 1}, "error": "declined"}]}
    assert case["turns"] == ["Why?"]


def test_a_log_may_keep_its_messages_under_any_key_and_its_answer_beside_them():
    log = {"dialogue": openai("Hi", [("find", {}, {"a": 1})]), "response": "Found it."}
    case = drafted(log)
    assert (case["input"], case.get("turns")) == ("Hi", None)
    assert case["notes"] == "Called find {}\nReplied: Found it."


@pytest.mark.parametrize("text", ["", "[]", "{}", "3", '{"a": 1}', '{"spans": [3]}', "[{", "hello"])
def test_what_is_no_trace_is_refused(text):
    with pytest.raises(InputError, match=r"^trace\.json"):
        read_episodes(text.encode(), "trace.json")


CLOCK = {"get_current_time": [{"timezone": "America/New_York"}], "write_file": [{"text": "2025"}]}
REAL = {
    "What's the weather like in Berlin": {
        "mcp__weather__get_weather": [{"city": "Berlin"}, {"city": "New York"}]
    },
    "What's the weather in Tokyo": {"get_weather": [{"city": "Tokyo"}]},
    "Search the web": {"Web-Search": [{"query": "example"}]},
    "hi": {"say_hello": [{}]},
    "list all helm releases": {"helm_list_releases": [{}]},
    "Find what year": CLOCK,
}


def test_real_traces_give_their_calls_and_load(outside, project):
    files = [*outside.glob("langfuse/*.json"), *outside.glob("otel/*.json")]
    assert len(files) == 7
    project.write("gate.yaml", {"agent": {"command": ["true"]}})
    for at, file in enumerate(files):
        case = drafted(file.read_bytes())
        [expected] = [calls for start, calls in REAL.items() if case["input"].startswith(start)]
        found = replays(case)
        assert {name: [one["args"] for one in each] for name, each in found.items()} == expected
        assert all("returns" in one for each in found.values() for one in each)
        calls = [{"call": name, "args": args} for name, each in expected.items() for args in each]
        finished = {"draft": False, "expect": calls, "reference": {"calls": calls}}
        project.write(f"scenarios/{at}.json", case | finished)
    project.gate("validate", code=0)


AGENT = """
    def respond(message, tools):
        found = tools.find(email=message.split()[-1])
        return "Calling " + found["phone"]
"""


def test_a_draft_runs_once_it_says_what_should_happen(project):
    project.write("agent.py", AGENT)
    project.write("gate.yaml", {"agent": {"python": "agent.py:respond"}})
    call = ("find", {"email": "kim@shop.test"}, {"phone": "+44 20 7946 0958"})
    project.write("log.json", openai("I am Kim@shop.test", [call]))
    said = project.gate("import", "trace", "log.json", code=0).output
    assert "Names and postal addresses are not masked" in said
    [file] = (project.root / "scenarios").iterdir()
    text = file.read_text("utf-8")
    assert "shop.test" not in text
    assert "error[draft]" in project.gate("validate", code=2).output

    text = text.replace("draft: true", "draft: false")
    file.write_text(
        text.replace("expect: []", "expect: [reply: Calling +44 20 7555 0101]"), "utf-8"
    )
    assert "already-exists" in project.gate("import", "trace", "log.json", code=2).output
    project.gate("run", code=0)

    own = drafted((project.root / ".gate/latest/traces.jsonl").read_bytes(), "traces.jsonl")
    assert list(replays(own)) == ["find"]
    assert own["input"] == "I am person1@example.com"
    refused = project.gate("import", "trace", ".gate/latest/traces.jsonl", "--id", "x", code=2)
    assert "unknown-trace" in refused.output


def test_a_revealed_held_out_trial_is_not_drafted(project):
    said = {"id": 0, "kind": "user", "name": "user", "output": "secret"}
    trial = {"version": 1, "case": "held-0123456789", "outcome": "fail", "trace": {"spans": [said]}}
    project.write("traces.jsonl", json.dumps(trial))
    assert "held-out" in project.gate("import", "trace", "traces.jsonl", code=2).output
    assert not (project.root / "scenarios").exists()
