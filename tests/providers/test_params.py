import pytest
from pydantic import ValidationError

from gate.providers.client import WIRES
from gate.providers.endpoint import request_url
from gate.providers.params import cap_name, sent_params
from gate.records.model import ModelSettings
from tests.providers.harness import ANTHROPIC, CHAT, EVERY_API, RESPONSES, model_agent, played
from tests.support.provider import MockProvider

OPENAI, AZURE, MISTRAL = "api.openai.com", "shop.openai.azure.com", "api.mistral.ai"


def params(api, host, own, over):
    """What would be sent. Nothing here connects."""
    settings = ModelSettings(api=api, base_url=f"https://{host}/v1", params=own)
    wire = WIRES[api]
    return sent_params(settings, over, cap_name(settings, wire, request_url(settings, wire)))


@pytest.mark.parametrize("spelling", ["num_predict", "max_tokens", "max_completion_tokens"])
@pytest.mark.parametrize(
    ("api", "host", "name"),
    [
        (CHAT, OPENAI, "max_completion_tokens"),
        (CHAT, AZURE, "max_completion_tokens"),
        (CHAT, MISTRAL, "max_tokens"),
        (RESPONSES, OPENAI, "max_output_tokens"),
        (ANTHROPIC, "api.anthropic.com", "max_tokens"),
    ],
)
def test_a_cases_cap_is_spelt_for_the_endpoint(api, host, name, spelling):
    assert params(api, host, {"max_output_tokens": 9}, {spelling: 5}) == {name: 5}


@pytest.mark.parametrize("host", [OPENAI, MISTRAL])
@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
def test_the_agents_own_chat_spelling_overrides_the_endpoints(host, name):
    assert params(CHAT, host, {name: 9}, {"num_predict": 5}) == {name: 5}


def test_a_case_changes_adds_and_removes_params():
    own = {"temperature": 1, "seed": 3, "reasoning": {"effort": "low", "summary": "auto"}}
    over = {"seed": None, "top_p": 0.5, "reasoning": {"effort": "high"}, "num_predict": -1}
    assert params(RESPONSES, OPENAI, own | {"max_tokens": 9}, over) == {
        "temperature": 1,
        "top_p": 0.5,
        "reasoning": {"effort": "high", "summary": "auto"},
    }


def test_anthropics_required_cap_leaves_room_for_a_thinking_budget():
    thinking = {"type": "enabled", "budget_tokens": 10_000}
    assert (
        params(ANTHROPIC, "api.anthropic.com", {"thinking": thinking}, {})["max_tokens"] == 18_192
    )


@pytest.mark.parametrize("api", EVERY_API)
def test_nothing_is_sent_by_default(api):
    _, (asked,) = played("Hi", api=api)
    required = {"max_tokens"} if api == ANTHROPIC else set()
    assert asked.body.keys() - {"model", "messages", "input", "tools"} == required
    assert not {"authorization", "x-api-key"} & asked.headers.keys()


def test_params_reach_the_request_and_the_providers_own_tools_join_the_worlds():
    agent = {"params": {"temperature": 1, "tools": [{"type": "web_search"}]}, "tools": ["refund"]}
    case = {"params": {"temperature": 0, "num_predict": 7}}
    _, (asked,) = played("Hi", api=RESPONSES, agent=agent, case=case)
    assert (asked.body["temperature"], asked.body["max_output_tokens"]) == (0, 7)
    assert [tool["type"] for tool in asked.body["tools"]] == ["function", "web_search"]


@pytest.mark.parametrize(
    ("api", "given", "expected"),
    [
        (CHAT, None, "https://api.openai.com/v1/chat/completions"),
        (ANTHROPIC, None, "https://api.anthropic.com/v1/messages"),
        (CHAT, "http://box:11434", "http://box:11434/v1/chat/completions"),
        (CHAT, "http://box/v1beta/openai/", "http://box/v1beta/openai/chat/completions"),
        (CHAT, "http://box/v1/chat/completions", "http://box/v1/chat/completions"),
        (RESPONSES, f"https://{AZURE}", f"https://{AZURE}/openai/v1/responses"),
        (ANTHROPIC, "http://box/anthropic", "http://box/anthropic/v1/messages"),
    ],
)
def test_addresses(api, given, expected):
    assert request_url(ModelSettings(api=api, base_url=given), WIRES[api]).geturl() == expected


@pytest.mark.parametrize(
    ("key", "header", "value"),
    [("k-1", "api-key", "k-1"), ("eyJ0", "authorization", "Bearer eyJ0")],
)
def test_an_azure_deployment_keeps_its_version(key, header, value, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", key)
    with MockProvider(lambda _: "Hi") as mock:
        url = mock.url.replace("/v1", "/openai/deployments/desk?api-version=2024-10-21")
        with model_agent(url, agent={"api_key_env": "MODEL_KEY"}) as trial:
            trial()
    (asked,) = mock.requests
    assert asked.path == "/openai/deployments/desk/chat/completions?api-version=2024-10-21"
    assert {k: v for k, v in asked.headers.items() if key in v} == {header: value}


@pytest.mark.parametrize(
    "fields",
    [
        {"base_url": "localhost:11434"},
        {"base_url": "http://box:port/v1"},
        {"base_url": "https://me:secret@box/v1"},
        {"params": {"stream": True}},
    ],
)
def test_settings_that_cannot_work_are_refused(fields):
    with pytest.raises(ValidationError):
        ModelSettings(**fields)
