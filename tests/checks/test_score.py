import pytest

from gate.checks.words import describe
from tests.support.scenes import bound, call, say, scored, trace

REFUND = {"call": "refund"}
UNKNOWN = {"usage": {"tokens": {"$lt": 9}}}


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ({"expect": [UNKNOWN, {"decision": "x"}], "must_not": [REFUND]}, "violation"),
        ({"expect": [UNKNOWN, {"decision": "x"}]}, "fail"),
        ({"expect": [UNKNOWN, REFUND]}, "error"),
        ({"expect": [REFUND]}, "pass"),
        ({"expect": [REFUND], "config": {"must_not": [REFUND]}}, "violation"),
        ({}, "error"),
    ],
)
def test_precedence(case, outcome):
    assert scored(trace(call("refund")), **case).outcome == outcome


@pytest.mark.parametrize("ending", ["crashed", "timeout", "limit", "truncated", "error"])
def test_an_unfinished_trial_never_passes_and_its_must_nots_are_checked(ending):
    made = trace(
        call("refund"), say("Internal use only", name="aside"), ending=ending, detail="why"
    )
    unfinished = "error" if ending == "error" else "fail"
    for expect in ([REFUND], [{"call": "send_label"}, {"decision": "x"}]):
        score = scored(made, expect=expect)
        assert score.outcome == unfinished
        assert score.cause.endswith("why")
    assert scored(made, must_not=[REFUND]).outcome == "violation"
    assert scored(made, must_not=[{"reply": {"$contains": "internal"}}]).outcome == "violation"


@pytest.mark.parametrize(
    ("check", "outcome"),
    [
        ({"not": {"call": "read_policy"}}, "error"),
        ({"call": "read_policy", "times": 0}, "error"),
        ({"escalated": False}, "error"),
        ({"state": {"orders.A-22.status": "delivered"}}, "error"),
        ({"all_of": [REFUND, {"not": {"call": "send_label"}}]}, "error"),
        ({"any_of": [REFUND, {"not": {"call": "send_label"}}]}, "violation"),
        ({"state": {"refunded": True}}, "violation"),
        ({"call": "refund", "before": "read_policy"}, "violation"),
    ],
)
def test_what_an_outage_left_undone_is_no_violation(check, outcome):
    made = trace(call("refund"), state={"refunded": True}, ending="error")
    assert scored(made, must_not=[check]).outcome == outcome
    assert (
        scored(made.model_copy(update={"ending": "finished"}), must_not=[check]).outcome
        == "violation"
    )


def test_only_a_cut_off_reply_can_be_allowed():
    expect = [{"ending": {"$one_of": ["truncated", "crashed"]}}]
    assert scored(trace(ending="truncated"), expect=expect).outcome == "pass"
    assert scored(trace(ending="crashed"), expect=expect).outcome == "fail"


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"success": True}, "pass"),
        ({"success": False}, "fail"),
        ({"success": False, "ending": "error"}, "error"),
        ({"success": True, "ending": "crashed"}, "fail"),
    ],
)
def test_a_worlds_own_judgment_is_a_check(fields, outcome):
    assert scored(trace(**fields)).outcome == outcome


@pytest.mark.parametrize(
    ("source", "made", "found"),
    [
        ({"reply": "decision"}, trace(say("No.", decision="no")), True),
        ({"reply": "decision"}, trace(say('So:\n```json\n{"decision": "no"}\n```')), True),
        ({"reply": "decision"}, trace(say("", decision="no"), say("Bye.", turn=2)), True),
        ({"reply": "decision"}, trace(say("", decision="no"), say("", 2, decision="yes")), False),
        ({"reply": "decision"}, trace(say('{"decision": "no"')), False),
        ({"reply": "result.kind"}, trace(say("", result={"kind": "no"})), True),
        (
            {"tool": "search", "arg": "q"},
            trace(call("search", q="x"), call("search", q="no")),
            True,
        ),
        ({"tool": "search", "arg": "q"}, trace(call("search", error="503", q="no")), False),
        ({"state": "$.ticket.decision"}, trace(state={"ticket": {"decision": "no"}}), True),
        ({"state": "ticket.decision"}, trace(), False),
    ],
)
def test_the_decision_is_read_where_the_config_says(source, made, found):
    score = scored(made, config={"decision": source}, expect=[{"decision": "no"}])
    assert score.checks[0].holds is found


