"""Retries, rate limits and giving up, over real connections."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gate.errors import AgentUnavailable, Unmeasured
from tests.providers.harness import EVERY_API, executed, model_agent, played, said, spans
from tests.support.provider import Drop, Fail, MockProvider, Raw, Say, Stall, in_order

REFUND = Say(calls=[("refund", {"amount": 5})])


@pytest.mark.parametrize("api", EVERY_API)
def test_a_retry_repeats_the_request_and_not_the_tool(api):
    trace, requests = played(REFUND, Fail(500), Fail(429), "Done", api=api)
    assert (said(trace), len(executed(trace))) == (["Done"], 1)
    assert requests[1].body == requests[2].body == requests[3].body
    assert [span.usage.retries for span in spans(trace, "model")] == [0, 2]


@pytest.mark.parametrize("retries", [0, 2])
@pytest.mark.parametrize("status", [429, 500])
def test_the_setting_is_the_number_of_retries(status, retries):
    trace, requests = played(Fail(status, "Busy."), retries=retries)
    assert (trace.ending, len(requests)) == ("error", retries + 1)
    assert f"HTTP {status}: Busy." in trace.detail


def test_a_stall_is_retried_and_is_not_the_agents_time():
    trace, _ = played(Stall(), REFUND, Drop(), "Done", limits={"seconds": 2})
    assert (trace.ending, said(trace)) == ("finished", ["Done"])


def test_a_stall_with_no_retry_left_is_an_error_and_no_timeout():
    trace, _ = played(Stall(), limits={"seconds": 0.2}, retries=0)
    assert (trace.ending, "no answer within 0.2 s" in trace.detail) == ("error", True)


def test_a_conversation_too_long_for_the_model_is_the_agents_failure():
    trace, requests = played(Fail(400, "Too long.", "context_length_exceeded"))
    assert (trace.ending, len(requests)) == ("limit", 1)


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [(Fail(401), "api_key_env"), (Fail(429, code="insufficient_quota"), "quota or credit")],
)
def test_a_bad_key_or_spent_quota_stops_every_later_trial(refusal, cause):
    with MockProvider(in_order(refusal)) as mock, model_agent(mock.url) as trial:
        faults = [trial()[1] for _ in range(3)]
    assert all(isinstance(fault, AgentUnavailable) and cause in str(fault) for fault in faults)
    assert len(mock.requests) == 1


@pytest.mark.parametrize("key", [None, " ", "first\nsecond", "clé"])
def test_a_key_that_cannot_be_sent_is_neither_tried_nor_shown(key, monkeypatch):
    monkeypatch.delenv("MODEL_KEY", raising=False)
    if key:
        monkeypatch.setenv("MODEL_KEY", key)
    trace, requests = played("Hi", agent={"api_key_env": "MODEL_KEY"})
    assert (trace.ending, requests) == ("error", [])
    assert "key" in trace.detail
    assert not any(part in trace.detail for part in ("first", "second", "clé"))


def test_a_key_that_the_server_quotes_is_hidden_even_where_the_message_is_cut(monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "sk-" + "7" * 500)
    quoted = Raw(
        {"error": {"message": "No", "metadata": {"raw": "sk-" + "7" * 500 + " is bad"}}}, 400
    )
    trace, _ = played(quoted, agent={"api_key_env": "MODEL_KEY"})
    assert trace.detail.endswith("No: *** is bad")


def test_a_redirect_is_not_followed():
    with MockProvider(lambda _: "Hi") as elsewhere:
        trace, _ = played(Raw(b"", 307, {"location": elsewhere.url + "/chat/completions"}))
    assert (trace.ending, elsewhere.requests) == ("error", [])


@pytest.mark.parametrize(
    "first",
    [
        Fail(429, headers={"retry-after": "0.3"}),
        Say(
            "Hi", headers={"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "300ms"}
        ),
    ],
)
def test_a_rate_limit_header_holds_back_other_trials_too(first):
    answers, times = in_order(first, "Hi"), []

    def respond(asked):
        times.append(time.monotonic())
        return answers(asked)

    with MockProvider(respond) as mock, model_agent(mock.url, retries=0) as trial:
        trial(), trial()
    assert times[1] - times[0] >= 0.3


def test_closing_frees_a_trial_that_waits_on_the_provider():
    arrived = threading.Event()
    with (
        MockProvider(lambda _: arrived.set() or Stall()) as mock,
        ThreadPoolExecutor(1) as pool,
        model_agent(mock.url) as trial,
    ):
        waiting = pool.submit(trial)
        arrived.wait()
        trial.agent.close()
        assert isinstance(waiting.result(timeout=60)[1], Unmeasured)
    assert len(mock.requests) == 1


@pytest.mark.slow
def test_a_closed_port_ends_the_run_after_one_requests_retries():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with model_agent(f"http://127.0.0.1:{reserved.getsockname()[1]}/v1") as trial:
            _, fault = trial()
    assert isinstance(fault, AgentUnavailable)
    assert "could not connect" in str(fault)


@pytest.mark.slow
def test_one_case_that_always_fails_is_not_an_outage():
    def respond(asked):
        return Fail(headers={"retry-after": "0.3"}) if asked.user == "poison" else "Hi"

    with MockProvider(respond) as mock, model_agent(mock.url) as trial:
        assert {type(trial(input="poison")[1]) for _ in range(6)} == {Unmeasured}
        assert trial()[0].ending == "finished"


@pytest.mark.slow
def test_quick_failures_are_not_an_outage_while_a_slow_answer_is_on_its_way():
    arrived, release = threading.Event(), threading.Event()

    def respond(asked):
        if asked.user != "slow":
            return Fail(headers={"retry-after": "0.3"})
        arrived.set()
        return release.wait() and "Hi"

    with (
        MockProvider(respond) as mock,
        model_agent(mock.url) as trial,
        ThreadPoolExecutor() as pool,
    ):
        slow = pool.submit(trial, input="slow")
        arrived.wait()
        faults = {type(trial(input=f"case {n}")[1]) for n in range(6)}
        release.set()
        assert (faults, slow.result()[0].ending) == ({Unmeasured}, "finished")


def test_answers_that_add_up_to_the_time_limit_are_the_agents_timeout():
    def respond(_):
        time.sleep(0.1)
        return REFUND

    with MockProvider(respond) as mock, model_agent(mock.url, limits={"seconds": 1}) as trial:
        assert trial()[0].ending == "timeout"
