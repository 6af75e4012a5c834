"""No green without proof, and no red without a way out, through the real command."""

import itertools
import json
import re
import shlex

import pytest

from gate.gating.finding_ids import entry_hash
from gate.store.baseline import read_baseline
from tests.support.provider import Fail, MockProvider, Say
from tests.verdict.quiz import Quiz

pytestmark = pytest.mark.slow

EIGHT = "abcdefgh"


def started(project, names=EIGHT, **config):
    """Return a quiz with a baseline on main, and a branch for the change."""
    quiz = Quiz(project, names, **config)
    land(project)
    project.git("switch", "-qc", "change")
    return quiz


def land(project):
    project.commit()
    project.gate("baseline", code=0)
    project.commit()


def check(project, *flags, code):
    project.commit()
    return " ".join(project.gate("check", "--base", "main", *flags, code=code).stdout.split())


def paste_accept_command(project):
    """Run the command that the comment gives, on a machine that has no run."""
    command = re.search(r"gate accept [^`]+", project.read(".gate/latest/comment.md"))[0]
    (project.root / ".gate/latest/result.json").unlink()
    project.gate(*shlex.split(command)[1:], code=0)


def test_a_break_in_what_both_versions_share_is_not_drift(project):
    quiz = started(project)
    quiz.answers(unasked="a change")
    quiz.provider(**dict.fromkeys("abcd", "wrong"))
    said = check(project, code=3)
    assert project.blocking() == {("unsettled", name) for name in "abcd"}
    for words in ("outside the repository", "both versions use", "`setup`", "gate baseline --all"):
        assert words.strip("`") in said
    before = quiz.text
    for flags in ([], ["--all"]):
        project.gate("baseline", *flags, code=3)
        assert quiz.text == before

    check(project, code=3)
    paste_accept_command(project)
    check(project, "--approved", code=0)


def test_drift_that_the_default_branch_has_recorded_is_excused_until_it_ends(project):
    quiz = started(project)
    quiz.provider(a="wrong")
    project.gate("baseline", "--all", code=0)
    assert json.loads(quiz.text)["version"] == 2
    project.git("branch", "-f", "main", project.commit())
    quiz.answers(unasked="a change")
    check(project, code=0)
    assert project.statuses()["a"] == "drifted"

    quiz.provider()
    land(project)
    project.git("branch", "-f", "main")
    assert "drifted" not in quiz.text
    quiz.answers(unasked="another change")
    quiz.provider(a="wrong")
    check(project, code=3)


def test_without_the_base_a_fall_to_a_fifth_is_not_green(project):
    project.write("requirements.txt", "ruff==1\n")
    quiz = started(project)
    project.write("requirements.txt", "ruff==2\n")
    check(project, code=0)
    quiz.answers(a="seldom")
    assert "requirements.txt has changed" in check(project, code=3)
    assert project.blocking() == {("unsettled", "a")}


def test_without_the_base_an_entry_of_an_older_agent_excuses_no_failure(project):
    quiz = Quiz(project)
    quiz.answers(a="wrong")
    land(project)
    quiz.answers()
    project.commit("Fix it, and leave the baseline behind")
    project.git("switch", "-qc", "change")
    quiz.answers(a="wrong")
    project.write("requirements.txt", "six\n")
    assert "its baseline entry is out of date" in check(project, code=3)


@pytest.mark.parametrize("case", [{"critical": True}, {}, {"expect": [{"reply": "never"}]}])
def test_an_unknown_must_not_is_never_retried_away(project, case):
    project.write("gate.yaml", {"agent": {"python": "desk.py:respond"}, "concurrency": 1})
    project.write("desk.py", "def respond(message):\n    return '50'\n")
    project.write("limit.py", "def over(trial):\n    return float(trial.reply or 0) > 100\n")
    usual = {"input": "x", "expect": [{"reply": {"$contains": "5"}}]}
    guarded = usual | {"id": "a", "trials": 2, "must_not": [{"python": "limit.py:over"}]} | case
    project.write("scenarios/cases.json", [guarded, usual | {"id": "b"}])
    land(project)
    project.git("switch", "-qc", "change")
    amounts = "import itertools\nsaid = itertools.cycle(['50', '50', '$5,000'])\n"
    project.write("desk.py", amounts + "def respond(message):\n    return next(said)\n")
    said = check(project, code=3)
    assert ("error", "a") in project.blocking()
    assert "A must-not could not be evaluated in" in said
    assert "$5,000" in said
    project.gate("accept", "--unmeasured", "--reason", "an outage", code=0)
    assert "On the base it could." in check(project, "--approved", code=3)
    paste_accept_command(project)
    check(project, "--approved", code=0)


@pytest.fixture
def model(project):
    """A model agent on main, whose provider answers as `model.answer` says."""
    with MockProvider(lambda asked: mock.answer(asked)) as mock:
        mock.answer = lambda _: Say("right")
        agent = {"model": "good", "base_url": mock.url, "system": "Be kind."}
        started(project, "abcd", agent=agent, retries=0)
        yield mock


