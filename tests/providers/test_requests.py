"""Custom headers, and the field with which the judge and the played user ask for JSON."""

import json

import pytest
from pydantic import ValidationError

from gate.errors import Unmeasured
from gate.records.model import ModelConfig
from tests.providers.harness import ANTHROPIC, CHAT, EVERY_API, RESPONSES, played
from tests.providers.test_models import ask
from tests.support.provider import Fail, MockProvider

SCHEMA, ANY_JSON = {"type": "object"}, {"type": "json_object"}
TOKEN = "gateway-token-1234"


def header(asked, name):
    return {key.lower(): value for key, value in asked.headers.items()}.get(name)


@pytest.mark.parametrize("api", EVERY_API)
def test_headers_are_sent_and_a_secret_one_is_hidden(api, monkeypatch):
    monkeypatch.setenv("GATEWAY", f"Bearer {TOKEN}\n")
    headers = {"Anthropic-Version": "next", "Authorization": {"env": "GATEWAY"}}
    trace, [asked] = played(Fail(400, f"No {TOKEN}."), api=api, agent={"headers": headers})
    assert header(asked, "anthropic-version") == "next"
    assert header(asked, "authorization") == f"Bearer {TOKEN}"
    assert trace.detail.endswith("No ***.")


@pytest.mark.parametrize("name", ["GATEWAY", "GITHUB_TOKEN"])
def test_a_header_whose_variable_is_unset_or_reserved_sends_nothing(name, monkeypatch):
    monkeypatch.delenv("GATEWAY", raising=False)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    trace, requests = played("Hi", agent={"headers": {"X-Key": {"env": name}}})
    assert (trace.ending, requests, name in trace.detail) == ("error", [], True)


@pytest.mark.parametrize(
    "headers", [{"X Team": "a"}, {"X": "a\nb"}, {"Content-Length": "1"}, {"X": "a", "x": "b"}]
)
def test_a_header_that_cannot_be_sent_is_refused(headers):
    with pytest.raises(ValidationError, match="header"):
        ModelConfig(model="m", headers=headers)


@pytest.mark.parametrize(
    ("api", "params", "sent"),
    [
        (CHAT, {"response_format": ANY_JSON}, {"response_format": ANY_JSON}),
        (CHAT, {"response_format": None}, {}),
        (RESPONSES, {"text": {"format": ANY_JSON}}, {"text": {"format": ANY_JSON}}),
        (RESPONSES, {"text": {"format": None}}, {}),
        (RESPONSES, {"text": None}, {}),
        (
            ANTHROPIC,
            {"output_config": {"format": None, "effort": "low"}},
            {"output_config": {"effort": "low"}},
        ),
    ],
)
def test_params_replace_or_remove_the_schema(api, params, sent):
    _, [asked] = ask("{}", api, SCHEMA, params=params)
    assert {key: asked.body[key] for key in params if key in asked.body} == sent


def test_other_params_beside_the_schema_leave_it():
    _, [asked] = ask("{}", RESPONSES, SCHEMA, params={"text": {"verbosity": "low"}})
    assert asked.body["text"]["verbosity"] == "low"
    assert asked.body["text"]["format"]["schema"] == SCHEMA


def test_a_server_that_refuses_the_schema_gets_advice():
    with pytest.raises(Unmeasured, match=r"params: \{response_format: null\}.*is unavailable"):
        ask(Fail(400, "This response_format type is unavailable."), CHAT, SCHEMA)


@pytest.mark.slow
def test_the_agent_the_judge_and_the_user_each_have_their_own_request(project):
    def respond(asked):
        if header(asked, "x-key") != f"{TOKEN}-{asked.model}":
            return Fail(401)
        if asked.body.get("response_format", ANY_JSON) != ANY_JSON:
            return Fail(400, "This response_format type is unavailable.")
        said = header(asked, "x-key")
        return json.dumps({"verdict": "yes", "reason": said, "message": said, "done": True})

    case = {"id": "a", "input": "Hi", "user": {"goal": "Greet."}, "expect": [{"rubric": "Kind."}]}
    with MockProvider(respond) as mock:
        config, env = {}, {}
        for role in ("agent", "judge", "user"):
            env[f"KEY_{role.upper()}"] = f"{TOKEN}-{role}"
            headers = {"X-Key": {"env": f"KEY_{role.upper()}"}}
            config[role] = {"model": role, "base_url": mock.url, "headers": headers}
            config[role]["params"] = {"response_format": ANY_JSON}
        case["expect"].append({"ending": "finished"})
        project.write("gate.yaml", config)
        project.write("scenarios/cases.json", {"cases": [case]})
        project.gate("run", code=0, env=env)
    assert {asked.model for asked in mock.requests} == set(config)
    assert TOKEN not in json.dumps(project.trials())
