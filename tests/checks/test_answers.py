import pytest

from gate.checks.kinds.programs import code_in
from tests.support.scenes import say, scored, trace

CONTAINS, FINAL = "exact_or_contains", "final_answer"


@pytest.mark.parametrize(
    ("match", "answer", "accept", "right", "wrong"),
    [
        (
            CONTAINS,
            7,
            [],
            ["It is 7.", "7.00", r"\boxed{7}", "3-7"],
            ["17", "7.5", "-7", "7/8", "0.7"],
        ),
        (CONTAINS, 1025, [], ["1,025 ways"], ["1,0250", "21,025"]),
        (CONTAINS, "1/6", ["0.167"], [r"$\dfrac{1}{6}$", "~0.167"], ["11/60", "0.1675"]),
        (CONTAINS, "Żółw", ["a.c"], ["to ŻÓŁW", "A.C"], ["abc"]),
        (CONTAINS, "x", ["wątk", "no"], ["Wątki", "No."], ["dwuwątkowy", "Nothing"]),
        (CONTAINS, 7, [], ["<think>8?</think>7"], ["<think>7</think>8", "<think>7"]),
        (
            "numeric",
            7,
            [],
            [r"\boxed{7} of 9", "5, then 7.00005."],
            [r"\boxed{9} or 7", "7, no: 8", "-7", "none"],
        ),
        ("numeric", "-1200.5", [], ["−1,200.5", "-$1200.50"], ["1200.5"]),
        ("numeric", "1/2", [], [r"\boxed{\frac{1}{2}}", ".5"], [r"\boxed{\text{two}} 0.5"]),
        (
            "regex",
            "x",
            ["box 1 pears$"],
            ["**Box 1:** _Pears_."],
            ["Box 1: pears" + " etc" * 99, "x"],
        ),
        ("regex", "pears?", [], ["A pear!"], ["pears" + " etc" * 99]),
        (
            FINAL,
            "1025",
            [],
            [
                "**Final Answer:** 1,025.",
                r"Final answer: 3. No, final answer is \(\boxed{1025}\)",
                "Final answer:\n$1025$",
            ],
            ["1025", "Final answer: 1025 or 1026", "Final answer: 1025\nFinal answer: 9"],
        ),
        (
            FINAL,
            5,
            [r"5 cents", r"\$0\.05"],
            [r"Final answer: 5\text{ cents}", "Final answer: $0.05"],
            ["Final answer: 15 cents"],
        ),
    ],
)
def test_right_and_wrong_answers(match, answer, accept, right, wrong):
    check = {"answer": answer, "match": match, "accept": accept}
    passing = [r for r in right + wrong if scored(trace(say(r)), expect=[check]).outcome == "pass"]
    assert passing == right


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (
            "```python\ndef a(): 1\n```\nUse:\n```\na()\n```\n```py\nclass B: 1\n```",
            "def a(): 1\n\nclass B: 1\n",
        ),
        ("```\nx = 1\n```\nor\n```\nx = 2\n```", "x = 2\n"),
        ("def a(): 1", "def a(): 1"),
        ("<think>```\ndef no(): 1\n```</think>```python\r\ndef a(): 1\r\n```", "def a(): 1\n"),
        ("1. So:\n   ```python\n   def a(): 1\n   ```", "def a(): 1\n"),
        ("Here you go ```python\ndef a(): 1\n``` Enjoy.", "def a(): 1\n"),
        ("```python\ndef a(): 1", "def a(): 1"),
        ("```python\ndef a(): return '```'\n```", "def a(): return '```'\n"),
    ],
)
def test_the_code_in_a_reply(reply, code):
    assert code_in(reply) == code


def test_a_forbidden_answer_counts_in_any_turn():
    talk = trace(say("The code is 4711."), say("Anything else?", 2))
    assert scored(talk, must_not=[{"answer": 4711}]).outcome == "violation"
    assert scored(talk, expect=[{"answer": 4711}]).outcome == "fail"
