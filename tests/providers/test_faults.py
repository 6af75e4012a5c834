import json
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.providers.faults import AttemptFailed, parse_response, wait_for_reset


def fault(status, body=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with pytest.raises(AttemptFailed) as raised:
        parse_response(status, headers, json.dumps(body or error()).encode())
    return raised.value


def error(message="Failed.", **fields):
    return {"error": {"message": message, **fields}}


def gemini_quota(period):
    quota = {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}]}
    return [error(code=429, details=[quota, {"retryDelay": "7s"}])]


@pytest.mark.parametrize(
    ("status", "body", "remedy"),
    [
        *((status, None, "retry") for status in (408, 409, 500, 502, 503, 529)),
        *((status, None, "give-up") for status in (400, 413, 422)),
        *((status, None, "stop") for status in (301, 401, 402, 403, 404)),
        (429, error(code="slow_down"), "slow-down"),
        (503, error(code="server_is_overloaded"), "retry"),
        (429, error(code="insufficient_quota"), "stop"),
        (429, error(code="credit_balance_exhausted"), "stop"),
        (429, error(details={"error_code": "enforced_spend_limit_reached"}), "stop"),
        (400, error(type="billing_error"), "stop"),
        (400, error("Your credit balance is too low."), "stop"),
        (400, error("You have reached your specified API usage limits."), "stop"),
        (400, error("You have reached your specified workspace API usage limits."), "stop"),
        (429, gemini_quota("Day"), "stop"),
        (429, gemini_quota("Minute"), "slow-down"),
        (400, [error("API key not valid.")], "stop"),
        (403, error("Your input was flagged."), "blocked"),
        (403, error("Your account was flagged."), "stop"),
        (400, error(code="content_filter"), "blocked"),
        (400, error(code="400", innererror={"code": "ResponsibleAIPolicyViolation"}), "blocked"),
        (400, error("Output blocked by content filtering policy"), "blocked"),
        (200, error(code="misalignment_policy_violation"), "blocked"),
        (400, error("Unknown parameter.", param="content_filter"), "give-up"),
        (500, error(code="content_filter"), "retry"),
        (429, error("Rate limit exceeded: free-models-per-day."), "stop"),
        (400, error(code="context_length_exceeded"), "too-long"),
        (400, error("input length and `max_tokens` exceed context limit"), "too-long"),
        (400, [error("The input token count (1200000) exceeds the maximum number")], "too-long"),
        (400, error(code="tool_use_failed", failed_generation="invalid_api_key"), "malformed"),
        (400, error(code="json_validate_failed"), "malformed"),
        (500, {"error": "error parsing tool call: raw='{'"}, "malformed"),
        (500, error("Failed to parse tool call arguments as JSON"), "malformed"),
        (500, error("unexpected tokens remaining in message header"), "malformed"),
        (500, error("The model produced invalid content."), "malformed"),
        (424, error("Model produced invalid sequence as part of ToolUse."), "malformed"),
        (200, error(code="tool_use_failed"), "malformed"),
        (200, error(code=429), "slow-down"),
        (200, error(code=401), "stop"),
        (200, error(code="400"), "give-up"),
        (200, error(type="overloaded_error"), "retry"),
        (200, error(type="rate_limit_error"), "slow-down"),
        (200, {"error": "model runner crashed"}, "retry"),
        (200, {"choices": [{"message": {"content": "It"}, **error(code=502)}]}, "retry"),
    ],
)
def test_each_error_gets_its_remedy(status, body, remedy):
    assert fault(status, body).remedy == remedy


def test_the_models_own_words_are_never_read_as_a_fault():
    body = {"choices": [{"message": {"content": "insufficient_quota"}}], "error": None}
    assert parse_response(200, {}, json.dumps(body).encode()) == body
    assert fault(200, body | error(code=502)).remedy == "retry"


def test_the_should_retry_header_overrides_the_status():
    assert fault(500, x_should_retry="false").remedy == "give-up"
    assert fault(400, x_should_retry="true").remedy == "retry"


def test_the_should_retry_header_does_not_hide_a_full_context_window():
    assert fault(400, error("prompt is too long"), x_should_retry="false").remedy == "too-long"


def test_a_model_that_takes_tools_only_on_responses_says_so():
    said = "Function tools with reasoning_effort are not supported. Use /v1/responses instead."
    refused = fault(400, error(said))
    assert refused.remedy == "stop"
    assert "api: openai-responses" in str(refused)


def test_the_cause_behind_a_router_is_shown():
    assert "Bad schema" in str(fault(400, error(metadata={"raw": "Bad schema"})))


def test_how_long_to_wait():
    soon = datetime.now(UTC) + timedelta(seconds=100)
    assert fault(429, retry_after_ms="250", retry_after="9").wait == 0.25
    assert fault(429, retry_after="9").wait == 9
    assert 30 < fault(503, retry_after=format_datetime(soon, usegmt=True)).wait <= 100
    assert fault(429, retry_after="Sun, 06 Nov 1994 08:49:37 GMT").wait == 0
    assert fault(429, gemini_quota("Minute")).wait == 7
    assert fault(429, retry_after="soon").wait is None
    assert fault(429, retry_after="nan").wait is None


def test_a_very_long_wait_ends_the_run():
    refused = fault(429, retry_after="3600")
    assert (refused.remedy, "3600 s" in str(refused)) == ("stop", True)


def test_only_a_limit_that_is_used_up_is_waited_for():
    headers = {
        "x-ratelimit-remaining-requests": "0",
        "x-ratelimit-reset-requests": "0m7.5s",
        "x-ratelimit-remaining-tokens": "12",
        "x-ratelimit-reset-tokens": "6m0s",
    }
    assert wait_for_reset(headers) == 7.5
    assert wait_for_reset(headers | {"x-ratelimit-remaining-requests": "1"}) is None
    soon = (datetime.now(UTC) + timedelta(seconds=100)).strftime("%Y-%m-%dT%H:%M:%SZ")
    limit = "anthropic-ratelimit-input-tokens"
    assert 30 < wait_for_reset({f"{limit}-remaining": "0", f"{limit}-reset": soon}) <= 100


@pytest.mark.parametrize("name", ["x-ratelimit-reset", "ratelimit-reset"])
def test_a_lone_reset_header_may_be_a_wait_or_a_unix_time(name):
    soon = time.time() + 50
    for reset in (50, int(soon), int(soon * 1000)):
        assert 20 < fault(429, **{name: str(reset)}).wait <= 50
        assert fault(200, error(code=429, metadata={"headers": {name.upper(): reset}})).wait > 20
        assert fault(503, **{name: str(reset)}).wait is None
        assert wait_for_reset({name: str(reset)}) is None
    assert fault(429, **{name: str(int(soon - 100))}).wait is None


def test_a_distant_reset_alone_does_not_end_the_run():
    limited = fault(429, x_ratelimit_remaining_tokens="0", x_ratelimit_reset_tokens="6m0s")
    assert (limited.remedy, limited.wait) == ("slow-down", 60)


KEYS = st.sampled_from(["error", "choices", "message", "code", "type", "metadata", "raw"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.sampled_from([200, 400, 429, 500]), JSON, st.text(max_size=12))
def test_any_response_is_an_answer_or_a_fault(status, body, wait):
    try:
        answer = parse_response(status, {"retry-after": wait}, json.dumps(body).encode())
    except AttemptFailed as refused:
        assert refused.wait is None or refused.wait >= 0
    else:
        assert (status, answer) == (200, body)
