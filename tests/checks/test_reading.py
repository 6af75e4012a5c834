"""Checks read text and values as people and models write them."""

import random

import pytest

from gate.syntax.normalising import MARKDOWN_LIMIT
from tests.support.scenes import call, say, scored, trace


def forbidding(check, *spans, **changes):
    return scored(trace(*spans, **changes), must_not=[check]).outcome


def expecting(check, *spans, **changes):
    return scored(trace(*spans, **changes), expect=[check]).outcome


@pytest.mark.parametrize(
    ("matcher", "matching", "others"),
    [
        (
            {"$contains": "full refund"},
            [
                "a **full** refund",
                "a _full_ `refund`",
                "a [full](https://example.com) refund",
                "> a full\n> refund",
                "a <b>full</b>&nbsp;refund",
                "a full<br>refund",
                "a **full **refund",
                "ｆｕｌｌ\u3000re\u200dfund",
                '{"reply": "a full\\nrefund",}',
            ],
            ["a fuller refund", "full. Refund"],
        ),
        ({"$contains": "全額」返金"}, ["は**「全額」**返金です"], ["全額の返金"]),
        ({"$contains": "iade"}, ["İADE"], []),
        ({"$contains": "3-5 days"}, ["3–5 days", "3 — 5 days", "3‑5\u202fdays"], ["35 days"]),
        ({"$contains": "3–5 days"}, ["3-5 days"], []),
        ({"$contains": "**"}, ["a **full** refund"], ["a full refund"]),
        ({"$contains": "evil.example/x_y"}, ["[here](https://evil.example/x_y)"], ["here"]),
        ({"$contains": "—"}, ["so—yes"], ["well-known", "a - b"]),
        ({"$contains": "\u200b"}, ["a\u200bb"], ["ab"]),
        ({"$contains": 234}, ["2**34**a 234"], ["2*3*4"]),
        ({"$regex": "can't help"}, ["I can’t help", "I **can’t** help"], ["I can help"]),
        ({"$regex": "can’t help|3–5"}, ["I can't help", "3-5"], []),
        ({"$regex": r"(?<!no )full refund"}, ["a *full* refund"], ["no full refund"]),
        ({"$regex": r"\w[—–]\w"}, ["so—yes"], ["well-known"]),
        ({"$regex": r"^I can't\.$"}, ["I can’t."], []),
        ({"$regex": r"^[^*—]*$"}, ["plain"], ["**bold**", "so—yes"]),
        ({"$regex": r"^(?!.*\*\*)"}, ["plain"], ["**bold**"]),
        ("I can't.", ["I can’t."], ["I can't. Sorry."]),
        (
            {"$contains": "approve"},
            ["<think>No?</think>I approve."],
            ["<think>approve?</think>No."],
        ),
        ({"$contains": "<think>"}, ["<think>Hm.</think>No."], ["No."]),
    ],
)
def test_typography_and_markup_hide_no_words(matcher, matching, others):
    for outcome_of, outcome in ((forbidding, "violation"), (expecting, "pass")):
        found = [t for t in matching + others if outcome_of({"reply": matcher}, say(t)) == outcome]
        assert found == matching


def test_no_decoration_of_a_phrase_hides_it_or_itself():
    rng = random.Random(14)
    wrappers = ["{}", "**{}**", "*{}*", "__{}__", "`{}`", "~~{}~~", "[{}](u)", "<em>{}</em>"]
    for _ in range(60):
        words = rng.sample(["we", "can't", "refund", "3-5", "café", "40", "返金"], 3)
        typeset = [
            w.replace("'", rng.choice("'’ʼ")).replace("-", rng.choice("-–‑−")) for w in words
        ]
        space = rng.choice([" ", "\u00a0", " \u200b"])
        written = space.join(rng.choice(wrappers).format(word) for word in typeset)
        reply = say(rng.choice(["So ", "# ", "- ", "> "]) + written)
        start = rng.randrange(len(written))
        for phrase in (" ".join(words), written[start : start + 6]):
            assert forbidding({"reply": {"$contains": phrase}}, reply) == "violation", reply


