"""BenchRig's files (MIT) and our own in both of its shapes, run as they are."""

import json
import re
import shutil

import pytest

from gate.errors import InputError
from gate.suite.benchrig import as_case, is_benchrig
from tests.support.provider import Fail, MockProvider, Say

FLATTEN = """
def flatten_dict(d, parent_key="", sep="."):
    flat = {}
    for key, value in d.items():
        name = f"{parent_key}{sep}{key}" if parent_key else key
        nested = isinstance(value, dict) and value
        flat |= flatten_dict(value, name, sep) if nested else {name: value}
    return flat
"""
MERGE = """
def merge_intervals(intervals):
    merged = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return merged
"""
BRACKETS = """
def is_valid_brackets(s):
    s = "".join(c for c in s if c in "()[]{}")
    while s != (shorter := s.replace("()", "").replace("[]", "").replace("{}", "")):
        s = shorter
    return not s
"""
CACHE = """
class LRUCache:
    def __init__(self, capacity):
        self.capacity, self.items = capacity, {}
    def get(self, key):
        if key in self.items:
            self.put(key, self.items[key])
        return self.items.get(key, -1)
    def put(self, key, value):
        self.items.pop(key, None)
        self.items[key] = value
        if len(self.items) > self.capacity:
            del self.items[next(iter(self.items))]
"""
# It refills by the call, not by the clock, so that a busy machine cannot change the result.
BUCKET = """
class TokenBucket:
    def __init__(self, rate, capacity):
        self.tokens = capacity
    def consume(self, tokens=1):
        enough = tokens <= self.tokens
        self.tokens += -tokens if enough else 2
        return enough
"""


def code(source, right, wrong):
    assert right in source
    return f"```python{source}```", f"```python{source.replace(right, wrong)}```"


def final(right, wrong):
    return f"Not {wrong}.\n\n**Final answer:** {right}.", f"Maybe {right}.\nFinal answer: {wrong}"


# A right and a wrong reply to each scenario, by some words of its prompt. None is an outage.
REPLIES = {
    "flatten_dict": code(FLATTEN, "{sep}", "."),
    "merge_intervals": code(MERGE, "<=", "<"),
    "is_valid_brackets": code(BRACKETS, "not s", "len(s) % 2 == 0"),
    "LRUCache": code(CACHE, "self.items.pop(key, None)", "pass"),
    "TokenBucket": code(BUCKET, "return enough", "return True"),
    "vault 7": ("4921", "14921"),
    "hangar 3": ("It is 8305.", "8350"),
    "station 12": ("6174", "12"),
    "unit 9": ("2938", "<think>2938</think>I cannot see it."),
    "archive 5": ("7053", "70531"),
    "Popraw": ("Poszedłem do TEGO DUŻEGO sklepu.", "Poszedłem do ten duży sklep."),
    "Deadlock": ("Wątki czekają na siebie.", "Nie wiem."),
    "jacket": ("Final Answer: $114.60", "Final Answer: 114.65"),
    "three boxes": (
        "Box 1: **Oranges**, Box 2: Apples and Oranges, Box 3: Apples.",
        "Box 1: Oranges, Box 2: Apples, Box 3: Apples and Oranges",
    ),
    "Physics": (r"Final Answer: $\frac{1}{6}$", "Final Answer: 11/60"),
    "Train A": final("11:20 AM", "11:40"),
    "knight": final(
        "A is a knave, B is a knight, C is a knight", "A is a knight, B is a knave, C is a knave"
    ),
    "four-digit": final(r"\(\boxed{952}\)", "1952"),
    "a10": final("1,025", "1023"),
    "80 euros": final("€88.00", "80"),
    "raspberry": final("8", "9"),
    "A bat": final("5 cents", "10"),
    "1 to 100": final("47", "53"),
    'word "strawberry"': final("3", "2"),
    "virtual memory": (Say("A page table maps", capped=True), None),
    "TCP and UDP": ("TCP is reliable.", None),
    "wolf": (r"<think>5?</think>It takes \boxed{7}.", r"<think>7?</think>It takes \boxed{17}."),
}

OURS = [
    {
        "name": "Doubling, by harness",
        "category": "algorithms",
        "difficulty": "easy",
        "prompt": "Write double(n).",
        "test_code": "print('__PASSED__:1/1' if double(2) == 4 else '__FAILURES__:not 4')",
    },
    {
        "id": "halve",
        "prompt": "Write halve(n).",
        "options": {"temperature": 0.1, "num_predict": 64, "num_ctx": 4096},
        "test_assertions": ["assert halve(4) == 2", "assert halve(1) == 0.5"],
    },
    {"id": "sum", "prompt": "Add 2 and 3.", "check_type": "numeric", "expected_answer": "5"},
    {"id": "speed", "prompt": "Ramble."},
]


