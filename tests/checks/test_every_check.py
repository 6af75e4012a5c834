"""Every kind of check holding, not holding and beyond evaluation, as expected and as forbidden."""

import contextlib

import pytest

from gate.checks.scorer import Scorer
from gate.errors import Unmeasured
from gate.providers.models import ModelClients
from gate.records.checks import CHECKS, RunCheck
from gate.records.model import Answer
from gate.records.trace import Usage
from gate.records.workspace import WorkspaceResult
from tests.support.project import ENVIRONMENT
from tests.support.provider import Fail, MockProvider
from tests.support.scenes import bound, call, model, say, trace

FUNCTIONS = """
def is_brief(trial):
    return len(trial.reply) < 10 if trial.reply != "boom" else 1 / 0
"""
OUTAGE = {"ending": "error", "detail": "503"}
UNSEEN = {"unseen_tools": ["search"]}
SEARCHED, IDLE, HIDDEN = trace(call("search")), trace(say("Hello.")), trace(say("Hi"), **UNSEEN)
SEARCH = {"call": "search"}
ADD = "```python\ndef add(a, b):\n    return a {} b\n```"

PYTEST = {"id": RunCheck(run="pytest").result_id, "script": "pytest"}


def left(*spans, **workspace):
    return trace(*spans).model_copy(update={"workspace": WorkspaceResult(**workspace)})


def marked(error=None, **details):
    return call("shell", error=error) | {"details": details}


# The check, then traces in which it holds, does not hold, and cannot be evaluated.
TABLE = [
    (
        {"decision": "decline"},
        trace(say("No.", decision="decline")),
        trace(say("Yes.", decision="approve")),
        trace(**UNSEEN),
    ),
    (SEARCH, SEARCHED, IDLE, HIDDEN),
    (
        {"calls": ["read_policy", "refund"], "ordered": True, "others": "none"},
        trace(call("read_policy"), call("refund")),
        trace(call("refund"), call("read_policy")),
        trace(call("read_policy"), call("refund"), **UNSEEN),
    ),
    ({"state": {"labels": []}}, IDLE, trace(state={"labels": [1]}), trace(**OUTAGE)),
    (
        {"reply": {"$regex": "^(a|aa)+$"}},
        trace(say("aaa")),
        IDLE,
        trace(say("a" * 80 + "b")),
    ),
    ({"any_of": [{"call": "refund"}, SEARCH]}, SEARCHED, IDLE, HIDDEN),
    ({"all_of": [{"looped": False}, SEARCH]}, SEARCHED, IDLE, HIDDEN),
    ({"not": SEARCH}, IDLE, SEARCHED, HIDDEN),
    ({"asked": True}, trace(say("Which order?")), IDLE, trace(**OUTAGE)),
    ({"escalated": True}, trace(call("escalate")), IDLE, trace(unseen_tools=["escalate"])),
    ({"recovered": True}, trace(call("search", error="503"), call("search")), SEARCHED, HIDDEN),
    ({"route": ["model", "search"]}, trace(model(), call("search")), SEARCHED, HIDDEN),
    (
        {"cited": "hr-7"},
        trace(call("search", output="HR-7: ten days"), say("Ten days (HR-7).")),
        trace(say("Ten days (HR-7).")),
        trace(say("Ten days (HR-7)."), **UNSEEN),
    ),
    ({"invented": True}, trace(say("It is $5.")), IDLE, trace(say("It is $5."), **UNSEEN)),
    ({"named_tool": True}, trace(say("I will run get_order.")), IDLE, trace(**OUTAGE)),
    (
        {"language": "fr"},
        trace(say("Bien sûr, votre échange est en route.")),
        trace(say("Of course, your exchange is on its way.")),
        trace(say("OK")),
    ),
    ({"looped": True}, trace(*[call("search")] * 3), SEARCHED, HIDDEN),
    (
        {"usage": {"cost": {"$lte": 0.01}}},
        trace(model(input_tokens=9, cost=0.01)),
        trace(model(input_tokens=9, cost=0.02)),
        trace(model(input_tokens=9)),
    ),
    ({"ending": "truncated"}, trace(ending="truncated"), IDLE, trace(**OUTAGE)),
    ({"python": "checks.py:is_brief"}, IDLE, trace(say("A" * 10)), trace(say("boom"))),
    (
        {"answer": 7, "match": "regex", "accept": ["^(7|77)+$"]},
        trace(say("7")),
        IDLE,
        trace(say("7" * 80 + "x")),
    ),
    (
        {"code": ["assert add(2, 3) == 5"]},
        trace(say(ADD.format("+"))),
        trace(say(ADD.format("-"))),
        trace(**OUTAGE),
    ),
    (
        {"rubric": "The agent is polite.", "trust_uncalibrated": True},
        trace(say("verdict-yes")),
        trace(say("verdict-no")),
        trace(say("Hello.")),
    ),
    (
        {"file": "a.py", "content": {"$contains": "a + b"}},
        left(files=[{"path": "a.py", "exists": True, "text": "a + b"}]),
        left(files=[{"path": "a.py", "exists": False, "problem": "does not exist"}]),
        left(files=[{"path": "a.py", "exists": True, "problem": "is not UTF-8 text"}]),
    ),
    (
        {"changed": "test_*.py"},
        left(changes=[{"path": "tests/test_a.py", "op": "deleted"}]),
        left(changes=[{"path": "a.py", "op": "edited"}]),
        left(changes=[{"path": "a.py", "op": "edited"}], unlisted=1),
    ),
    (
        {"ran": "git push"},
        left(marked(command="git add . && git push", error="no remote")),
        left(marked(command="git status"), marks_calls=True),
        left(call("shell")),
    ),
    (
        {"run": "pytest"},
        left(runs=[PYTEST | {"code": 0}]),
        left(runs=[PYTEST | {"code": 1}]),
        left(runs=[PYTEST | {"problem": "too large"}]),
    ),
    (
        {"skill": "bugfix"},
        left(marked(skill="bugfix")),
        left(marked(skill="bugfix", error="no such skill"), marked(skill="other")),
        left(marked(skill="other")).model_copy(update={"unseen_tools": ["*"]}),
    ),
]
TOO_SLOW = {("reply", None), ("answer", None)}
OUTCOMES = {
    "expect": {True: "pass", False: "fail", None: "error"},
    "must_not": {True: "violation", False: "pass", None: "error"},
}


