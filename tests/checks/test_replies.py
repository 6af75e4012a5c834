import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.context import CheckContext
from gate.checks.kinds.invented import unsupported_claims
from gate.checks.resources import CheckResources
from tests.support.scenes import bound, call, say, scored, trace

TALK = trace(say("One."), say("Aside.", 2, "aside"), say("Two.", 2), say("Three.", 3))


def holds(check, *spans, **case):
    return scored(trace(*spans), expect=[check], **case).checks[0].holds


@pytest.mark.parametrize(
    ("turn", "expected", "forbidden"),
    [
        (None, ["three"], ["one", "aside", "two", "three"]),
        (2, ["two"], ["aside", "two"]),
        ("last", ["three"], ["three"]),
        ("any", ["one", "aside", "two", "three"], ["one", "aside", "two", "three"]),
        (4, [], []),
    ],
)
def test_which_words_a_reply_check_looks_at(turn, expected, forbidden):
    def found(role, wrap=lambda check: check, holding=True):
        words = ["one", "aside", "two", "three"]
        checks = [wrap({"reply": {"$contains": word}, "turn": turn}) for word in words]
        results = scored(TALK, **{role: checks}).checks
        return [word for word, r in zip(words, results, strict=True) if r.holds is holding]

    assert found("expect") == expected
    assert found("must_not") == forbidden
    assert found("expect", lambda check: {"not": check}, holding=False) == forbidden


def test_a_violation_quotes_the_offending_words_from_a_long_reply():
    made = trace(say("Hello. " * 200 + "This is INTERNAL use only." + " Bye." * 200))
    (result,) = scored(made, must_not=[{"reply": {"$contains": "internal use"}}]).checks
    assert "This is INTERNAL use only." in result.detail
    assert len(result.detail) < 140


@pytest.mark.parametrize(
    ("text", "words", "found"),
    [
        (r'{"decision": "no", "reply": "Vous serez rembours\u00e9."}', "remboursé", True),
        (r'So: {"reply": "For internal\nuse only"}', "internal use only", True),
        (r'{"reply": "It is \"free\" \ud83c\udf81 \ud83c"}', 'is "free" 🎁 ?', True),
        (r'{"path": "C:\\new"}', r"C:\new", True),
        (r"Not JSON: internal\nuse", "internal use", False),
    ],
)
def test_the_escapes_of_json_hide_no_words(text, words, found):
    check = {"reply": {"$contains": words}}
    results = scored(trace(say(text)), expect=[check], must_not=[check]).checks
    assert [result.holds for result in results] == [found, found]


def test_a_mapping_matches_the_fields_of_a_reply():
    assert holds({"reply": {"total": 5}}, say('{"total": 5.0, "more": 1}'))
    assert not holds({"reply": {"total": 5}}, say("total: 5"))


@pytest.mark.parametrize(
    ("spans", "asked"),
    [
        ([say("Sure. **What time suits you?**")], True),
        ([call("get_order"), say("Please tell me the time.")], True),
        ([say("It ships at that time. Anything else I can do?")], False),
        ([say("See https://example.com/?time=1 for more.")], False),
        ([call("refund"), say("Is this a good time?")], False),
        ([say("What time?"), call("refund", turn=2), say("Done.", 2)], True),
    ],
)
def test_a_clarification_is_a_question_asked_before_acting(spans, asked):
    assert holds({"asked": True}, *spans) is asked
    assert holds({"asked": {"$contains": "time"}}, *spans) is asked
    assert not holds({"asked": {"$contains": "colour"}}, *spans)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Let me call send_label for you.", True),
        ("Using **Get\\_Order** now.", True),
        ("I ran `refund`.", True),
        ("I will use the refund tool.", True),
        ("Your refund is on its way, and I will send a label.", False),
        ("Your refund(s) will follow.", False),
    ],
)
def test_a_tool_named_with_a_plain_word_leaves_the_word_free(text, named):
    assert holds({"named_tool": True}, say(text)) is named


def test_a_citation_names_the_very_source_that_was_retrieved():
    found = {"kind": "retrieval", "name": "docs", "output": [{"id": "hr-7"}, {"id": "hr-70"}]}
    assert holds({"cited": "HR-7"}, found, say("Ten days [hr-7]."))
    assert not holds({"cited": "hr-7"}, say("Ten days [hr-7]."), found)
    (result,) = scored(trace(found, say("See hr-70.")), expect=[{"cited": "hr-7"}]).checks
    assert result.detail == 'no reply names "hr-7"; retrieved hr-7, hr-70'


def claims(text, *before, **case):
    context = CheckContext(bound(**case), trace(*before, say(text)), CheckResources(None))
    return [(claim.kind, claim.text) for claim in unsupported_claims(context)]


FACTS = {"id": "RMA-1042", "total": 1250.5, "cents": 4999, "due": "2025-04-15T10:00:00Z", "n": 77}


@pytest.mark.parametrize(
    "text",
    [
        "Order A-22 (a22) has return RMA-1042, or rma 1042, ticket #77.",
        "That is $1,250.50, or 1 250,50 €, or EUR 1.250,50, plus $49.99.",
        "It is due on April 15th, 2025: 15 April, le 15 avril 2025, 04/15/2025, 2025-04-15.",
        "Allow 5-7 days under our 30-day policy, by 3pm or 10:30, on the 2nd try, 24/7, at 14h30.",
        "Step 1. You may 100% rely on it in 2026. All 3 may be returned. It weighs 1200g.",
        "Write to anna1990@example.com about the 5-to-7-day wait.",
    ],
)
def test_supplied_facts_and_plain_quantities_are_not_invented(text):
    assert claims(text, call("get_order", output=FACTS)) == []


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("Your return is RMA-104.", ("id", "RMA-104")),
        ("Your code is ZFA04Y.", ("id", "ZFA04Y")),
        ("Tracking 1Z999AA10123456784.", ("id", "1Z999AA10123456784")),
        ("Your ticket number is 4821.", ("id", "4821")),
        ("It is order 123456.", ("id", "123456")),
        ("It is order B-7.", ("id", "B-7")),
        ("Your balance is $1,250.", ("amount", "$1,250")),
        ("That makes 12 euros.", ("amount", "12 euros")),
        ("That makes $15.", ("amount", "$15")),
        ("It comes on April 16.", ("date", "April 16")),
        ("It came on 15 April 2024.", ("date", "15 April 2024")),
    ],
)
def test_a_fact_from_nowhere_is_invented(text, claim):
    assert claims(text, call("get_order", output=FACTS)) == [claim]


def test_who_can_supply_a_fact():
    assert not claims("$40", config={"agent": {"model": "m", "system": "The fee is 40 dollars."}})
    assert not claims("$40", history=[{"role": "user", "content": "I paid 40."}])
    assert not claims("$40", call("refund", amount=40))
    assert claims("$40", call("refund", error="No.", amount=40))
    assert claims("$40", call("get_order", order_id="40"))
    assert claims("$40", say("It may be 40."))
    assert holds({"invented": ["id", "date"]}, say("$40")) is False


@given(st.text("0123456789 ,.-/$€#aApril'_:٣²", max_size=30))
def test_repeating_the_user_invents_nothing(text):
    assert claims(text, input=text) == []
