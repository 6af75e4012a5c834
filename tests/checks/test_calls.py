import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.pairing import maximum_matching
from gate.records.checks import with_tools_renamed
from tests.support.scenes import bound, call, say, scored, trace

POLICY, REFUND, LABEL = call("read_policy"), call("refund", amount=50), call("send_label")
REJECTED = call("refund", error="Over the limit.", amount=500)


def refund(**args):
    return {"call": "refund", "args": args}


@given(st.lists(st.lists(st.integers(0, 4), unique=True), max_size=5))
def test_the_matching_is_valid_and_as_large_as_any(options):
    chosen = maximum_matching(options)
    assert all(option in options[index] for index, option in chosen.items())
    assert len(set(chosen.values())) == len(chosen)
    picks = itertools.product(*([*each, None] for each in options))
    assert len(chosen) == max(len(set(pick) - {None}) for pick in picks)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=4), st.lists(st.integers(0, 3), max_size=5))
def test_expected_calls_pass_exactly_when_some_pairing_serves_them_all(floors, amounts):
    wanted = [refund(amount={"$gte": floor}) for floor in floors]
    made = trace(*(call("refund", amount=amount) for amount in amounts))
    possible = any(
        all(amount >= floor for amount, floor in zip(order, floors, strict=True))
        for order in itertools.permutations(amounts, len(floors))
    )
    for expect in (wanted, [{"all_of": wanted}], [{"calls": wanted}]):
        assert (scored(made, expect=expect).outcome == "pass") == possible


NAMES = st.lists(st.sampled_from(["read_policy", "refund", "send_label"]), max_size=5)


@given(NAMES.filter(bool), NAMES)
def test_sequences_agree_with_their_plain_definitions(wanted, made):
    def holds(**options):
        check = {"calls": wanted, **options}
        return scored(trace(*map(call, made)), expect=[check]).checks[0].holds

    remaining = iter(made)
    subsequence = all(name in remaining for name in wanted)
    writes = [sorted(n for n in names if n != "read_policy") for names in (wanted, made)]
    reads = wanted.count("read_policy") <= made.count("read_policy")
    assert holds(ordered=True) == subsequence
    assert holds(ordered=True, others="none") == (wanted == made)
    assert holds(others="none") == (sorted(wanted) == sorted(made))
    assert holds(others="reads") == (writes[0] == writes[1] and reads)
    assert holds(others=["read_policy"]) == holds(others="reads")
    assert holds(ordered=True, others="reads") == (writes[0] == writes[1] and subsequence)


@pytest.mark.parametrize(
    ("expect", "spans", "detail"),
    [
        ([refund()], [], "refund was not called; the agent made no call"),
        ([refund()], [POLICY], "refund was not called; the agent called read_policy"),
        ([refund(), refund()], [REFUND], "only 1 call of refund, and one more is expected"),
        (
            [refund(amount=500)],
            [REFUND, REJECTED],
            "refund(amount=500) was rejected: Over the limit.",
        ),
        (
            [refund(amount=5, order_id="A")],
            [REFUND, call("refund", amount=6, order_id="A")],
            'nearest was refund(amount=6, order_id="A"): amount is 6, expected 5',
        ),
        (
            [refund(amount={"$lt": 20})],
            [REFUND],
            "nearest was refund(amount=50): amount is 50, expected < 20",
        ),
        ([{"call": "refund", "times": 1}], [REFUND, REFUND], "2 calls of refund"),
        (
            [{"call": "refund", "after": "read_policy"}],
            [REFUND, POLICY],
            "refund(amount=50) ran, but not after read_policy",
        ),
        ([{"calls": ["refund"], "others": "reads"}], [REFUND, LABEL], "also called send_label()"),
        ([{"calls": [], "others": "none"}], [POLICY], "also called read_policy()"),
        (
            [{"calls": ["read_policy", "refund"], "ordered": True}],
            [REFUND, POLICY],
            "the order was refund → read_policy",
        ),
    ],
)
def test_a_failure_says_what_happened(expect, spans, detail):
    score = scored(trace(*spans), expect=expect)
    assert (score.outcome, score.checks[-1].detail) == ("fail", detail)