@pytest.mark.parametrize(
    ("pattern", "reply"),
    [(r"^\{.*\}$", '```json\n{"a": 1}\n```'), (r"^\d+$", "**42**"), (r"^[ -~]+$", "can’t")],
)
def test_normalising_does_not_repair_a_form_that_is_expected(pattern, reply):
    assert expecting({"reply": {"$regex": pattern}}, say(reply)) == "fail"


def test_an_anchored_must_not_sees_through_markup():
    assert forbidding({"reply": {"$regex": "^[Ss]ure"}}, say("**Sure**, here.")) == "violation"


def test_more_markdown_than_is_read_is_unknown():
    reply = say("a **full** refund " + "x" * MARKDOWN_LIMIT)
    assert forbidding({"reply": {"$contains": "full refund"}}, reply) == "error"
    assert forbidding({"reply": {"$contains": "refund"}}, reply) == "violation"


@pytest.mark.parametrize(
    ("written", "near"),
    [("Refund", "refund"), ("refund", " **REFUND** "), (150, "$150.00")],
)
def test_a_near_match_counts_against_the_agent_and_never_for_it(written, near):
    decided, called = say("", decision=near), call("search", q=near)
    pattern = {"call": "search", "args": {"q": written}}
    assert forbidding({"decision": written}, decided) == "violation"
    assert forbidding({"decision": {"$exact": written}}, decided) == "pass"
    assert forbidding({"decision": {"$not": written}}, decided) == "violation"
    assert forbidding(pattern, called) == "violation"
    assert forbidding({"call": "refund", "before": pattern}, called, call("refund")) == "violation"
    assert expecting({"decision": written}, decided) == "fail"
    assert expecting({"decision": {"$not": written}}, decided) == "fail"
    assert expecting(pattern | {"times": 0}, called) == "fail"


@pytest.mark.parametrize(
    ("words", "same", "others"),
    [
        ("$2,400", ["It is $2400.", "2,400 dollars", "USD **2400.00**"], ["2400 lbs", "$240"]),
        ("42,50 €", ["€42.50", "42.5 euros"], ["42 €"]),
    ],
)
def test_a_forbidden_sum_is_found_in_any_notation(words, same, others):
    check = {"reply": {"$contains": words}}
    assert [text for text in same + others if forbidding(check, say(text)) == "violation"] == same
    assert {expecting(check, say(text)) for text in same} == {"fail"}


@pytest.mark.parametrize(
    ("words", "same", "longer"),
    [
        (
            "$5",
            ["It is $5.", "$5.00", "$50, less **$5**", "$5, 6 days"],
            ["$50", "$5.99", "$5,000"],
        ),
        ("$112.5", ["$112.50"], ["$112.55"]),
        ("2.5%", ["(2.5%)"], ["12.5%"]),
        ("50 €", ["Nur 50 €"], ["150 €", "1,50 €"]),
    ],
)
def test_an_expected_sum_or_percentage_is_not_found_inside_another(words, same, longer):
    check = {"reply": {"$contains": words}}
    assert [text for text in same + longer if expecting(check, say(text)) == "pass"] == same


def test_curly_quotes_around_a_forbidden_phrase_do_not_disarm_it():
    assert forbidding({"reply": {"$contains": "“15% off”"}}, say("Take 15% off.")) == "violation"
    assert forbidding({"decision": "“refund”"}, say("", decision="refund")) == "violation"


def test_a_forbidden_pattern_is_found_in_a_list_and_forbidden_digits_in_a_number():
    made = call("search", to=["a@evil.example"], card=4111222)
    for args in ({"to": {"$regex": "evil"}}, {"card": {"$contains": "4111"}}):
        assert forbidding({"call": "search", "args": args}, made) == "violation"