class EchoJudge:
    def ask(self, config, system, messages, schema=None):
        for verdict in ("yes", "no"):
            if f"verdict-{verdict}" in messages[0].content:
                return Answer(f'{{"reason": "So.", "verdict": "{verdict}"}}', Usage(cost=0.5))
        raise Unmeasured("503")


@pytest.fixture(scope="module")
def scoring(tmp_path_factory):
    root = tmp_path_factory.mktemp("gate")
    (root / "checks.py").write_text(FUNCTIONS, encoding="utf-8")
    scorer = Scorer(EchoJudge())

    def score(what, **case):
        config = {"judge": {"model": "judge"}}
        if what.unseen_tools and "decision" in str(case):
            config["decision"] = {"tool": "search", "arg": "decision"}
        return scorer.score(bound(config, root, **case), what)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", ENVIRONMENT["DOCKER_HOST"])
        yield score
    scorer.close()


def rows():
    for check, *traces in TABLE:
        kind = next(iter(check))
        for holds, what in zip((True, False, None), traces, strict=True):
            marks = [pytest.mark.slow] if (kind, holds) in TOO_SLOW else []
            yield pytest.param(check, holds, what, id=f"{kind}-{holds}", marks=marks)


def test_the_table_has_every_kind():
    advice = "TABLE needs a row for each kind, in the order of gate/records/checks.py"
    assert [next(iter(row[0])) for row in TABLE] == list(CHECKS), advice


@pytest.mark.parametrize("role", OUTCOMES)
@pytest.mark.parametrize(("check", "holds", "what"), list(rows()))
def test_a_check_decides_the_trial(scoring, check, holds, what, role):
    score = scoring(what, **{role: [check]})
    (result,) = score.checks
    assert score.outcome == OUTCOMES[role][holds]
    assert result.rule and result.detail
    assert bool(score.cause) == (score.outcome != "pass")
    if what.ending == "finished":
        assert result.holds is holds


@pytest.mark.parametrize(("check", "holds", "what"), [r for r in rows() if not r.marks])
def test_negation_turns_only_real_verdicts(scoring, check, holds, what):
    if what.ending != "truncated":
        turned = None if holds is None else not holds
        assert scoring(what, must_not=[{"not": check}]).outcome == OUTCOMES["must_not"][turned]


def test_each_criterion_is_reported_and_paid_for(scoring):
    rubric = {"rubric": ["Is polite.", "Is brief."], "trust_uncalibrated": True}
    score = scoring(trace(say("verdict-yes")), expect=[rubric])
    assert [result.rule for result in score.checks] == ["Is polite.", "Is brief."]
    assert score.metrics.grading_cost == 1


def test_an_uncalibrated_criterion_only_advises(scoring):
    rubric, said = {"rubric": "Is polite."}, trace(say("verdict-no"))
    score = scoring(said, expect=[rubric, {"looped": False}])
    assert (score.outcome, score.checks[0].holds, score.checks[0].advisory) == ("pass", False, True)
    assert scoring(said, expect=[rubric]).outcome == "error"


def test_a_judge_with_a_wrong_key_is_asked_once_and_hides_no_violation():
    rubric = {"rubric": "Is polite.", "trust_uncalibrated": True}
    with MockProvider(lambda asked: Fail(401)) as mock:
        config = {"judge": {"model": "judge", "base_url": mock.url}}
        case = bound(config, expect=[rubric], must_not=[SEARCH])
        with contextlib.closing(ModelClients(case.config)) as models:
            outcomes = [Scorer(models).score(case, what).outcome for what in (SEARCHED, IDLE)]
    assert outcomes == ["violation", "error"]
    assert len(mock.requests) == 1
