"""One exchange as each tracer writes it. The draft is right, or says what it could not read."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.importers.drafts import draft
from gate.importers.traces import read_episodes

text = json.dumps
ARGS, RESULT, REPLY = {"code": "P-7"}, {"shelf": 3}, "On shelf 3."
USER = {"role": "user", "content": "Where is P-7?"}
CALL = {"id": "c", "type": "function", "function": {"name": "find", "arguments": text(ARGS)}}
ASKS = {"role": "assistant", "tool_calls": [CALL]}
GIVEN = {"role": "tool", "tool_call_id": "c", "content": text(RESULT)}
SAYS = {"role": "assistant", "content": REPLY}
SDK_CALL = {"toolCallId": "c", "toolName": "find", "input": text(ARGS)}
TOOL_USE = {"toolUse": {"toolUseId": "c", "name": "find", "input": ARGS}}
CHAT = {"gen_ai.operation.name": "chat"}


def imported(document):
    [episode] = read_episodes(text(document).encode(), "trace.json")
    return draft(episode, "trace.json", None)


def langfuse(*rows):
    """Each row is a name, an input, an output and, optionally, its parent's number."""
    kinds = {"llm": "GENERATION", "FIND": "TOOL"}
    return [
        {"id": f"o{at}", "traceId": "t", "startTime": f"2026-03-01T10:00:0{at}Z"}
        | {"type": kinds.get(name, "SPAN"), "name": name.lower(), "input": sent, "output": answer}
        | {"parentObservationId": f"o{parent[0]}" if parent else None}
        for at, (name, sent, answer, *parent) in enumerate(rows)
    ]


def around(*rows):
    return langfuse(("llm", [USER], ASKS), *rows, ("llm", [USER], SAYS))


def jaeger(*spans):
    """Each span is its tags, and then a name and fields for each of its events."""

    def tags(fields):
        return [{"key": key, "type": "string", "value": value} for key, value in fields.items()]

    made = [
        {"traceID": "ab", "spanID": f"{at:016x}", "startTime": at, "duration": None}
        | {"operationName": "span", "references": [], "tags": tags(own)}
        | {"logs": [{"fields": tags({"event": name} | fields)} for name, fields in events]}
        for at, (own, *events) in enumerate(spans, 1)
    ]
    return {"data": [{"traceID": "ab", "spans": made, "processes": {}}], "errors": None}


def chat(sent, answer):
    return (CHAT | {"gen_ai.input.messages": text(sent), "gen_ai.output.messages": text([answer])},)


WRAPPERS = [
    {"lc": 1, "type": "constructor", "id": ["ToolMessage"], "kwargs": GIVEN},
    {"output": {"type": "tool", "data": GIVEN}, "kwargs": {}},
    {"content": [{"type": "text", "text": text(RESULT)}], "structuredContent": RESULT},
    {"type": "json", "value": RESULT},
]
RIGHT = {
    **{f"wrapped result {at}": around(("FIND", ARGS, each)) for at, each in enumerate(WRAPPERS)},
    "nested tool spans": around(("FIND", {"input": ARGS}, RESULT), ("FIND", None, None, 1)),
    "an empty generation inside a full one": langfuse(
        ("run", {"message": USER["content"]}, None),
        ("llm", "prompt", {"choices": [{"message": ASKS}]}, 0),
        ("llm", "prompt", "None", 1),
        ("find", ARGS, RESULT, 0),
        ("llm", "prompt", REPLY, 0),
    ),
    "calls as text": langfuse(
        ("llm", [USER], {"role": "assistant", "content": text([CALL])}),
        ("tool.find", ARGS, RESULT),
        ("llm", [USER, {"role": "tool", "content": text([CALL])}, GIVEN], SAYS),
    ),
    "a tool's name as a role": [USER, ASKS, {"role": "find", "content": text(RESULT)}, SAYS],
    "a result without its call": langfuse(("llm", [USER], ASKS), ("llm", [GIVEN], SAYS)),
    "a call only in the prompt": langfuse(("llm", [USER, ASKS, GIVEN], SAYS)),
    "a model after the reply": langfuse(
        ("run", USER["content"], REPLY),
        ("llm", [USER, ASKS, GIVEN], SAYS, 0),
        ("llm", "Give this chat a title", "Parcels", 0),
    ),
    "the AI SDK": langfuse(
        ("llm", [USER], text([SDK_CALL])), ("FIND", ARGS, RESULT), ("llm", [USER], REPLY)
    ),
    "Bedrock": [
        {"role": "user", "content": [{"text": USER["content"]}]},
        {"role": "assistant", "content": [TOOL_USE]},
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "c", "content": [{"json": RESULT}]}}],
        },
        SAYS,
    ],
    "Jaeger": jaeger(chat([USER], ASKS), chat([USER, ASKS, GIVEN], SAYS)),
    "empty arguments in the answer": jaeger(
        chat([USER], {"tool_calls": [{"name": "find", "arguments": "{}"}]}),
        ({"gen_ai.tool.name": "find", "input.value": text(ARGS), "output.value": text(RESULT)},),
        chat([USER], SAYS),
    ),
    "span events": jaeger(
        (
            CHAT,
            ("gen_ai.user.message", {"content": text([{"text": USER["content"]}])}),
            ("gen_ai.choice", {"message": text([TOOL_USE])}),
        ),
        (
            {"gen_ai.tool.name": "find"},
            ("gen_ai.tool.message", {"content": text(ARGS)}),
            ("gen_ai.choice", {"message": text([{"text": text(RESULT)}])}),
        ),
        (CHAT, ("gen_ai.choice", {"gen_ai.event.content": text({"message": SAYS})})),
    ),
}


