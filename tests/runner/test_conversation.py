import contextlib
import json

import pytest

from gate.errors import Unmeasured
from gate.providers.models import ModelClients
from gate.runner.conversation import Conversation
from tests.support.provider import Fail, MockProvider, in_order
from tests.world.opening import bound

ANSWERS = [
    {"asked": ["order number", "reference"], "say": "A-1."},
    {"asked": "size", "say": "Large."},
]


def heard(conversation, *replies):
    return [(answer := conversation.answer(reply)) and answer.text for reply in replies]


@pytest.mark.parametrize(
    ("case", "replies", "expected"),
    [
        ({}, ["Which one?"], [None]),
        ({"turns": ["Two", "Three"]}, ["a", "b", "c"], ["Two", "Three", None]),
        ({"answers": ANSWERS}, ["Your Order Number?", "Order number?"], ["A-1.", None]),
        ({"answers": ANSWERS}, ["Please give me the reference. What size?"], ["A-1. Large."]),
        ({"answers": ANSWERS}, ["I guessed the order number. Is it raining?"], [None]),
        (
            {"answers": ANSWERS, "turns": ["Bye"]},
            ["Size?", "Done.", "Bye"],
            ["Large.", "Bye", None],
        ),
        ({"answers": [{"say": "1"}, {"say": "2"}]}, ["What?", "And?"], ["1", "2"]),
        ({"answers": ANSWERS}, ["Your **order** number (e.g. A-1)?"], ["A-1."]),
        ({"answers": ANSWERS}, ["Please provide:\n- the order number\n- a size"], ["A-1. Large."]),
        ({"answers": ANSWERS}, ["I need the order number, please."], ["A-1."]),
        ({"answers": ANSWERS}, ["<think>What size?</think>Done."], [None]),
        ({"answers": [{"say": "1"}]}, ["Done. Anything else?"], [None]),
    ],
)
def test_a_scripted_user(case, replies, expected):
    assert heard(Conversation(bound(**case), None), *replies) == expected


@contextlib.contextmanager
def played(respond, **case):
    with MockProvider(respond) as mock:
        config = {"user": {"model": "actor", "base_url": mock.url}, "retries": 0}
        staged = bound(config=config, **{"user": {"goal": "You want tea."}} | case)
        with contextlib.closing(ModelClients(staged.config)) as models:
            yield Conversation(staged, models), mock


def move(message, done=False):
    return json.dumps({"message": message, "done": done})


def test_a_model_takes_over_from_the_script_and_sees_only_the_conversation():
    moves = in_order(f"```json\n{move('Green.')}\n```", move("", True))
    with played(moves, turns=["Tea"], expect=[{"decision": "hidden"}]) as (conversation, mock):
        assert heard(conversation, "Yes?", "Which?", "Served.") == ["Tea", "Green.", None]
    assert conversation.closing.input_tokens > 0
    last = mock.requests[-1]
    assert "You want tea." in last.system and "hidden" not in json.dumps(last.body)
    assert json.loads(last.user)[-2:] == [{"user": "Green."}, {"assistant": "Served."}]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [(move("More."), ["More.", "More.", None]), (move("Yes, do.", True), ["Yes, do.", None, None])],
)
def test_a_played_user_stops_at_its_limit_or_after_its_last_word(answer, expected):
    with played(lambda _: answer, user={"goal": "Talk.", "max_turns": 2}) as (conversation, _):
        assert heard(conversation, "a", "b", "c") == expected


@pytest.mark.parametrize("answer", [Fail(500), "Sure!", move(""), '{"message": "Hi", "done": 0}'])
def test_a_played_users_failure_is_unmeasured(answer):
    with played(lambda _: answer) as (conversation, _), pytest.raises(Unmeasured):
        conversation.answer("Yes?")