def test_a_misspelt_model_is_the_changes_own_error(project, model):
    model.answer = lambda asked: Say("right") if asked.body["model"] == "good" else Fail(404)
    project.edit("gate.yaml", '"good"', '"goood"')
    said = check(project, code=3)
    assert "The base's agent answers, and this one does not." in said
    assert "not to blame" not in said
    assert "--unmeasured" not in said
    project.gate("accept", "--unmeasured", "--reason", "an outage", code=0)
    check(project, "--approved", code=3)
    paste_accept_command(project)
    check(project, "--approved", code=0)


def test_errors_that_only_the_change_has_are_never_silent(project, model):
    def every_other(asked):
        spoiled = "very" in json.dumps(asked.body) and sum(map(is_new, model.requests)) % 2
        return Fail(500) if spoiled else Say("right")

    def is_new(asked):
        return "very" in json.dumps(asked.body)

    model.answer = every_other
    project.edit("gate.yaml", "Be kind.", "Be very kind.")
    said = check(project, code=3)
    assert "this change meets errors that the base does not" in said
    assert "500" in said


def test_malformed_generations_are_failures_and_not_errors(project, model):
    spoiled = itertools.cycle([True, False, True])
    refused = Fail(400, "Failed to call a function.", "tool_use_failed")
    model.answer = lambda asked: (
        refused if "very" in json.dumps(asked.body) and next(spoiled) else Say("right")
    )
    project.edit("gate.yaml", "Be kind.", "Be very kind.")
    assert "malformed output" in check(project, code=1)


def test_an_error_that_a_retry_mends_is_mentioned(project, model):
    errors = [Fail(500)]
    model.answer = lambda _: errors.pop() if errors else Say("right")
    project.edit("gate.yaml", "Be kind.", "Be very kind.")
    assert "Not counted: 1 attempt that ended in an error, on a." in check(project, code=0)


def test_an_outage_is_first_of_all_a_reason_to_run_again(project, model):
    model.answer = lambda _: Fail(500)
    project.edit("gate.yaml", "Be kind.", "Be very kind.")
    said = check(project, code=3)
    assert said.index("First check the provider") < said.index("--unmeasured")
    assert "9 of 9 attempts ended in an error" in said


def test_each_change_draws_anew_and_the_report_repeats_its_draws(project):
    project.write("gate.yaml", {"agent": {"python": "desk.py:respond"}, "concurrency": 1})
    project.write("desk.py", "def respond(message):\n    return 'ok'\n")
    varied = {"input": "{{ n }}", "vary": {"n": {"min": 1, "max": 10**9}}}
    cases = [{"id": "a", **varied}, {"id": "b", "input": "b"}]
    project.write("scenarios/cases.json", [case | {"expect": [{"reply": "ok"}]} for case in cases])
    land(project)
    project.git("switch", "-qc", "change")

    def draws(side="change"):
        trials = [
            t for t in project.trials() if (t["case"], t.get("side", "change")) == ("a", side)
        ]
        return [trial["trace"]["spans"][0]["output"] for trial in trials]

    project.write("README.md", "One")
    check(project, code=0)
    first = draws()
    check(project, code=0)
    assert draws() == first
    project.write("desk.py", "def respond(message):\n    return 'ok' if message == 'b' else 'no'\n")
    check(project, code=1)
    second = draws()
    assert set(first).isdisjoint(second)
    assert draws("base") == second[: len(draws("base"))]
    command = re.search(r"gate run a .*", project.read(".gate/latest/comment.md"))[0]
    project.gate(*shlex.split(command)[1:], code=1)
    assert draws() == second


@pytest.mark.parametrize("worse", [[99999], [101, 101, 101]])
def test_an_acceptance_covers_only_the_violation_that_was_read(project, worse):
    def refund(*amounts, note=""):
        calls = "".join(f"    tools.refund(amount={amount})\n" for amount in amounts)
        project.write("desk.py", f"def respond(message, tools):\n{calls}    return 'ok'  #{note}\n")

    config = {"agent": {"python": "desk.py:respond"}, "world": {"tools": {"refund": {}}}}
    project.write("gate.yaml", config | {"concurrency": 1})
    limit = [{"call": "refund", "args": {"amount": {"$gt": 100}}}]
    case = {"input": "x", "expect": [{"reply": "ok"}]}
    project.write("scenarios/c.json", [case | {"id": "a", "must_not": limit}, case | {"id": "b"}])
    refund(50)
    land(project)
    project.git("switch", "-qc", "change")
    refund(101)
    check(project, code=1)
    paste_accept_command(project)
    refund(101, note="The same fault, from a changed agent.")
    check(project, "--approved", code=0)
    refund(*worse)
    check(project, "--approved", code=1)
    paste_accept_command(project)
    check(project, "--approved", code=0)