@pytest.mark.parametrize("form", RIGHT)
def test_each_form_gives_the_whole_exchange_and_no_remark(form):
    case, remarks = imported(RIGHT[form])
    assert (case["input"], remarks) == (USER["content"], [])
    assert case["notes"] == f'Called find {{"code":"P-7"}}\nReplied: {REPLY}'
    assert case["world"]["tools"]["find"]["replay"] == [{"args": ARGS, "returns": RESULT}]


@pytest.mark.parametrize(
    ("document", "remark"),
    [
        (around(("FIND", ARGS, None)), "lacks the result of: find"),
        (around(("tool.pay", ARGS, RESULT)), "the step tool.pay"),
        (langfuse(("llm", [USER], ASKS | {"content": "One moment."})), "no final reply"),
        (langfuse(("llm", [USER], None)), "the model's answer in llm"),
        (langfuse(("llm", [USER], SAYS | {"finish_reason": "tool_calls"})), "calls that the model"),
        (langfuse(("llm", [USER], "Action: pay\nAction Input: 5")), "a call of pay"),
        (langfuse(("llm", [USER, ASKS, GIVEN, SAYS, USER], SAYS)), "a call of find"),
        (langfuse(("llm", "role='user' content='Hi'", SAYS)), "the roles in the prompt"),
        (langfuse(("run", "Hi", "Sorry."), ("llm", [USER], SAYS, 0)), "the trace's output"),
        ([USER, GIVEN, SAYS], "belongs to no call"),
        ([USER, {"role": "critic", "content": "No."}, SAYS], '"critic"'),
        ([USER, {"type": "web_search_call", "id": "w"}, SAYS], '"web_search_call"'),
        ([USER, {"role": "model", "parts": [{"executableCode": {}}]}], '"executableCode"'),
    ],
)
def test_what_is_not_in_the_draft_is_said(document, remark):
    assert any(remark in each for each in imported(document)[1])


def test_a_table_of_observations_may_have_reworded_headings():
    table = "ID,Trace ID,Type,START_TIME,Input,Output\n1,t,generation,2026-03-01,Hi,Hello\n"
    [episode] = read_episodes(table.encode(), "rows.csv")
    assert (episode.messages, episode.reply) == (["Hi"], "Hello")


def test_a_log_that_ends_with_a_goodbye_keeps_its_last_reply():
    assert imported([USER, SAYS, USER])[0]["notes"] == f"Replied: {REPLY}"


def test_a_structured_reply_is_kept_whole():
    reply = text({"message": "No.", "decision": "deny"})
    assert imported(langfuse(("llm", [USER], reply)))[0]["notes"] == f"Replied: {reply}"


def test_a_failed_span_of_jaegers_is_replayed_as_an_error():
    failed = {"gen_ai.tool.name": "find", "error": True, "otel.status_description": "down"}
    case, _ = imported(jaeger(chat([USER], ASKS), (failed,)))
    assert case["world"]["tools"]["find"]["replay"] == [{"args": ARGS, "error": "down"}]


@given(
    st.sampled_from(["name", "toolName", "tool", "function_name"]),
    st.sampled_from(["args", "arguments", "tool_input"]),
    st.lists(st.tuples(st.sampled_from(["steps", "data", "content"]), st.booleans()), max_size=3),
)
def test_a_call_in_any_wrapping_is_drafted_or_said(name, arguments, wrappers):
    value = {name: "pay", arguments: ARGS}
    for key, is_text in wrappers:
        value = {key: text(value) if is_text else [value]}
    case, _ = imported(langfuse(("llm", [USER], SAYS), ("plan", None, value, 0)))
    assert "Not read: what looks like a call of pay" in case["notes"]