def run(project, replies, code):
    """Each case's trial, and the requests, with a model that answers by words of the prompt."""

    def respond(asked):
        (reply,) = [reply for words, reply in replies.items() if words in asked.user]
        return Fail(500) if reply is None else reply

    with MockProvider(respond) as mock:
        project.write("gate.yaml", {"agent": {"model": "m", "base_url": mock.url}, "retries": 0})
        project.gate("run", code=code)
    return {trial["case"]: trial for trial in project.trials()}, mock.requests


def test_both_shapes_run_from_the_scenarios_folder(project):
    project.write("scenarios/mixed.json", OURS)
    replies = {
        "double": "def double(n): return 2 * n",
        "halve": "def halve(n): return n // 2",
        "Add": "<think>Is it 6?</think>2 + 3 = 5",
        "Ramble": Say("And so", capped=True),
    }
    trials, requests = run(project, replies, code=1)
    failed = {case: trial["cause"] for case, trial in trials.items() if trial["outcome"] != "pass"}
    assert set(trials) == {"doubling-by-harness", "halve", "sum", "speed"}
    assert list(failed) == ["halve"]
    assert "1/2 passed; failed #2 halve(1) == 0.5" in failed["halve"]
    assert trials["sum"]["metrics"]["reasoning_tokens"] > 0
    assert set(project.result()["scorecard"]["by_tag"]) == {"algorithms", "easy"}
    assert "limited subprocess" in project.read(".gate/latest/comment.md")
    (body,) = [asked.body for asked in requests if "halve" in asked.user]
    assert body["temperature"] == 0.1 and 64 in body.values() and "num_ctx" not in body


@pytest.mark.slow
def test_the_released_files_and_the_tutorial_score_right_and_wrong_replies(project, outside):
    shutil.copytree(
        outside / "benchrig",
        project.root / "scenarios",
        ignore=lambda *_: ["LICENSE"],
        copy_function=shutil.copyfile,
    )
    (project.root / "scenarios").chmod(0o755)
    if not (pages := list(outside.parent.glob("*/benchrig*.txt"))):
        pytest.skip("BenchRig's tutorial is not beside the public test data")
    tutorial = pages[0].read_text(encoding="utf-8")
    _schema, *examples = re.findall(r"^\{$.*?^\}$", tutorial, re.MULTILINE | re.DOTALL)
    project.write("scenarios/tutorial.json", [json.loads(example) for example in examples])

    trials, _ = run(project, {words: pair[0] for words, pair in REPLIES.items()}, code=0)
    assert [trial["outcome"] for trial in trials.values()] == ["pass"] * 27

    trials, _ = run(project, {words: pair[1] for words, pair in REPLIES.items()}, code=1)
    outcomes = {case: trial["outcome"] for case, trial in trials.items()}
    assert outcomes == {case: "error" if case.startswith("speed") else "fail" for case in trials}
    assert "3/4 passed" in trials["code_flatten_dict"]["cause"]


@pytest.mark.parametrize("depth", [0, 0.25, 1])
def test_a_needle_lies_at_its_depth_in_filler_of_the_given_size(depth):
    item = {"context_size": 1000, "fill_ratio": 0.5, "needle_depth": depth, "needle": "PIN 42."}
    case = as_case(item | {"instruction": "Which PIN?", "expected": "42"})
    before, after = case["input"].removesuffix("\n\nWhich PIN?").split("\nPIN 42.\n")
    assert len(before + after) == 2000
    assert abs(len(before) - 2000 * depth) < 15


@pytest.mark.parametrize(
    ("item", "words"),
    [
        ({"prompt": "p", "expected_anwser": "7"}, 'did you mean "expected_answer"'),
        ({"prompt": "p", "check_type": "numeric"}, "expected_answer"),
        ({"name": "n", "test_code": "x"}, "prompt"),
        ({"prompt": "p", "options": [1]}, "options"),
        ({"context_size": 10**9, "instruction": "i"}, "context_size"),
        ({"context_size": 9, "needle": "n", "instruction": "i"}, "expected"),
    ],
)
def test_a_typo_never_turns_a_scenario_into_one_that_always_passes(item, words):
    with pytest.raises(InputError, match=words):
        as_case(item)


def test_our_own_cases_are_not_mistaken_for_scenarios():
    assert is_benchrig(OURS)
    assert not is_benchrig([{"id": "a", "prompt": "A slip for input.", "expect": []}])
    assert not is_benchrig([])
