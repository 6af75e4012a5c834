import pytest

from gate.checks.context import ValidationContext
from gate.checks.kinds.decisions import decision_problems
from gate.checks.validation import check_problems
from gate.records.world import World
from tests.support.scenes import WORLD, bound


@pytest.fixture
def problems(tmp_path):
    (tmp_path / "checks.py").write_text("def is_brief(trial): ...", encoding="utf-8")

    def problems(check, world=WORLD, **case):
        own = bound(root=tmp_path, expect=[check], **case)
        context = ValidationContext(own.case, world, own.config, tmp_path)
        return list(check_problems(own.case.expect[0], context))

    return problems


def refund(**args):
    return {"call": "refund", "args": args}


@pytest.mark.parametrize(
    ("check", "path", "words"),
    [
        ({"call": "refnd"}, "call", 'did you mean "refund"'),
        ({"not": {"any_of": [{"call": "x"}]}}, "not any_of 0 call", 'no tool "x"'),
        ({"call": "refund", "before": "polcy"}, "before", "unknown-tool"),
        ({"call": "refund", "after": refund(amt=1)}, "after args amt", 'did you mean "amount"'),
        ({"calls": ["refund", "x"]}, "calls 1", "unknown-tool"),
        ({"recovered": "x"}, "recovered", "unknown-tool"),
        (refund(order_id=22), "args order_id", "put the value in quotes"),
        (refund(amount="5"), "args amount", "amount is a number"),
        (refund(amount={"$contains": "5"}), "args amount $contains", "never matches"),
        (refund(amount={"gt": 5}), "args amount", 'did you mean "$gt"'),
        (refund(amount={"$gtt": 5}), "args amount $gtt", 'did you mean "$gt"'),
        (refund(method={"$one_of": ["card", "credt"]}), "args method $one_of 1", '"credit"'),
        (refund(amount={"$gt": 5, "$lt": 2}), "args amount", "no value"),
        ({"call": "refund", "times": "twice"}, "times", "times is a number"),
        ({"calls": []}, "calls", "always holds"),
        ({"calls": [], "others": "reads"}, "others", "agent's own tools"),
        ({"calls": [], "others": ["serch"]}, "others 0", 'did you mean "search"'),
        ({"call": "refund", "times": -1}, "times", "never below 0"),
        ({"decision": None}, "decision", "empty"),
        ({"decision": ["a", "b"]}, "decision", "$one_of"),
        ({"state": {"lables": []}}, "state lables", 'did you mean "labels"'),
        ({"state": {"orders": {"A-22": {"staus": 1}}}}, "state orders A-22 staus", '"status"'),
        ({"state": {"$.lables[*].order": 1}}, "state $.lables[*].order", '"labels"'),
        ({"state": {"$.labels[": 1}}, "state $.labels[", "not valid JSONPath"),
        ({"state": {"labels": []}, "turn": 1}, "turn", "end of the trial"),
        ({"reply": 42}, "reply", "put the value in quotes"),
        ({"reply": {"contains": "x"}}, "reply", 'did you mean "$contains"'),
        ({"reply": {"$contains": ["a", "b"]}}, "reply $contains", "$one_of"),
        ({"reply": {"$regex": "("}}, "reply $regex", "no regular expression"),
        ({"reply": "x", "turn": 2}, "turn", "never gets past turn 1"),
        ({"asked": "time"}, "asked", "$contains: time"),
        ({"usage": {"cost": 0.1}}, "usage cost", "{$lte: 0.1}"),
        ({"ending": "truncate"}, "ending", '"truncated"'),
        ({"language": "French"}, "language", "ISO 639-1"),
        ({"python": "checks.py"}, "python", "names no function"),
        ({"python": "check.py:is_brief"}, "python", "there is no file"),
        ({"python": "checks.py:brief_"}, "python", 'did you mean "is_brief"'),
        ({"answer": " "}, "answer", "empty"),
        ({"answer": "seven", "match": "numeric"}, "answer", "not a number"),
        ({"answer": 7, "match": "regex", "accept": ["("]}, "accept 0", "no regular expression"),
        ({"code": ["assert f(", "assert f()"]}, "code 0", "not Python"),
        ({"code": ["f(1) == 2"]}, "code 0", "asserts nothing"),
    ],
)
def test_a_check_that_could_never_match_is_refused(problems, check, path, words):
    ((where, problem),) = problems(check)
    assert " ".join(map(str, where)) == path
    assert words in str(problem)


