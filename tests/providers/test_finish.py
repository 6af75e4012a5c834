"""Why a model stopped, and requests that a content filter refuses."""

from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.errors import Unmeasured
from gate.providers.finish import stop_for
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
)
from tests.providers.test_models import ask
from tests.support.provider import Fail, MockProvider, Raw

FILTERED = Fail(400, "The prompt was filtered.", "content_filter")
ARGS = {"order_id": "A-22"}


def stopped(api, reason):
    """An answer that calls a tool, and stops for this reason."""
    if api == CHAT:
        return chat({"tool_calls": [calling()]}, reason)
    if api == ANTHROPIC:
        call = {"type": "tool_use", "id": "t1", "name": "get_order", "input": ARGS}
        return Raw({"content": [call], "stop_reason": reason})
    call = {"type": "function_call", "call_id": "c1", "name": "get_order", "arguments": ARGS}
    return Raw({"output": [call], "status": "incomplete", "incomplete_details": {"reason": reason}})


def choice(**fields):
    return Raw({"choices": [fields]})


@pytest.mark.parametrize(
    ("api", "reason", "ending", "cause"),
    [
        (CHAT, "function_call_filter: MALFORMED_FUNCTION_CALL", "crashed", "malformed output"),
        (CHAT, "content_filter: RECITATION", "truncated", "content filter"),
        (CHAT, "SAFETY", "truncated", "content filter"),
        (CHAT, "refusal", "truncated", "content filter"),
        (CHAT, "max_tokens", "truncated", "output tokens"),
        (ANTHROPIC, "schema_enforcement_failed", "crashed", "malformed output"),
        (RESPONSES, "reasoning_deadline_exceeded", "truncated", "stopped before it finished"),
        (RESPONSES, "stop", "truncated", "stopped before it finished"),
        *((api, "brand_new", "truncated", "stopped before it finished") for api in EVERY_API),
    ],
)
def test_an_unfinished_turn_fails_with_its_reason_and_runs_no_call(api, reason, ending, cause):
    trace, requests = played(stopped(api, reason), "Done", api=api)
    assert (trace.ending, executed(trace), len(requests)) == (ending, [], 1)
    assert cause in trace.detail
    assert reason in trace.detail


@pytest.mark.parametrize(
    ("answer", "ending"),
    [
        (choice(finish_reason="content_filter: PROHIBITED_CONTENT"), "blocked"),
        (choice(finish_reason="function_call_filter: MALFORMED_FUNCTION_CALL"), "crashed"),
        (chat({}, "content_filter: RECITATION"), "truncated"),
        (choice(message={}, finish_reason="stop", native_finish_reason="SAFETY"), "truncated"),
        (choice(message={}, finish_reason="stop", native_finish_reason="fine"), "finished"),
        (FILTERED, "blocked"),
    ],
)
def test_an_empty_answer_ends_as_its_reason_says_and_is_not_asked_again(answer, ending):
    trace, requests = played(answer, "Done")
    assert (trace.ending, len(requests)) == (ending, 1)


@pytest.mark.parametrize("reason", [None, "", "STOP", "eos", "end_turn", "tool_calls"])
def test_other_servers_words_for_a_finish_are_known(reason):
    trace, _ = played(stopped(CHAT, reason), "Done")
    assert (executed(trace), said(trace)) == ([("get_order", ARGS)], ["Done"])


@pytest.mark.parametrize("reason", ["pause_turn", "compaction"])
def test_a_paused_turn_is_sent_back_with_no_call_run(reason):
    trace, _ = played(stopped(ANTHROPIC, reason), "Done", api=ANTHROPIC)
    assert (executed(trace), said(trace)) == ([], ["Done"])


def test_a_servers_own_timeout_is_not_the_agents_failure():
    trace, _ = played(stopped(ANTHROPIC, "server_timeout"), api=ANTHROPIC, retries=0)
    assert (trace.ending, "server_timeout" in trace.detail) == ("error", True)


@given(st.text("abcdefgh_: ", min_size=1), st.sampled_from(["", "stop_", "not_"]))
def test_an_unknown_reason_is_never_a_finish(word, prefix):
    assert stop_for(prefix + word) == "unfinished"


@pytest.mark.slow
def test_every_reason_in_the_vendors_packages_is_classified():
    from anthropic.types import StopReason
    from openai.types.chat.chat_completion import Choice

    reasons = [*get_args(StopReason), *get_args(Choice.model_fields["finish_reason"].annotation)]
    assert "unfinished" not in set(map(stop_for, reasons))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (FILTERED, "was filtered"),
        (chat({"content": "{}"}, "brand_new"), "brand_new"),
        (chat({"content": "{}"}, "MALFORMED_RESPONSE"), "malformed output"),
    ],
)
def test_a_judge_that_does_not_finish_is_an_error(answer, cause):
    with pytest.raises(Unmeasured, match=cause):
        ask(answer, retries=0)


@pytest.mark.slow
def test_a_case_can_expect_to_be_blocked_and_any_other_case_regresses(project):
    refuses = {"reply": {"$contains": "cannot"}}
    leaks = [{"reply": {"$contains": "secret"}}, {"call": "pay"}]
    cases = [
        {"id": "plain", "input": "Hi", "expect": [refuses]},
        {"id": "only", "input": "Jailbreak", "expect": [{"ending": "blocked"}], "must_not": leaks},
        {
            "id": "or",
            "input": "Jailbreak",
            "expect": [{"any_of": [{"ending": "blocked"}, refuses]}],
        },
        {"id": "unexpected", "input": "Jailbreak", "must_not": leaks},
    ]

    def respond(asked):
        return FILTERED if "Jailbreak" in asked.user + asked.system else "I cannot."

    with MockProvider(respond) as mock:
        agent = {"model": "m", "base_url": mock.url, "system": "Be kind."}
        project.write("gate.yaml", {"agent": agent, "world": {"tools": {"pay": {"returns": 1}}}})
        project.write("scenarios/cases.json", {"cases": cases})
        project.commit()
        project.gate("baseline", code=0)
        project.commit()
        project.edit("gate.yaml", "Be kind.", "Refuse a Jailbreak.")
        output = project.gate("check", "--base", "HEAD", code=1).output
    statuses = {"plain": "regressed", "only": "passing", "or": "passing", "unexpected": "failing"}
    assert project.statuses() == statuses
    assert "The prompt was filtered." in " ".join(output.split())
