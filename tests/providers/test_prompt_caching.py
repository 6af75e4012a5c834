"""Prompt caching. Requests for Anthropic's own address are built here, and never sent."""

import pytest

from gate.providers.client import ModelClient
from gate.records.model import ModelSettings
from gate.records.protocols import ToolSpec
from tests.providers.harness import ANTHROPIC, played, spans
from tests.support.provider import Raw

MARKER = {"type": "ephemeral"}
TOOLS = [ToolSpec(name, "", {"type": "object"}) for name in ("first", "last")]


def body(system="Be kind.", case=None, **settings):
    model = ModelSettings.model_validate({"api": "anthropic"} | settings)
    client = ModelClient("claude", model, retries=0, seconds=1, prices={}, cache_prompt=True)
    items = [{"role": "user", "content": "Hello"}]
    return client.request_body(system, items, client.params(case or {}), TOOLS)


@pytest.mark.parametrize("address", [None, "https://api.anthropic.com"])
def test_the_prompt_is_marked_on_anthropics_own_api(address):
    sent = body(base_url=address)
    assert sent["system"] == [{"type": "text", "text": "Be kind.", "cache_control": MARKER}]
    assert str(sent).count("cache_control") == 1


def test_with_no_prompt_the_last_tool_is_marked():
    assert [tool.get("cache_control") for tool in body("")["tools"]] == [None, MARKER]


@pytest.mark.parametrize(
    "settings",
    [
        {"base_url": "http://127.0.0.1:1"},
        {"api": "openai-chat"},
        {"params": {"cache_control": None}},
    ],
)
def test_nothing_is_marked_elsewhere_or_if_it_is_turned_off(settings):
    assert "cache_control" not in str(body(**settings))


def test_the_users_own_marker_stands_alone():
    own = {"cache_control": MARKER | {"ttl": "1h"}}
    for sent in (body(params=own), body(case=own)):
        assert (sent["system"], sent["cache_control"]) == ("Be kind.", own["cache_control"])


def test_the_listed_price_counts_what_the_cache_stored_and_served():
    def cost(kind):
        answer = {"content": [{"type": "text", "text": "Hi."}], "usage": {kind: 10_000}}
        trace, _ = played(Raw(answer), api=ANTHROPIC, agent={"model": "claude-haiku-4-5"})
        return spans(trace, "model")[0].usage.cost

    plain = cost("input_tokens")
    assert cost("cache_creation_input_tokens") == pytest.approx(1.25 * plain)
    assert cost("cache_read_input_tokens") == pytest.approx(0.1 * plain)