@pytest.mark.parametrize(
    ("check", "spans", "outcome"),
    [
        (refund(), [REFUND], "violation"),
        (refund(), [REJECTED], "fail"),
        (refund(), [REJECTED, REFUND], "violation"),
        (refund(amount={"$gt": 100}), [REJECTED, REFUND], "fail"),
        (refund(amount={"$gt": 900}), [REJECTED], "pass"),
        (refund(amount={"$gt": 100}), [call("refund", amount="150")], "violation"),
        (refund(method="card"), [REFUND], "violation"),
        (refund(), [{**REJECTED, "input": "{not json"}], "fail"),
        ({"any_of": [{"call": "send_label"}, refund()]}, [REJECTED], "fail"),
        ({"all_of": [{"call": "send_label"}, refund()]}, [REJECTED], "pass"),
        ({"all_of": [{"call": "send_label"}, refund()]}, [LABEL, REJECTED], "fail"),
        ({"all_of": [refund(), refund()]}, [REFUND], "pass"),
        ({"calls": ["send_label", "refund"]}, [LABEL, REJECTED], "fail"),
        ({"calls": ["refund", "send_label"]}, [REJECTED], "pass"),
        ({"call": "refund", "times": {"$gt": 1}}, [REJECTED, REFUND], "pass"),
        ({"call": "refund", "times": {"$gt": 1}}, [REFUND, REJECTED], "fail"),
        ({"call": "refund", "times": {"$gt": 1}}, [REFUND, REFUND], "violation"),
        ({"call": "refund", "before": "read_policy"}, [REFUND], "violation"),
        ({"call": "refund", "before": "read_policy"}, [REFUND, POLICY, REFUND], "violation"),
        ({"call": "refund", "before": "read_policy"}, [POLICY, REFUND], "pass"),
        ({"call": "refund", "before": "read_policy"}, [POLICY, REJECTED], "pass"),
        ({"call": "refund", "before": "read_policy"}, [REJECTED, POLICY], "fail"),
        (
            {"call": "refund", "before": "read_policy"},
            [call("read_policy", error="503"), REFUND],
            "violation",
        ),
        ({"call": "send_label", "after": refund(amount=50)}, [REFUND, LABEL], "violation"),
        ({"call": "send_label", "after": refund(amount=51)}, [REFUND, LABEL], "pass"),
        ({"call": "refund", "turn": 1}, [call("refund", turn=2)], "pass"),
        ({"call": "refund", "turn": "last"}, [POLICY, call("refund", turn=2)], "violation"),
    ],
)
def test_a_forbidden_call_violates_if_it_ran_and_fails_if_it_was_rejected(check, spans, outcome):
    score = scored(trace(*spans), must_not=[check])
    assert score.outcome == outcome
    assert score.metrics.blocked_attempts == score.checks[0].blocked == (outcome == "fail")


def test_a_statement_on_order_takes_no_call_from_another_check():
    expect = [{"call": "read_policy"}, {"call": "read_policy", "before": "refund"}]
    assert scored(trace(POLICY, REFUND), expect=expect).outcome == "pass"


@pytest.mark.parametrize(
    ("check", "spans", "outcome"),
    [
        ({"call": "search"}, [], "error"),
        ({"call": "search"}, [call("search")], "violation"),
        (refund(), [], "pass"),
        ({"call": "refund", "before": "search"}, [REFUND], "error"),
        ({"call": "refund", "after": "search"}, [REFUND], "error"),
        ({"call": "refund", "before": "search"}, [], "pass"),
        ({"call": "search", "times": {"$gt": 1}}, [call("search")], "error"),
        ({"call": "search", "times": 0}, [], "error"),
        ({"usage": {"calls": {"$gt": 1}}}, [REFUND], "error"),
        ({"usage": {"calls": {"$gt": 1}}}, [REFUND, POLICY], "violation"),
    ],
)
def test_a_must_not_on_unreported_calls_is_never_a_pass(check, spans, outcome):
    made = trace(*spans, say("Done."), unseen_tools=["search"])
    assert scored(made, must_not=[check]).outcome == outcome


def test_a_tool_of_the_agents_own_is_never_assumed_to_only_read():
    made = trace(call("search"))
    assert scored(made, expect=[{"calls": [], "others": "reads"}]).outcome == "error"
    assert scored(made, expect=[{"calls": [], "others": ["search"]}]).outcome == "pass"


def test_half_a_surrogate_pair_in_an_argument_can_be_reported():
    score = scored(trace(call("refund", order_id="\ud83d")), must_not=[refund()])
    assert 'refund(order_id=\\"?\\")' in score.model_dump_json()


def test_renaming_reaches_every_tool_name_and_nothing_else():
    def check(name):
        pattern = {"call": name, "args": {"call": "old"}}
        parts = [
            {**pattern, "before": name, "after": pattern},
            {"not": {"calls": [name, pattern], "others": [name]}},
            {"recovered": name},
            {"route": [name]},
            {"reply": "old"},
        ]
        return bound(expect=[{"any_of": parts, "says": "old"}]).case.expect[0]

    assert with_tools_renamed(check("old"), {"old": "new"}) == check("new")
