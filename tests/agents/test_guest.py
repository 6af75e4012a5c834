"""The functions that a Python agent is given, and how its exceptions are read."""

import inspect
import json

import anthropic
import openai
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.agents.guest.callables import Tools
from gate.agents.guest.errors import error_message
from tests.support.provider import Drop, Fail, MockProvider


def tool(properties, required=()):
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    spec = {"name": "book", "description": "Book a trip.", "parameters": parameters}
    return Tools([spec], lambda name, args: args).book


def test_a_framework_reads_the_schema_back():
    stop = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    book = tool(
        {
            "seats": {"type": "integer", "default": 1},
            "cabin": {"enum": ["first", "second"], "description": "Where to sit."},
            "stops": {"type": "array", "items": stop},
        },
        required=["cabin", "stops"],
    )
    schema = pydantic.TypeAdapter(book).json_schema()
    assert schema["required"] == ["cabin", "stops"]
    assert schema["properties"]["cabin"]["enum"] == ["first", "second"]
    assert schema["properties"]["seats"] == {"default": 1, "title": "Seats", "type": "integer"}
    assert schema["$defs"]["Fields"]["required"] == ["city"]
    assert inspect.getdoc(book) == "Book a trip.\n\nArgs:\n    cabin: Where to sit."


def test_arguments_reach_the_world_as_they_were_meant():
    book = tool({"from": {}, "note": {"type": "string"}, "until": {"type": ["string", "null"]}})
    assert book("Oslo") == book(from_="Oslo", note=None) == {"from": "Oslo"}
    assert book(until=None, unknown=1) == {"until": None, "unknown": 1}


@given(
    st.lists(st.text(max_size=4) | st.sampled_from(["from", "from_", "a-b", "a_b"]), unique=True)
)
def test_any_argument_name_can_be_passed(names):
    book = tool({name: {} for name in names}, required=names)
    aliases = inspect.signature(book).parameters
    assert book(**{alias: n for n, alias in enumerate(aliases)}) == {
        name: n for n, name in enumerate(names)
    }


def test_an_unknown_tool_goes_to_the_world_when_a_model_names_it():
    tools = Tools([], lambda name, args: (name, args))
    assert tools["invented"](a=1) == ("invented", {"a": 1})
    with pytest.raises(AttributeError, match="there is no tool 'typo'"):
        tools.typo  # noqa: B018


@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
@pytest.mark.parametrize(
    ("answer", "key", "cause"),
    [
        (Drop(), "k", "provider"),
        (Fail(429), "k", "provider"),
        (Fail(529), "k", "provider"),
        (Fail(401), "k", "key"),
        (Fail(401), None, "key"),
        (Fail(400), "k", None),
        (Fail(404), "k", None),
    ],
)
def test_sdk_errors_are_classified_by_cause(monkeypatch, tmp_path, sdk, answer, key, cause):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    asked = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "hi"}]}
    with MockProvider(lambda _: answer) as mock, pytest.raises(RuntimeError) as caught:
        settings = {"base_url": mock.url, "api_key": key, "max_retries": 0}
        try:
            if sdk == "openai":
                openai.OpenAI(**settings).chat.completions.create(**asked)
            anthropic.Anthropic(**settings).messages.create(**asked)
        except Exception as error:
            raise RuntimeError("a framework's wrapping") from error
    assert error_message(caught.value).get("cause") == cause


def test_a_connection_error_outside_the_sdk_is_the_agents_fault():
    error = type("APIConnectionError", (ConnectionError,), {"status_code": 503})("no database")
    assert (
        json.dumps(error_message(error))
        == '{"type": "error", "error": "APIConnectionError: no database"}'
    )
