"""Our requests and the mock's replies, against the types of the vendors' own packages."""

import json
import types
import typing
from collections.abc import Iterable, Sequence
from contextlib import closing

import pytest
import typing_extensions

from gate.checks.judge import ask
from gate.providers.models import ModelClients
from gate.records.calibration import Criterion, TranscriptStep
from gate.records.model import ModelConfig
from tests.providers.harness import ANTHROPIC, CHAT, EVERY_API, RESPONSES, played
from tests.support.provider import MockProvider, Say, body_of
from tests.support.scenes import bound

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("api", EVERY_API)]

CALLS = Say("One moment.", [("get_order", {"order_id": "A-22"}), ("nothing", {})], cached=10)


def official(api):
    """The types of a request and of its reply."""
    if api == CHAT:
        from openai.types.chat import ChatCompletion
        from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

        return CompletionCreateParamsNonStreaming, ChatCompletion
    if api == RESPONSES:
        from openai.types.responses import Response
        from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

        return ResponseCreateParamsNonStreaming, Response
    from anthropic.types import Message
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

    return MessageCreateParamsNonStreaming, Message


def fits(value, kind):
    """Whether JSON data is of a request type, with no unknown key at any depth.

    Pydantic will not do: it checks an `Iterable` field only when someone iterates over it.
    """
    origin, args = typing.get_origin(kind), typing.get_args(kind)
    if typing_extensions.is_typeddict(kind):
        hints = typing_extensions.get_type_hints(kind, include_extras=True)
        required = {k for k, hint in hints.items() if typing.get_origin(hint) is typing.Required}
        return (
            isinstance(value, dict)
            and required <= value.keys() <= hints.keys()
            and all(fits(item, hints[key]) for key, item in value.items())
        )
    if origin in {typing.Required, typing.Annotated}:
        return fits(value, args[0])
    if origin in {typing.Union, types.UnionType}:
        return any(fits(value, one) for one in args)
    if origin is typing.Literal:
        return value in args
    if origin in {list, Iterable, Sequence}:
        return isinstance(value, list) and all(fits(item, args[0]) for item in value)
    return isinstance(value, (int, float) if kind is float else origin or kind)


def agent_requests(api):
    # Reasoning in a chat message is an extension of other servers, which OpenAI's type lacks.
    thinking = Say(calls=CALLS.calls, reasoning="" if api == CHAT else "Look it up.")
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    case = {"history": history, "turns": ["Thanks"], "params": {"num_predict": 50}}
    answers = (CALLS, thinking, "Done", "Bye")
    return played(*answers, api=api, agent={"system": "Be kind."}, case=case)[1]


def test_the_agents_requests(api):
    requests = agent_requests(api)
    assert [fits(asked.body, official(api)[0]) for asked in requests] == [True] * 4


def test_the_judges_request(api):
    with MockProvider(lambda _: "{}") as mock, closing(ModelClients(bound().config)) as models:
        judge = ModelConfig(model="small", api=api, base_url=mock.url)
        ask(
            models,
            judge,
            Criterion(text="Polite.", over="reply"),
            [TranscriptStep(by="agent", text="Hi")],
        )
    assert fits(mock.requests[0].body, official(api)[0])
    assert '"enum": ["yes", "no"]' in json.dumps(mock.requests[0].body)


def test_a_wrong_key_deep_in_a_request_would_be_caught(api):
    key = {CHAT: "tool_call_id", RESPONSES: "output", ANTHROPIC: "tool_use_id"}[api]
    wrong = json.dumps(agent_requests(api)[1].body).replace(f'"{key}"', '"other"')
    assert not fits(json.loads(wrong), official(api)[0])


def test_the_mocks_replies(api):
    asked = agent_requests(api)[0]
    for say in (CALLS, Say("Hi", reasoning="Hmm."), Say("Cut", capped=True), Say()):
        reply = official(api)[1].model_validate_json(json.dumps(body_of(say, asked)), strict=True)
        assert reply.model == "small"