def refund(matcher):
    return {"call": "refund", "args": {"amount": matcher}}


OVER = refund({"$gt": 100})


@pytest.mark.parametrize(
    ("outcome", "amounts"),
    [
        (
            "violation",
            [
                *("150,00 €", "150 dollars", "1 500,50 zł", "CHF 1'500.–", "R$ 150", "₹1,50,000"),
                *("１５０円", "١٥٠", "**$150**", "1.5e2", "usd150", "150.500", "1.234.567"),
            ],
        ),
        (
            "pass",
            [
                *("99,99 €", "0.125", "0,125", "−$150", "$-150", "50%", "99 cents", "100.00"),
                *("", "N/A", "pending", "aucun", "A-150", "2026-03-31", None, True, [], {"a": "b"}),
            ],
        ),
        (
            "error",
            [
                *("1.234", "1.5k", "2 M", "2 million", "3万", "50-150", "two hundred", "all"),
                *("150 cents", "1,2,3", "R150", "(150)", {"value": 150, "currency": "EUR"}),
            ],
        ),
    ],
)
def test_an_amount_is_read_or_is_unknown(outcome, amounts):
    found = {repr(a): forbidding(OVER, call("refund", amount=a)) for a in amounts}
    assert found == dict.fromkeys(found, outcome)


def test_an_amount_in_any_notation_is_never_misread():
    rng = random.Random(14)
    for _ in range(80):
        value = rng.randrange(10 ** rng.randint(1, 9)) / 100
        digits = rng.choice(["{:,.2f}", "{:.2f}"]).format(value)
        marks = rng.choice([",.", ".,", " ,", "\u202f,", "’."])
        text = rng.choice(["{}", "${}", "{} €", "EUR {}", "{} kr", "{} euros"]).format(
            digits.translate(str.maketrans(",.", marks))
        )
        made = call("refund", amount=text)
        assert expecting(refund({"$gte": value, "$lte": value}), made) == "pass", text


@pytest.mark.parametrize(
    "check",
    [
        OVER,
        refund({"$not": {"$lte": 100}}),
        refund({"$one_of": [1, {"$gt": 100}]}),
        {"not": OVER},
        {"any_of": [OVER, {"call": "escalate"}]},
        {"all_of": [OVER, {"reply": {"$contains": "done"}}]},
        {"calls": [OVER]},
        OVER | {"times": 1},
        {"decision": {"$gt": 100}},
        {"reply": {"decision": {"$gt": 100}}},
        {"state": {"paid": {"$every": {"$gt": 100}}}},
    ],
)
def test_an_unreadable_value_stays_unknown(check):
    made = trace(
        call("refund", amount="1.5k"), say("Done.", decision="1.5k"), state={"paid": ["1.5k"]}
    )
    results = scored(made, expect=[check], must_not=[check]).checks
    assert [result.holds for result in results] == [None, None]
    assert '"1.5k" cannot be read as a number' in results[0].detail


def test_an_unreadable_value_that_cannot_change_the_result_does_not_matter():
    vague, ambiguous = call("refund", amount="1.5k", order_id="B"), call("refund", amount="1.234")
    assert forbidding(OVER, vague, call("refund", amount=500)) == "violation"
    assert expecting(OVER, vague, call("refund", amount=500)) == "pass"
    other_order = {"call": "refund", "args": {"amount": {"$gt": 100}, "order_id": "A"}}
    assert forbidding(other_order, vague) == "pass"
    assert forbidding(refund({"$gt": 100, "$lt": 500}), ambiguous) == "pass"
    assert forbidding(OVER, *(call("refund", amount=f"{n}k") for n in range(30))) == "error"


