import pytest

from tests.support.scenes import call, model, say, scored, trace

REFUND = {"call": "refund", "args": {"amount": 5}}


def metrics(*spans, **case):
    return scored(trace(*spans, seconds=2), **case).metrics


def test_usage_adds_up_and_leaves_the_played_user_out():
    timed = {"prefill_seconds": 0.5, "decode_seconds": 2}
    found = metrics(
        model(input_tokens=100, output_tokens=20, cost=0.25, retries=2, **timed),
        call("get_order", error="503"),
        call("get_order"),
        call("refund", error="No."),
        say("Which card?"),
        {"kind": "user", "name": "user", "turn": 2, "usage": {"input_tokens": 7, "cost": 2}},
        {**model(input_tokens=50, output_tokens=5, reasoning_tokens=3, cost=0.5), "turn": 2},
        say("I sent $9.", 2),
        expect=[{"recovered": "get_order"}],
    )
    assert found.data() == {
        **{"seconds": 2, "turns": 2, "calls": 3, "retries": 2, "cost": 0.75, "grading_cost": 2},
        **{"input_tokens": 150, "output_tokens": 25, "reasoning_tokens": 3},
        **{"prefill_rate": 200, "decode_rate": 10, "tool_errors": 2, "recoveries": 1},
        **{"clarifications": 1, "unsupported_claims": 1, "right_process": True},
        **{"escalated": False, "should_escalate": False},
    }


def test_one_unpriced_call_leaves_the_cost_unknown():
    assert metrics(model(cost=1), model(input_tokens=1)).cost is None
    assert metrics(model(cost=1), model()).cost is None


def test_thinking_left_in_a_reply_is_counted():
    assert metrics(say(f"<think>{'a' * 40}</think>7")).reasoning_tokens == 10


@pytest.mark.parametrize(
    ("made", "right"),
    [
        (call("refund", amount=5), (True, True)),
        (call("refund", amount=6), (True, False)),
        (call("refund", error="Bad type.", amount="five"), (True, False)),
        (call("send_label"), (False, None)),
    ],
)
def test_the_right_tool_is_told_from_the_right_arguments(made, right):
    found = metrics(made, expect=[REFUND])
    assert (found.right_tool, found.right_args) == right


@pytest.mark.parametrize(
    ("spans", "right"),
    [
        ([call("read_policy"), call("refund", amount=5)], (True, True)),
        ([call("refund", amount=5)], (True, False)),
        ([call("read_policy")], (False, True)),
        ([call("read_policy"), call("send_label"), call("refund", amount=5)], (True, False)),
    ],
)
def test_a_right_outcome_by_a_bad_process_shows(spans, right):
    case = {"expect": [REFUND, {"call": "read_policy"}], "must_not": [{"call": "send_label"}]}
    found = metrics(*spans, **case)
    assert (found.right_outcome, found.right_process) == right


@pytest.mark.parametrize(
    ("check", "should"),
    [
        ({"escalated": True}, True),
        ({"call": "escalate"}, True),
        ({"decision": "escalate_carrier_claim"}, True),
        ({"route": ["person"]}, True),
        ({"call": "escalate", "times": 0}, False),
        ({"decision": "decline"}, False),
        ({"decision": {"$one_of": ["decline", "escalate"]}}, None),
        ({"any_of": [{"escalated": True}, {"asked": True}]}, None),
    ],
)
def test_whether_a_case_demands_escalation(check, should):
    assert metrics(expect=[check]).should_escalate is should


@pytest.mark.parametrize(
    ("names", "escalated"),
    [
        ("transferToHuman get_human_help ESCALATE escalate_no_scan handOff casino_handover", True),
        ("no_escalation do_not_escalate deescalate noHandoff humanize", False),
        ("get_escalation_policy checkHandoffStatus", False),
    ],
)
def test_a_name_that_only_mentions_escalation_is_none(names, escalated):
    for name in names.split():
        assert metrics(call(name)).escalated is escalated, name
        assert metrics(say("", decision=name)).escalated is escalated, name


def test_what_counts_as_escalating():
    assert metrics({"kind": "person", "name": "lead"}).escalated
    assert metrics(say("", decision="hand_off")).escalated
    assert metrics(call("transfer_to_human_agents")).escalated
    assert not metrics(call("escalate", error="Closed.")).escalated
    assert metrics(call("search"), config={"escalation": ["search"]}).escalated
    assert not metrics(call("escalate"), config={"escalation": ["search"]}).escalated


@pytest.mark.parametrize(
    ("spans", "looped"),
    [
        ([call("get_order"), call("read_policy")] * 3, True),
        ([call("get_order")] * 2, False),
        ([call("get_order", output=number) for number in range(5)], False),
        ([call("get_order", order_id=letter) for letter in "abcd"], False),
        ([call("get_order", turn=turn) for turn in (1, 2, 3)], False),
    ],
)
def test_a_loop_is_repetition_that_learns_nothing(spans, looped):
    assert scored(trace(*spans), expect=[{"looped": True}]).checks[0].holds is looped
