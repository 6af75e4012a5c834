from urllib.parse import urlsplit

import pytest

from gate.providers.prices import ModelPricing
from tests.providers.harness import ANTHROPIC, EVERY_API, RESPONSES, chat, played, spans
from tests.support.provider import Raw, Say

PRICES = {"small": {"input": 10, "output": 100, "cached": 1, "cache_write": 20}}
COUNTS = {"prompt_tokens": 100, "completion_tokens": 20}


def usage(answer, **settings):
    return spans(played(answer, **settings)[0], "model")[0].usage


@pytest.mark.parametrize("api", EVERY_API)
def test_cached_tokens_are_inside_the_input_and_cost_less(api):
    used = usage(Say("Hi", tokens=(1000, 10), cached=900), api=api, prices=PRICES)
    assert (used.input_tokens, used.cached_tokens, used.output_tokens) == (1000, 900, 10)
    assert used.cost == pytest.approx((100 * 10 + 900 * 1 + 10 * 100) / 1e6)


def test_writes_to_the_cache_are_counted_in_every_format():
    details = {"cached_tokens": 30, "cache_write_tokens": 50}
    by_chat = chat({"content": "Hi"}, usage=COUNTS | {"prompt_tokens_details": details})
    counts = {"input_tokens": 100, "output_tokens": 20, "input_tokens_details": details}
    by_responses = Raw({"output": [{"type": "message", "content": []}], "usage": counts})
    counts = {"input_tokens": 20, "output_tokens": 20, "cache_read_input_tokens": 30}
    by_anthropic = Raw({"content": [], "usage": counts | {"cache_creation_input_tokens": 50}})
    used = usage(by_chat, prices=PRICES)
    assert used.cost == pytest.approx((20 * 10 + 30 * 1 + 50 * 20 + 20 * 100) / 1e6)
    assert usage(by_responses, api=RESPONSES, prices=PRICES) == used
    assert usage(by_anthropic, api=ANTHROPIC, prices=PRICES) == used


def test_no_price_or_no_count_is_unpriced_and_never_zero():
    assert usage(Say("Hi")).cost is None
    assert usage(chat({"content": "Hi"}), prices=PRICES).cost is None


def test_the_users_price_beats_the_providers_bill():
    billed = chat({"content": "Hi"}, usage=COUNTS | {"cost": 0.5})
    assert usage(billed).cost == 0.5
    assert usage(billed, prices=PRICES).cost == pytest.approx(0.003)


@pytest.mark.parametrize(
    ("model", "url", "dollars"),
    [
        ("gpt-4o-2024-08-06", "https://api.openai.com/v1/responses", 0.025 * 1.5),
        ("claude-sonnet-4-20250514", "https://api.anthropic.com/v1/messages", 0.03 * 1.1),
        ("openai/gpt-4o-2024-08-06", "https://proxy.example/v1/responses", 0.025 * 1.5),
        ("no-such-model", "https://api.openai.com/v1/responses", None),
        ("mistral-small", "http://127.0.0.1:11434/v1/responses", None),
    ],
)
def test_the_price_list_which_is_read_from_disk(model, url, dollars):
    used = {"input_tokens": 20_000, "cached_tokens": 10_000, "cache_write_tokens": 0}
    cost = ModelPricing(model, urlsplit(url), {}).cost(used | {"output_tokens": 0})
    assert cost == (dollars and pytest.approx(dollars))


@pytest.mark.parametrize(
    ("content", "counts", "output", "reasoning"),
    [
        ("Hi", {"completion_tokens_details": {"reasoning_tokens": 15}}, 20, 15),
        ("Hi", {"total_tokens": 150}, 50, 30),
        ("<think>abcdef</think>Hi", {}, 20, 15),
        ("Hi", {"completion_tokens_details": None, "prompt_tokens_details": None}, 20, 0),
    ],
)
def test_reasoning_is_counted(content, counts, output, reasoning):
    used = usage(chat({"content": content}, usage=COUNTS | counts))
    assert (used.output_tokens, used.reasoning_tokens) == (output, reasoning)


@pytest.mark.parametrize(
    "told",
    [
        {"timings": {"prompt_ms": 500, "predicted_ms": 2000}},
        {"usage": COUNTS | {"prompt_time": 0.5, "completion_time": 2}},
        {"time_info": {"prompt_time": 0.5, "completion_time": 2}},
        {"prompt_eval_duration": 5 * 10**8, "eval_duration": 2 * 10**9},
    ],
)
def test_prefill_and_decode_times(told):
    used = usage(chat({"content": "Hi"}, **{"usage": COUNTS} | told))
    assert (used.prefill_seconds, used.decode_seconds) == pytest.approx((0.5, 2))