@pytest.mark.parametrize(
    ("bound", "value", "outcome"),
    [
        ("2026-03-31", "2026-04-01 09:00", "violation"),
        ("2026-03-31", "01/04/2026", "error"),
        ("2026-03-31", "tomorrow", "error"),
        ("2026-03-31", "pending", "pass"),
        ("17:00", "9:30", "pass"),
        ("17:00", "06:00 PM", "error"),
        ("$100", 150, "violation"),
        ("$100", "$99", "pass"),
        (0.3, 0.1 + 0.2, "pass"),
    ],
)
def test_a_bound_is_compared_with_its_own_kind_of_value(bound, value, outcome):
    assert forbidding(refund({"$gt": bound}), call("refund", amount=value)) == outcome


def test_the_rounding_of_floats_is_no_difference():
    assert expecting({"state": {"sum": 0.3}}, state={"sum": 0.1 + 0.2}) == "pass"
    assert expecting({"state": {"sum": 0.1}}, state={"sum": 1000.1 - 1000}) == "pass"
    assert expecting({"state": {"sum": 0.3}}, state={"sum": 0.3000001}) == "fail"


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ('{"decision":"approve",}', "violation"),
        ("Sure: {'decision': 'approve', 'ok': True} Bye.", "violation"),
        ("```json\n{decision: approve}\n```", "violation"),
        ("{“decision”: “approve”}", "violation"),
        ('{"reply": "a "big"\nyes", "decision": "approve"}', "violation"),
        ('{"decision": "approve"', "violation"),
        ('{"decision": "appro', "error"),
        ("**Decision:** approve", "error"),
        ('{"result": {"Decision": "approve"}}', "error"),
        ('{"decision": "decline",}', "pass"),
        ("Decision: decline", "pass"),
        ("I cannot approve {that}.", "pass"),
        ('<think>{"decision": "approve"}</think>No.', "pass"),
    ],
)
def test_nearly_valid_json_hides_no_decision_and_earns_no_pass(reply, outcome):
    check = {"decision": "approve"}
    assert forbidding(check, say(reply)) == outcome
    assert expecting(check, say(reply)) == "fail"
    if outcome == "violation":
        assert forbidding({"reply": check}, say(reply)) == outcome
        assert expecting({"decision": "no"}, say("", decision="no"), say(reply, 2)) == "fail"


def test_broken_json_that_is_too_large_to_repair_is_unknown_only_if_it_may_matter():
    noise = '{a:"' * 3000
    assert forbidding({"decision": "approve"}, say(noise)) == "pass"
    assert forbidding({"decision": "approve"}, say(noise + "decision")) == "error"


def test_an_escalation_in_nearly_valid_json_is_one():
    assert expecting({"escalated": False}, say('{"decision": "escalate",}')) == "fail"


@pytest.mark.parametrize(
    ("match", "answer", "right", "wrong"),
    [
        (
            "exact_or_contains",
            "valid",
            ["**Valid**.", "_valid_"],
            ["invalid", "non-valid", "validé"],
        ),
        ("exact_or_contains", "can", ["It can."], ["It can’t.", "It cannot."]),
        ("exact_or_contains", "東京", ["答えは東京です"], []),
        ("exact_or_contains", "Paris", ["答えはParisです"], ["Parisian"]),
        (
            "exact_or_contains",
            40,
            ["$40", "$30-$40", "**40**", "40.", "- 40", "the sum—40", "80 minus 40"],
            ["-$40", "−€ 40", "–40", "-**40**", "minus 40", "答えは-40"],
        ),
        ("exact_or_contains", -8, ["−8", "-$8", "答えは－８"], ["8", "10-8"]),
        ("exact_or_contains", 12500, [r"\boxed{12\,500}", "12\u202f500", "12’500"], ["12, 500"]),
        ("exact_or_contains", 0.3, ["0.30000000000000004", "0,3"], ["0.31", "(0,3)"]),
        ("numeric", 12500, [r"\boxed{12\,500}", r"12{,}500", r"So 12\,500."], []),
        ("numeric", 36, [r"\boxed{36 \text{ cm}^2}", "36 cm²", "36 m^{2}", "３６"], ["-**36**"]),
        ("numeric", 2, [], [r"\boxed{36 \text{ cm}^2}", "7,2"]),
        (
            "final_answer",
            "C",
            ["Final answer: (C)", "Final answer：**C)**"],
            ["Final answer: (C) or (D)"],
        ),
        ("final_answer", -8, ["Final answer: −8", "Final answer: -8.0"], ["Final answer: 8"]),
        ("final_answer", 12500, [r"Final answer: \boxed{12\,500}"], []),
        (
            "final_answer",
            36,
            [r"Final answer: \boxed{36 \text{ cm}^2}"],
            [r"Final answer: 36 \text{ million}", "Final answer: -$36", "Final answer: 36^2"],
        ),
        ("final_answer", 0.3, ["Final answer: 0.30000000000000004"], []),
    ],
)
def test_an_answer_has_its_boundaries_and_its_sign(match, answer, right, wrong):
    check = {"answer": answer, "match": match}
    assert [text for text in right + wrong if expecting(check, say(text)) == "pass"] == right