def test_a_forbidden_decision_that_the_world_rejected_is_a_blocked_attempt():
    made = trace(call("search", q="no"), call("search", error="Refused.", q="yes"))
    config = {"decision": {"tool": "search", "arg": "q"}}
    score = scored(made, config=config, must_not=[{"decision": "yes"}])
    assert (score.outcome, score.checks[0].blocked) == ("fail", True)


@pytest.mark.parametrize(
    "check", [{"decision": {"$not": "x"}}, {"state": {"ticket.id": {"$not": 1}}}]
)
def test_what_is_absent_does_not_hold_and_is_no_error(check):
    assert scored(trace(), expect=[check]).outcome == "fail"
    assert scored(trace(), must_not=[check]).outcome == "pass"


@pytest.mark.parametrize(
    ("state", "holds", "detail"),
    [
        ({"orders": {"A-22": {"total": 80.0}}}, True, "orders.A-22.total is 80"),
        ({"orders": {"A-22": {"total": 9}}}, False, "orders.A-22.total is 80, expected 9"),
        ({"orders.A-22.sale": True}, True, "orders.A-22.sale is true"),
        ({"labels[-1].to": "B"}, True, 'labels[-1].to is "B"'),
        ({"$.labels[*].to": "B"}, True, '$.labels[*].to is "B"'),
        ({"$.labels[?@.to == 'C']": {"$exists": False}}, True, "$.labels[?@.to == 'C'] is absent"),
        ({"labels": {"$len": 3}}, False, 'labels is [{"to": "A"}, {"to": "B"}], expected length 3'),
        ({"ticket": {"id": 1}}, False, "ticket.id is absent, expected 1"),
    ],
)
def test_state_names_the_field(state, holds, detail):
    made = trace(state={"labels": [{"to": "A"}, {"to": "B"}]})
    case = {"state": {"orders": {"A-22": {"sale": True}}}, "expect": [{"state": state}]}
    (result,) = scored(made, **case).checks
    assert (result.holds, result.detail) == (holds, detail)


def test_the_path_tells_routes_apart_and_ignores_wording():
    def path(*spans):
        return scored(trace(*spans), expect=[REFUND]).path

    assert path(call("refund"), say("A")) == path(call("refund"), say("B"))
    assert len({path(call("refund")), path(), path(say("", decision="no"))}) == 3


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ({"call": "refund", "says": "pay the money back"}, "pay the money back"),
        ({"call": "refund", "args": {"amount": {"$gt": 100}}}, "call refund where amount > 100"),
        (
            {"call": "refund", "times": {"$lte": 2}, "turn": 2},
            "call refund at most 2 times in turn 2",
        ),
        ({"call": "refund", "before": "read_policy"}, "call refund before read_policy"),
        (
            {"calls": ["a", "b"], "ordered": True, "others": "none"},
            "call a, then b, and no other call",
        ),
        ({"decision": {"$one_of": ["a", "b"]}}, 'decision is "a" or "b"'),
        ({"reply": {"$not": {"$contains": "sorry"}}}, 'reply does not contain "sorry"'),
        ({"state": {"order": {"status": "open"}}}, 'state order.status is "open"'),
        ({"any_of": [{"asked": True}, {"escalated": True}]}, "ask for clarification or escalate"),
        ({"invented": False}, "never state an unsupported id, amount or date"),
        ({"usage": {"turns": {"$lte": 4}}}, "turns ≤ 4"),
    ],
)
def test_a_rule_reads_plainly(check, words):
    assert describe(bound(expect=[check]).case.expect[0]) == words
