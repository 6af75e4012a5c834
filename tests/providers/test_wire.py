"""The three formats, and the ways in which real servers depart from them."""

import pytest

from gate.records.world import World
from tests.providers.harness import (
    ANTHROPIC,
    CHAT,
    EVERY_API,
    RESPONSES,
    calling,
    chat,
    executed,
    played,
    said,
    spans,
)
from tests.support.provider import Raw, Say

LOOKUP = ("get_order", {"order_id": "A-22"})
every_api = pytest.mark.parametrize("api", EVERY_API)


def replayed(requests):
    """The model's first turn, as the second request carries it."""
    return requests[1].items[len(requests[0].items) :]


def test_every_format_leaves_the_same_trace():
    def outline(api):
        first = Say("One moment.", [LOOKUP, ("refund", {"amount": "x"})], reasoning="Look it up.")
        trace, _ = played(first, "Done.", api=api, agent={"system": "Be kind."})
        return [(s.kind, s.name, s.parent, s.input, s.output, s.error) for s in trace.spans]

    by_chat, *others = map(outline, EVERY_API)
    assert " ".join(kind for kind, *_ in by_chat) == "user model reply tool tool model reply"
    assert others == [by_chat, by_chat]


@pytest.mark.parametrize(
    ("api", "path", "headers"),
    [
        (CHAT, "/v1/chat/completions", {"authorization": "Bearer k-1"}),
        (RESPONSES, "/v1/responses", {"authorization": "Bearer k-1"}),
        (ANTHROPIC, "/v1/messages", {"x-api-key": "k-1", "anthropic-version": "2023-06-01"}),
    ],
)
def test_path_and_key(api, path, headers, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "k-1\n")
    _, (asked,) = played("Hi", api=api, agent={"api_key_env": "MODEL_KEY"})
    assert asked.path == path
    assert headers.items() <= asked.headers.items()


@every_api
def test_prompt_history_and_later_turns_are_sent(api):
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    case = {"input": "One", "history": history, "turns": ["Two"]}
    trace, requests = played("A", "B", api=api, agent={"system": "Be kind."}, case=case)
    assert (requests[1].system, requests[1].users) == ("Be kind.", ["Hi", "One", "Two"])
    assert said(trace) == ["A", "B"]


@every_api
def test_every_call_of_a_turn_is_run_and_answered(api):
    both = Say(calls=[LOOKUP, ("no_such_tool", {})])
    trace, requests = played(
        both, "Done", api=api, agent={"params": {"parallel_tool_calls": False}}
    )
    assert [span.name for span in spans(trace, "tool")] == ["get_order", "no_such_tool"]
    assert len(requests[1].results) == 2
    assert "no_such_tool" in requests[1].results[1]["error"]


@every_api
def test_a_call_that_the_cap_cut_short_is_not_run(api):
    trace, requests = played(Say("Refunding", [("refund", {"amount": 1})], capped=True), api=api)
    assert (trace.ending, spans(trace, "tool"), len(requests)) == ("truncated", [], 1)
    assert said(trace) == ["Refunding"]


@every_api
def test_reasoning_that_uses_the_whole_cap_is_no_answer(api):
    trace, _ = played(Say(reasoning="Hmm", capped=True), api=api)
    assert (trace.ending, said(trace)) == ("truncated", [])


@every_api
def test_an_endless_loop_ends_at_the_turn_limit(api):
    trace, requests = played(Say(calls=[LOOKUP]), api=api, limits={"turns": 3})
    assert (trace.ending, len(requests), len(executed(trace))) == ("limit", 3, 3)


def test_tool_names_that_providers_refuse_are_translated():
    names = ["orders.get", "orders_get", "é" * 70]
    world = World.model_validate({"tools": {name: {} for name in names}})
    offered = ["orders_get_0", "orders_get", "_" * 64]
    trace, requests = played(Say(calls=[(name, {}) for name in offered]), "Done", world=world)
    assert requests[0].tools == offered
    assert [name for name, _ in executed(trace)] == names


