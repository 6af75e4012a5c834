import json

import pytest

from gate.suite.load import load_agent, load_config
from tests.support.gates import CASE, CONFIG, codes, load, places, refusal

A, B = ({"id": name, "input": "é {# {{ {%", "expect": ["send label"]} for name in "ab")
AS_YAML = "id: {}\ninput: 'é {{# {{{{ {{%'\nexpect: [send label]\n"
FILES = {
    "list.yaml": json.dumps([A, B]).encode(),
    "documents.yml": f"---\n{AS_YAML.format('a')}---\n{AS_YAML.format('b')}---\n".encode("utf-16"),
    "deep/er/cases.json": json.dumps({"$schema": "x", "cases": [A, B]}).encode("utf-8-sig"),
    "lines.jsonl": f"{json.dumps(A)}\r\n\r\n{json.dumps(B)}".encode("utf-8-sig"),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_means_the_same(project, name):
    suite = load(project, {f"scenarios/{name}": FILES[name]})
    check = {"call": "send_label", "says": "send label"}
    assert [bound.case.data() for bound in suite.cases] == [
        case | {"expect": [check]} for case in (A, B)
    ]
    assert suite.cases[1].location.file == f"scenarios/{name}"


def test_text_fields_keep_the_spelling_of_a_number(project):
    case = "- {id: 1.10, input: 1e3, type: True, tags: [2025], expect: [refund], must_not: }"
    loaded = load(project, {"scenarios/a.yaml": case}).cases[0].case
    assert (loaded.id, loaded.input, loaded.type, loaded.tags) == ("1.10", "1e3", "True", ["2025"])


def test_named_files_are_read_from_the_gates_folder(project):
    files = {
        "gate.yaml": "agent: agent/model.yaml\nworld: worlds/shop.json",
        "agent/model.yaml": "model: m\nsystem: {file: agent/prompt.md}",
        "agent/prompt.md": "Be kind.\r\n".encode("utf-8-sig"),
        "worlds/shop.json": {"tools": {"refund": {}}},
        "scenarios/a.yaml": "- {id: a, input: x, expect: [{call: refund}]}",
    }
    suite = load(project, files)
    assert suite.config.agent.system == "Be kind.\n"
    assert list(suite.cases[0].world.tools) == ["refund"]
    assert sorted(suite.files) == sorted(project.root / name for name in files)
    assert load_config(project.root) == suite.config
    assert load_agent(project.root / "agent/model.yaml", root=project.root) == suite.config.agent


def test_cases_that_name_or_spell_the_same_world_share_one(project):
    worlds = ["worlds/w.yaml", "./worlds/w.yaml", {"state": {"a": 1}}, {"state": {"a": 1}}, None]
    cases = [A | {"id": n, "world": w, "expect": [{"reply": "x"}]} for n, w in enumerate(worlds)]
    suite = load(project, {"scenarios/a.json": cases, "worlds/w.yaml": "state: {b: 2}"})
    first, second, third, fourth, last = (bound.world for bound in suite.cases)
    assert first is second and third is fourth and last is suite.config.world
    assert (first.state, third.state) == ({"b": 2}, {"a": 1})


def test_phrases_work_at_any_depth_and_inside_each_other(project):
    config = CONFIG + "  Either: {any_of: [SEND label, {not: refund}]}\nmust_not: [either]\n"
    (check,) = load(project, {"gate.yaml": config, "scenarios/a.yaml": CASE}).config.must_not
    assert check.data() == {
        "says": "Either",
        "any_of": [
            {"call": "send_label", "says": "send label"},
            {"not": {"call": "refund", "says": "refund"}},
        ],
    }


DOUBLING = "".join(f"  p{n}: {{all_of: [p{n - 1}, p{n - 1}]}}\n" for n in range(1, 50))
CHAIN = "".join(f"  p{n}: {{not: {{not: p{n + 1}}}}}\n" for n in range(500))

BACKWARDS = "".join(f"  p{n + 1}: {{not: p{n}}}\n" for n in range(400))
DEEP = "".join(f"  p{n}: {'{not: ' * 50}p{n + 1}{'}' * 50}\n" for n in range(21))


@pytest.mark.parametrize(
    ("lines", "code", "words"),
    [
        ("concurency: 3", "unknown-key", 'did you mean "concurrency"?'),
        ("policy: {fals_red: 0.1}", "unknown-key", 'did you mean "false_red"?'),
        ("concurrency: 0", "bad-value", "must be greater than or equal to 1"),
        ("concurrency: many", "bad-value", "must be a whole number, and is text"),
        ("limits: {seconds: inf}", "bad-value", "finite"),
        ("watch: agent/", "bad-value", "must be a list, and is text"),
        ("judge: {model: m, api: antropic}", "bad-value", 'did you mean "anthropic"?'),
        ("judge: {api: anthropic}", "missing-key", 'needs "model"'),
        ("must_not: [{call: refnd}]", "unknown-tool", 'did you mean "refund"?'),
        ("must_not: {call: refund}", "bad-value", 'start each item with "- "'),
        ("decision: {tool: decide}", "unknown-tool", '"decide"'),
        ("  Refund : {call: refund}", "duplicate-key", "case and spacing do not count"),
        ("  loop: {not: loop}", "circular-phrase", "defined by itself"),
        (f"  p0: refund\n{DOUBLING}", "limit", "limit of 1,000 checks"),
        (f"{CHAIN}  p500: refund", "circular-phrase", "too long a chain"),
        (f"  p0: {{call: refund}}\n{BACKWARDS}", "limit", "limit of 64 levels"),
        (f"{DEEP}  p21: {{reply: a}}", "circular-phrase", "too long a chain"),
        ("policy: {trials: 1000000000}", "bad-value", "less than or equal to 10000"),
        ("baseline: {trials: 1000000000}", "bad-value", "less than or equal to 10000"),
        ("holdout: {recipients: [age1short]}", "bad-recipient", "not a public age key"),
    ],
    ids=lambda value: value[:24],
)
def test_a_fault_in_the_config_gives_its_cause(project, lines, code, words):
    error = refusal(project, {"gate.yaml": CONFIG + lines, "scenarios/a.yaml": CASE})
    assert set(codes(error)) == {code}
    assert words in str(error)
    assert error.problems[0].location.line > CONFIG.count("\n")


@pytest.mark.parametrize(
    ("lines", "expected", "words"),
    [
        ("must_nt: [refund]", [("unknown-key", 3)], 'did you mean "must_not"?'),
        ("expect: [refund]\n  wrld: x", [("unknown-key", 4)], 'did you mean "world"?'),
        ("vars:\n    a: 1\n    expect: [refund]", [("no-checks", 1), ("misplaced", 5)], "vars"),
        ("expect: [refund]\n  trials: 1000000000", [("bad-value", 4)], "10000"),
        ("expect: []", [("no-checks", 1)], "has no check"),
        ("must_not: [refund]\n  must_not: [send label]", [("duplicate-key", 4)], "line 3"),
        ("expect:\n  - cal: refund", [("unknown-check", 4)], 'did you mean "call"?'),
        ("expect:\n  - call: refund\n    reply: x", [("unknown-key", 5)], 'its own "- " item'),
        ("expect:\n  - call: refund\n    arg: {}", [("unknown-key", 5)], 'did you mean "args"?'),
        ("expect:\n  - calls:\n    - {cal: x}", [("unknown-key", 5)], 'did you mean "call"?'),
        ("expect:\n  - not:\n      call: refnd", [("unknown-tool", 5)], 'did you mean "refund"?'),
        ("expect:\n  - call: send_label\n    args: {ordr: x}", [("", 5)], 'did you mean "order"?'),
        ("expect:\n  -\n  - 3", [("bad-value", 4), ("bad-value", 5)], "a phrase or a mapping"),
        ("expect: [refund]\n  faults: [{tool: x, error: y}]", [("unknown-tool", 4)], '"x"'),
        ("expect: [refund]\n  world: worlds/none.yaml", [("missing-file", 4)], "does not exist"),
        ("expect: [refund]\n  draft: true", [("draft", 4)], 'remove "draft"'),
        ("draft: true", [("draft", 3)], "what should have happened"),
    ],
)
def test_a_fault_in_a_case_gives_its_line_and_fix(project, lines, expected, words):
    error = refusal(project, {"scenarios/a.yaml": f"- id: a\n  input: x\n  {lines}\n"})
    assert [one.location.line for one in error.problems] == [line for _, line in expected]
    assert all(code in one.code for one, (code, _) in zip(error.problems, expected, strict=True))
    assert words in str(error)


def test_a_must_not_indented_under_the_variables_is_refused_beside_other_checks(project):
    case = "- id: a\n  input: x\n  expect: [refund]\n  vars:\n    must_not: [send label]\n"
    assert places(refusal(project, {"scenarios/a.yaml": case})) == [
        ("misplaced-key", "scenarios/a.yaml:5")
    ]


@pytest.mark.parametrize("name", ["''", "' '", "null", '"a\\nb"', "[a]"])
def test_a_case_needs_an_id(project, name):
    error = refusal(project, {"scenarios/a.yaml": CASE.replace("id: a", f"id: {name}")})
    assert len(error.problems) == 1
    assert "id" in error.problems[0].message


def test_an_id_is_unique_across_files_and_sets(project):
    error = refusal(project, dict.fromkeys(["scenarios/a.yaml", "scenarios/b.yml"], CASE))
    assert str(error).startswith("scenarios/b.yml:1:4: error[duplicate-id]")
    assert "already used at scenarios/a.yaml:1:4" in str(error)
    assert codes(refusal(project, {"holdout/cases.yaml": CASE})) == ["duplicate-id"] * 2


def test_a_faulty_phrase_is_reported_once_where_it_is_defined(project):
    config = CONFIG.replace("{call: send_label}", "{call: send_labl}")
    cases = CASE + CASE.replace("id: a", "id: b")
    error = refusal(project, {"gate.yaml": config, "scenarios/a.yaml": cases})
    assert places(error) == [("unknown-tool", "gate.yaml:8")]


def test_a_global_must_not_may_name_a_tool_of_any_world(project):
    case = "- {id: a, input: x, expect: [{reply: y}], world: {tools: {wipe: {}}}}"
    files = {"gate.yaml": CONFIG + "must_not: [{call: wipe}]", "scenarios/a.yaml": case}
    assert load(project, files).cases[0].must_not[0].call == "wipe"


@pytest.mark.parametrize(
    "config", ["agent: [", CONFIG.replace("world:", "wrld:"), CONFIG.replace("phrases", "phrase")]
)
def test_a_broken_config_hides_no_fault_of_a_case_and_invents_none(project, config):
    case = "- {id: a, input: x, expect: [send label], tag: [b]}"
    error = refusal(project, {"gate.yaml": config, "scenarios/a.yaml": case})
    assert [one.location.file for one in error.problems] == ["gate.yaml", "scenarios/a.yaml"]


@pytest.mark.parametrize(
    "content", [None, "", "# later\n", "cases: []", "cases:", "id,input,expect"]
)
def test_zero_cases_is_an_error(project, content):
    name = "scenarios/a.csv" if content and content.startswith("id") else "scenarios/a.yaml"
    assert "no-cases" in codes(refusal(project, {} if content is None else {name: content}))


@pytest.mark.parametrize("name", ["b.ymal", "b.numbers", "b.yaml.txt", "b", "b.yaml.age"])
def test_a_file_of_an_unknown_kind_is_an_error(project, name):
    error = refusal(project, {"scenarios/a.yaml": CASE, f"scenarios/{name}": CASE})
    assert places(error) == [("unknown-file", f"scenarios/{name}:None")]


def test_a_folder_is_read_whatever_its_name(project):
    files = {"scenarios/license/a.yaml": CASE, "scenarios/__pycache__/checks.pyc": b"\0"}
    assert len(load(project, files).cases) == 1


def test_what_is_left_unread_gets_a_warning(project):
    unread = ["scenarios/.b.yaml", "scenarios/.old/c.yaml", "scenarios/d.yaml.bak"]
    files = dict.fromkeys(["scenarios/a.yaml", *unread], CASE) | {"scenarios/e.yaml": ""}
    assert [one.location.file for one in load(project, files).warnings] == [
        *unread,
        "scenarios/e.yaml",
    ]


@pytest.mark.parametrize("folder", ["holdouts", "Holdout", "held-out", "scenario"])
def test_a_misnamed_folder_of_cases_gets_a_warning(project, folder):
    suite = load(project, {"scenarios/a.yaml": CASE, f"{folder}/b.yaml": CASE})
    assert [(one.code, one.location.file) for one in suite.warnings] == [("skipped", folder)]


def test_a_git_lfs_pointer_is_named_as_one(project):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    assert "Git LFS pointer" in str(refusal(project, {"scenarios/a.xlsx": pointer}))


def test_a_huge_file_is_refused_unread(project):
    with project.write("scenarios/a.yaml", "").open("wb") as file:
        file.truncate(2**32)
    assert "size is past the limit of 32 MB" in str(refusal(project))


@pytest.mark.slow
def test_a_small_file_cannot_ask_for_endless_input(project):
    items = [{"id": n, "context_size": 2_000_000, "instruction": "Sum up."} for n in range(9999)]
    assert "limit of 200,000,000 characters" in str(refusal(project, {"scenarios/a.json": items}))


@pytest.mark.slow
def test_the_number_of_cases_is_limited(project):
    rows = "".join(f"{number},x,refund\n" for number in range(100_001))
    error = refusal(project, {"scenarios/a.csv": f"id,input,expect\n{rows}"})
    assert places(error) == [("limit", "scenarios/a.csv:100002")]
    assert "number of cases is past the limit of 100,000" in str(error)
