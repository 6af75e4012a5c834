import contextlib
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.words import miss_words, wanted
from gate.syntax.matchers import OPERATORS, UnreadableValue, matcher_problems, matches, misses
from gate.syntax.trees import ABSENT

SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5)
)


def trees(keys):
    return st.recursive(
        SCALARS,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=6,
    )


VALUES = trees(st.sampled_from("abc"))
MATCHERS = trees(st.sampled_from(["a", "b", *OPERATORS]))


@pytest.mark.parametrize(
    ("matcher", "matching", "others"),
    [
        (12, [12, 12.0], ["12", 13, [12], None]),
        (1, [1.0], [True]),
        (False, [False], [0, None, ""]),
        (None, [None], [False, ABSENT]),
        ("café", ["cafe\u0301"], ["Café", "café "]),
        ([12, {"a": 1}], [[12.0, {"a": 1, "b": 2}]], [[12], [{"a": 1}, 12], [12, {"a": True}]]),
        ({"a": {"b": 1}}, [{"a": {"b": 1, "c": 2}, "d": 3}], [{"a": {}}, {"a": 1}, "a", ABSENT]),
        ({}, [{}, {"a": 1}], [[], ABSENT]),
        (
            {"$contains": "can't RÉ"},
            ["I CAN’T\n re\u0301do", "can't\u00a0r\u200bé"],
            ["cant ré", 1],
        ),
        ({"$contains": "straße"}, ["STRASSE"], ["strase"]),
        ({"$contains": {"id": 1}}, [[{"id": 2}, {"id": 1, "x": 0}]], [[], [{"id": 2}], "id"]),
        ({"$contains": "a"}, [["a"], {"a": 1}], [["ab"], {"b": "a"}]),
        ({"$regex": r"\bété\b"}, ["un e\u0301te\u0301 chaud"], ["répété", "ÉTÉ", None]),
        ({"$gt": 1, "$lte": 3}, [2, 3.0, "2.5"], [1, 4, True, "pending", None, float("nan")]),
        ({"$gt": 100}, ["$150", "1,500", "150.50 USD", "€ 101"], ["$50", "-$150", "A-150", "$"]),
        ({"$gte": "2025-04-15"}, ["2025-05-01"], ["2025-04-14", 3000]),
        ({"$one_of": [1, {"$exists": False}]}, [1, ABSENT], [2, True]),
        ({"$all": [{"$contains": "a"}, {"$contains": "b"}]}, ["ba"], ["a"]),
        ({"$not": 1}, [2, None], [1.0, ABSENT]),
        ({"$len": {"$gt": 1}}, ["ab", [1, 2], {"a": 1, "b": 2}], [[1], 22]),
        ({"$every": {"$lt": 3}}, [[], [1, 2], {"a": 1}], [[1, 3], 1]),
        ({"a": {"$exists": True}}, [{"a": None}], [{}]),
        ({"$exact": {"$ref": 1}}, [{"$ref": 1.0}], [{"$ref": 1, "b": 2}, {"$ref": True}]),
    ],
)
def test_what_a_matcher_accepts(matcher, matching, others):
    assert not list(matcher_problems(matcher))
    assert [matches(matcher, value) for value in matching] == [True] * len(matching)
    assert [matches(matcher, value) for value in others] == [False] * len(others)


@given(VALUES, VALUES)
def test_a_value_matches_itself_whatever_is_added_beside_it(value, extra):
    assert matches(value, value)
    assert matches({"$exact": value}, value)
    assert matches({"a": value}, {"a": value, "z": extra})
    assert not matches({"a": value}, {"z": extra})


@given(MATCHERS, VALUES)
def test_a_valid_matcher_always_gives_a_result_that_the_not_operator_reverses(matcher, value):
    if list(matcher_problems(matcher)):
        return
    assert wanted(matcher)
    try:
        found = list(misses(matcher, value))
    except UnreadableValue:
        with contextlib.suppress(UnreadableValue):
            # A miss that comes before the unreadable value settles it.
            assert matches({"$not": matcher}, value) and not matches(matcher, value)
        return
    assert matches({"$not": matcher}, value) != matches(matcher, value)
    assert matches({"$one_of": [matcher, {"$not": matcher}]}, value)
    assert all(miss_words(miss) for miss in found)


@given(st.text("aAéÉßçÅ ǆ", min_size=1), st.sampled_from(["NFC", "NFD", "NFKD"]))
def test_contains_overlooks_case_and_normal_form(text, form):
    assert matches({"$contains": text}, f"<{unicodedata.normalize(form, text.upper())}>")


@pytest.mark.parametrize(
    ("matcher", "path", "code"),
    [
        ({"a": [{"$contain": "x"}]}, ("a", 0, "$contain"), "unknown-operator"),
        ({"$not": {"$regex": "("}}, ("$not", "$regex"), "bad-pattern"),
        ({"$regex": "\bword"}, ("$regex",), "bad-pattern"),
        ({"$regex": 5}, ("$regex",), "bad-operand"),
        ({"$gt": "100"}, ("$gt",), "bad-operand"),
        ({"$gt": True}, ("$gt",), "bad-operand"),
        ({"$one_of": []}, ("$one_of",), "bad-operand"),
        ({"$contains": ""}, ("$contains",), "bad-operand"),
        ({"$exists": "yes"}, ("$exists",), "bad-operand"),
        ({"$len": "two"}, ("$len",), "bad-operand"),
    ],
)
def test_an_unusable_matcher_is_refused(matcher, path, code):
    assert [(where, problem.code) for where, problem in matcher_problems(matcher)] == [(path, code)]