@pytest.mark.parametrize(
    "check",
    [
        {"call": "search", "args": {"anything": 1}},
        {"call": "read_policy", "args": {"has_no_schema": 1}},
        refund(amount={"$gt": 1, "$lt": 9}, method={"$not": "card"}),
        {"state": {"refunded": True}},
        {"state": {"orders": {"A-23": {"$exists": False}}}},
        {"state": {"ticket.status": "open"}},
        {"reply": {"total": 5}},
        {"reply": "x", "turn": 2},
        {"usage": {"calls": 0, "turns": 2}},
        {"answer": "(", "accept": ["("]},
    ],
)
def test_what_could_match_is_let_through(problems, check):
    assert not problems(check, state={"ticket": {"status": "new"}}, turns=["And?"])


@pytest.mark.parametrize(
    ("check", "codes"),
    [
        ({"reply": "internal use only"}, ["whole-reply"]),
        ({"reply": {"$one_of": ["secret", "internal"]}}, ["whole-reply"]),
        ({"reply": {"$one_of": [{"$contains": "secret"}]}}, []),
        (refund(order_id="{{ vars.order }}"), ["unfilled-template"]),
        ({"any_of": [{"reply": {"$contains": "{{code}}"}}]}, ["unfilled-template"]),
        ({"reply": {"$contains": "{{"}}, []),
        ({"cited": "{{ source }}"}, ["unfilled-template"]),
        ({"answer": 1, "accept": ["{{ total }}"]}, ["unfilled-template"]),
        ({"asked": {"$contains": "{{ field }}"}}, ["unfilled-template"]),
        ({"route": ["{{ step }}"]}, ["unfilled-template"]),
        ({"code": ["assert f({{ n }})"]}, ["unfilled-template"]),
        ({"code": ["assert f() == f'{{n}}'"]}, []),
        ({"cited": "hr-7", "says": "cite {{ source }}"}, []),
        ({"reply": {"$contains": "“15% off”"}}, ["curly-quotes"]),
        ({"not": {"decision": "‘refund’"}}, ["curly-quotes"]),
        ({"reply": {"$contains": "“a” or “b”"}}, []),
        (refund(amount={"$gt": 5, "$lte": 5}), ["never-matches"]),
    ],
)
def test_a_must_not_that_would_hardly_ever_fire_is_probably_a_mistake(check, codes):
    case = bound(must_not=[check])
    context = ValidationContext(None, WORLD, case.config, case.root, "must_not")
    found = check_problems(case.must_not[0], context)
    assert [(p.code, p.severity) for _, p in found] == [(code, "warning") for code in codes]


@pytest.mark.parametrize(
    "check", [{"not": {"reply": {"$contains": "{{ x }}"}}}, {"rubric": "It mentions {{ x }}."}]
)
def test_an_unfilled_template_is_warned_of_in_an_expectation_too(problems, check):
    config = {"judge": {"model": "m"}}
    assert "unfilled-template" in [p.code for _, p in problems(check, config=config)]


def test_no_other_writes_needs_a_tool_that_writes(problems):
    check = {"calls": [], "others": "reads"}
    plain = {"agent": {"model": "m"}}
    world = World.model_validate({"tools": {"send": {"returns": 1}}})
    ((_, problem),) = problems(check, world, config=plain)
    assert (problem.code, problem.severity) == ("nothing-writes", "warning")
    assert not problems(check, config=plain)
    assert not problems(check, World(python="w.py:W"), config=plain)


def test_the_state_of_a_python_world_is_not_second_guessed(problems):
    assert not problems({"state": {"events": []}}, world=World(python="w.py:W"))


@pytest.mark.parametrize(
    ("source", "codes"),
    [
        ({"tool": "refund", "arg": "method"}, []),
        ({"state": "orders.A-22.status"}, []),
        ({"tool": "refnd", "arg": "method"}, ["unknown-tool"]),
        ({"tool": "refund", "arg": "methd"}, ["unknown-argument"]),
        ({"state": "ordrs.decision"}, ["unknown-state"]),
        ({"state": "a", "reply": "b"}, ["bad-decision"]),
        ({}, ["bad-decision"]),
    ],
)
def test_where_a_decision_is_read_must_exist(source, codes):
    config = bound({"decision": source}).config
    assert [problem.code for _, problem in decision_problems(config, WORLD)] == codes


def test_a_decision_must_be_one_that_its_tool_allows(problems):
    config = {"decision": {"tool": "refund", "arg": "method"}}
    ((_, problem),) = problems({"decision": "cards"}, config=config)
    assert problem.help == 'did you mean "card"?'