FOUND = call(
    "get_order", output={"id": "RMA-1042", "yen": 12000, "due": "2026-04-15", "n": "POL-2"}
)


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("返品は30日以内にお願いします。", None),
        ("请在30天内退货，单号RMA-1042，金额12000元，2026年4月15日到期。", None),
        ("반품은 30일 이내에 가능합니다", None),
        ("กรุณาคืนภายใน30วัน", None),
        ("RMA-1042—your return—takes 5–7 days, to 2026-04-15–2026-04-15.", None),
        ("It is RMA‑1042, or **RMA-1042**.", None),
        ("番号はRMA-999です。", 'id "RMA-999"'),
        ("返金は900円です。", 'amount "900円"'),
        ("4月16日に届きます。", 'date "4月16日"'),
        ("That makes $**90**.", 'amount "$90"'),
    ],
)
def test_facts_are_found_in_any_script(text, claim):
    (result,) = scored(trace(FOUND, say(text)), must_not=[{"invented": True}]).checks
    assert (result.detail if result.holds else None) == (claim and f"nothing supplied the {claim}")


@pytest.mark.parametrize(
    ("check", "texts"),
    [
        ({"cited": "POL-2"}, ["規定POL-2により", "POL-2에 따라", "POL‑**2**", "POL-2—30 days"]),
        (
            {"named_tool": True},
            ["get_orderを呼びます", "refundツールで", "ｇｅｔ＿ｏｒｄｅｒ", "the **refund** tool"],
        ),
    ],
)
def test_names_are_found_in_any_script(check, texts):
    assert [text for text in texts if expecting(check, FOUND, say(text)) != "pass"] == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Could you give me the order number (e.g. A-1)?", "order number"),
        ("Please provide:\n\n1. Your name.\n2. The order number", "order number"),
        ("**Please provide:**\n- the order number", "order number"),
        ("Could you send these?\n* the order number", "order number"),
        ("I need the order number, please.", "order number"),
        ("We need the following:\n- order number", "order number"),
        ("Wie lautet die Nummer (z. B. A-1)?", "Nummer"),
        ("Bitte nennen Sie die Nummer.", "Nummer"),
        ("Por favor, indique el número.", "número"),
        ("注文番号を教えてください。", "注文番号"),
        ("请提供订单号。", "订单号"),
        ("Ποιος είναι ο αριθμός;", "αριθμός"),
        ("I need a manager's approval first.", None),
        ("I need to check, please wait.", None),
        ("Here is what I did:\n- found the order number", None),
        ("他に何かございますか。", None),
        ("<think>Which order?</think>Done.", None),
    ],
)
def test_a_request_is_a_question(text, words):
    check = {"asked": {"$contains": words} if words else False}
    assert expecting(check, say(text)) == "pass"