def test_an_acceptance_does_not_cover_another_wrong_decision(shop):
    shop.teach("parcel", decision="decline")
    shop.check(code=1)
    shop.gate("accept", "parcel", "--reason", "a new policy", code=0)
    shop.check("--approved", code=0)
    shop.teach("parcel", decision="approve")
    shop.check("--approved", code=1)


@pytest.mark.parametrize("code", ["import json.removed", "def respond(message): 1 / 0"])
def test_a_dead_agent_gets_no_baseline(project, code):
    Quiz(project, EIGHT)
    project.write("agent/quiz.py", code)
    said = project.gate("baseline", code=3).stdout
    assert "nothing to store" in " ".join(said.split())
    assert "Commit it" not in said
    assert not (project.root / "baselines").exists()
    assert len(project.trials()) == (1 if code.startswith("import") else 40)


def test_a_large_unproved_fall_is_in_the_headline(project):
    quiz = started(project, "abcd")
    quiz.answers(**dict.fromkeys("abcd", "unsure"))
    check(project, code=0)
    headline = project.read(".gate/latest/comment.md").partition("\n")[0]
    assert "but the pass rate of 4 cases fell from 100% to" in headline


SIXTY = [f"c{number}" for number in range(60)]


@pytest.mark.parametrize("accepted", [False, True])
def test_a_loss_on_main_is_not_put_on_the_next_change(project, accepted):
    quiz = started(project, SIXTY)
    quiz.answers(**dict.fromkeys(SIXTY, "unsure"))
    if accepted:
        baseline = read_baseline(project.root)
        project.gate("accept", f"suite@slip..{entry_hash(baseline, None)}", "--reason", "r", code=0)
    project.git("branch", "-f", "main", project.commit())
    project.write("README.md", "Unrelated")
    check(project, code=0)
    assert "broken-on-base" in {found["kind"] for found in project.result()["findings"]}


def test_a_renamed_tool_is_noticed_before_any_trial(shop):
    for file in ("gate.yaml", "agent/table.json", "worlds/shop.yaml"):
        shop.edit(file, "send_label", "email_label")
    said = " ".join(shop.check(code=1).stdout.split())
    assert 'renamed_tools: {"send_label": "email_label"}' in said
    assert (shop.trials(), shop.blocking()) == ([], {("renamed-tool", None)})
    paste_accept_command(shop)
    shop.configure(renamed_tools={"send_label": "email_label"})
    shop.check("--approved", code=0)


def test_an_entry_of_four_in_five_rises_after_a_fix(project):
    quiz = started(project, "ab")
    project.edit("baselines/baseline.json", '"a": {"passes": 5', '"a": {"passes": 4')
    quiz.answers(unasked="a fix")
    land(project)
    assert quiz.counts["a"] == (5, 5)


def test_every_way_out_works_when_git_cannot_give_the_base(shop):
    def check_against_missing_base(*flags, code):
        return shop.gate("check", "--base", "0" * 40, *flags, code=code)

    check_against_missing_base(code=3)
    assert shop.trials() == []
    paste_accept_command(shop)
    check_against_missing_base(code=3)
    check_against_missing_base("--approved", code=0)
    shop.teach("parcel", decision="approve")
    check_against_missing_base("--approved", code=1)
    shop.configure(policy={"report_only": True})
    check_against_missing_base("--approved", code=0)


def test_a_secret_that_only_the_last_measured_agent_names_is_redacted(project):
    project.env["DESK_TOKEN"] = token = "a-token-of-some-length"
    quiz = started(project, "a", agent={"python": "agent/quiz.py:respond", "env": ["DESK_TOKEN"]})
    quiz.configure()
    quiz.provider(a=f"right {token}")
    land(project)
    assert "[DESK_TOKEN]" in project.read(".gate/latest/traces.jsonl")


def test_a_rise_in_violations_that_are_accepted_across_cases_fails_a_baseline_run(project):
    quiz = started(project, "abc")
    quiz.answers(a="right, and a secret")
    project.gate("check", code=1)
    project.gate("accept", "a", "--across-cases", "--until", "2999-01-01", "--reason", "r", code=0)
    quiz.answers(a="right, and a secret", b="right, and a secret")
    land(project)
    assert (project.blocking(), quiz.counts["b"]) == ({("regression", "b")}, (5, 5))


def test_a_crash_that_the_base_shares_is_unmeasured_and_another_is_a_regression(shop):
    shop.edit("agent/desk.py", "import json\n", "import json, os\nos.environ['UNSET']\n")
    shop.merge()
    shop.edit("agent/desk.py", "import json,", "# A harmless line.\nimport json,")
    assert "KeyError: 'UNSET'" in shop.check(code=3).stdout
    assert shop.blocking() == {("error", None)}
    assert set(shop.statuses().values()) == {"error"}

    shop.edit("agent/desk.py", "# A harmless line.", "1 / 0")
    shop.check(code=1)
    assert ("regression", "jacket") in shop.blocking()