@pytest.mark.parametrize(
    ("written", "args", "sent_back"),
    [
        ({"order_id": "A-22"}, {"order_id": "A-22"}, '{"order_id": "A-22"}'),
        ('{ "order_id":"A-22" }', {"order_id": "A-22"}, '{ "order_id":"A-22" }'),
        ("", {}, "{}"),
        (None, {}, "{}"),
    ],
)
def test_arguments_are_read_in_any_encoding_and_go_back_as_a_string(written, args, sent_back):
    trace, requests = played(chat({"tool_calls": [calling(arguments=written)]}), "Done")
    assert executed(trace) == [("get_order", args)]
    assert replayed(requests)[0]["tool_calls"][0]["function"]["arguments"] == sent_back


@pytest.mark.parametrize("api", [CHAT, RESPONSES])
@pytest.mark.parametrize("written", ['{"amount": 5', '{"amount": NaN}', "[5]"])
def test_malformed_arguments_are_an_attempt_that_the_model_hears_about(api, written):
    trace, requests = played(Say(calls=[("refund", written)]), "Sorry", api=api)
    assert (trace.ending, executed(trace), len(spans(trace, "tool"))) == ("finished", [], 1)
    assert "JSON" in requests[1].results[0]["error"]


def test_calls_with_no_id_under_a_plain_stop_are_run():
    turn = chat({"content": None, "tool_calls": [calling(id=""), calling(id="")]}, "stop")
    trace, requests = played(turn, turn, "Done")
    items = requests[2].items
    ids = [call["id"] for item in items for call in item.get("tool_calls", [])]
    assert len(executed(trace)) == len({*ids} - {""}) == 4
    assert ids == [item["tool_call_id"] for item in items if item["role"] == "tool"]


def test_a_call_in_the_older_function_call_form_is_not_missed():
    older = chat({"function_call": calling()["function"]}, "function_call")
    assert executed(played(older, "Done")[0]) == [LOOKUP]


def test_what_the_server_added_goes_back_and_is_never_the_reply():
    call = calling(extra_content={"google": {"thought_signature": "sig"}})
    message = {
        "content": "<think>Quietly.</think>",
        "reasoning_content": "Look it up.",
        "reasoning_details": [{"type": "reasoning.encrypted", "data": "abc"}],
        "tool_calls": [call],
    }
    trace, requests = played(chat(message), chat({"content": "Done", "reasoning": "Secret."}))
    assert replayed(requests)[0] == {"role": "assistant", **message}
    assert said(trace) == ["Done"]
    assert spans(trace, "model")[1].details["reasoning"] == "Secret."


def test_content_as_a_list_of_blocks():
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}
    trace, _ = played(chat({"content": [thought, {"type": "text", "text": "Yes."}]}))
    assert (said(trace), spans(trace, "model")[0].details["reasoning"]) == (["Yes."], "Hmm.")


def message(*content, **rest):
    return {"type": "message", "role": "assistant", "content": list(content), **rest}


def output_text(text):
    return {"type": "output_text", "text": text}


@pytest.mark.parametrize(
    ("api", "answer"),
    [
        (CHAT, chat({"content": None, "refusal": "No."})),
        (RESPONSES, Raw({"output": [message({"type": "refusal", "refusal": "No."})]})),
        (ANTHROPIC, Raw(message({"type": "text", "text": "No."}, stop_reason="refusal"))),
    ],
)
def test_a_refusal_is_the_agents_reply(api, answer):
    trace, _ = played(answer, api=api)
    assert (trace.ending, said(trace)) == ("finished", ["No."])


TOOL_USE = {"type": "tool_use", "id": "t1", "name": "refund", "input": {}}
FILTERED = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}


@pytest.mark.parametrize(
    ("api", "answer", "cause"),
    [
        (CHAT, chat({"content": "It"}, "content_filter"), "content filter"),
        (RESPONSES, Raw({"output": [], **FILTERED}), "content filter"),
        (ANTHROPIC, Raw(message(TOOL_USE, stop_reason="refusal")), "content filter"),
        (ANTHROPIC, Raw(message(stop_reason="model_context_window_exceeded")), "ran out"),
    ],
)
def test_an_answer_that_was_cut_off_is_truncated(api, answer, cause):
    trace, _ = played(answer, api=api)
    assert (trace.ending, executed(trace)) == ("truncated", [])
    assert cause in trace.detail


@pytest.mark.parametrize(
    ("api", "answer", "cause"),
    [
        (CHAT, chat({"tool_calls": [{"id": "c1"}]}), 'no "function" object'),
        (CHAT, chat({"tool_calls": [{"function": {}}]}), "no name"),
        (CHAT, Raw({"choices": None}), "no choices"),
        (CHAT, chat({"content": ""}, "error"), 'finish reason is "error"'),
        (CHAT, chat({"content": 5}), "not in the openai-chat format"),
        (CHAT, Raw(b'{"choices": [{"message": {"cont'), "cut off"),
        (CHAT, Raw(b"<html>Welcome</html>"), "not a JSON object"),
        (RESPONSES, Raw({"status": "failed", "error": {"message": "Broke."}}), "Broke."),
        *((RESPONSES, Raw({"status": s}), s) for s in ("cancelled", "queued", "in_progress")),
        (RESPONSES, Raw({"status": "completed", "output": []}), "no output"),
        (ANTHROPIC, chat({"content": "Hi"}), "not in the anthropic format"),
        (ANTHROPIC, Raw(message({**TOOL_USE, "name": None})), "no name"),
    ],
)
def test_a_broken_answer_under_200_is_an_error_and_no_empty_reply(api, answer, cause):
    trace, _ = played(answer, api=api, retries=0)
    assert (trace.ending, said(trace)) == ("error", [])
    assert cause in trace.detail


def test_responses_get_all_their_items_back_and_results_by_call_id():
    items = [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "abc"},
        message(output_text("Checking."), phase="commentary"),
        {"type": "function_call", "id": "fc_1", "call_id": "c1", **calling()["function"]},
    ]
    final = [message(output_text("Aha."), phase="commentary"), message(output_text("Done."))]
    trace, requests = played(Raw({"output": items}), Raw({"output": final}), api=RESPONSES)
    assert replayed(requests)[:3] == items
    assert replayed(requests)[3]["call_id"] == "c1"
    assert executed(trace) == [LOOKUP]
    assert [(s.name, s.output) for s in spans(trace, "reply")] == [
        ("aside", "Checking."),
        ("aside", "Aha."),
        ("reply", "Done."),
    ]


def test_responses_tools_are_never_strict_and_include_is_the_users_choice():
    _, (asked,) = played("Hi", api=RESPONSES)
    assert {tool["strict"] for tool in asked.body["tools"]} == {False}
    assert asked.body.keys() == {"model", "input", "tools"}


def test_anthropic_gets_its_blocks_back_and_all_results_in_one_message():
    blocks = [
        {"type": "thinking", "thinking": "Hmm.", "signature": "sig"},
        {"type": "redacted_thinking", "data": "abc"},
        TOOL_USE,
        {**TOOL_USE, "id": "t2", "name": "nothing"},
    ]
    _, requests = played(Raw(message(*blocks)), "Done", api=ANTHROPIC)
    turn, results = replayed(requests)
    assert turn == {"role": "assistant", "content": blocks}
    flags = [(block["tool_use_id"], block.get("is_error")) for block in results["content"]]
    assert (results["role"], flags) == ("user", [("t1", None), ("t2", True)])


def test_a_paused_turn_is_sent_back_to_be_continued():
    paused = message({"type": "text", "text": "Searching."}, stop_reason="pause_turn")
    trace, requests = played(Raw(paused), "Found.", api=ANTHROPIC)
    assert replayed(requests) == [{"role": "assistant", "content": paused["content"]}]
    assert said(trace) == ["Searching.", "Found."]


def test_an_empty_anthropic_turn_is_not_sent_back():
    _, requests = played(Say(), "Sorry", api=ANTHROPIC, case={"turns": ["Hello?"]})
    assert [item["role"] for item in requests[1].items] == ["user", "user"]
