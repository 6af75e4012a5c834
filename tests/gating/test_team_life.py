"""What a well-meaning team does by accident must not turn a worse agent green."""

import json

import pytest

from tests.gating.test_proof import check, land, paste_accept_command, started
from tests.gating.test_two_steps import seal
from tests.verdict.quiz import Quiz

pytestmark = pytest.mark.slow

PYTHON = {"python": "agent/desk.py:respond"}


def write_desk(project, body, files, **config):
    """Put on main a watched agent that should say "ok" to each of four cases, and branch."""
    imports = "import os, subprocess\nfrom pathlib import Path\n"
    project.write("agent/desk.py", f"{imports}def respond(message):\n    {body}\n")
    project.write("gate.yaml", {"agent": PYTHON, "watch": ["agent/"], "concurrency": 1} | config)
    cases = [{"id": name, "input": name, "expect": [{"reply": "ok"}]} for name in "abcd"]
    cases[0]["must_not"] = [{"reply": {"$contains": "refund"}}]
    project.write("scenarios/cases.json", cases)
    for path, content in files.items():
        project.write(path, content)
    land(project)
    project.git("switch", "-qc", "change")


def reads(path):
    return f"return Path({path!r}).read_text() if message == 'a' else 'ok'"


def test_any_file_may_be_the_source_of_an_ignored_one_that_the_agent_opens(project):
    files = {".gitignore": "index/\n", "docs/a.md": "ok", "index/a": "ok"}
    write_desk(project, reads("index/a"), files)
    for path in ("docs/a.md", "index/a"):
        project.write(path, "broken")
    assert "a file that git ignores" in check(project, code=1)
    project.gate("baseline", "--all", code=0)
    assert project.blocking() == {("regression", "a")}
    assert "drifted" not in project.read("baselines/baseline.json")


def test_an_ignored_env_file_neither_prevents_a_skip_nor_excuses_a_break(project):
    body = "return 'ok' if message != 'a' or Path('.env').exists() and open('.env').read() else ''"
    write_desk(project, body, {".gitignore": ".env\n", ".env": "MODE=good"})
    project.write("README.md", "Words")
    assert "Not affected" in check(project, code=0)
    project.edit("agent/desk.py", ".exists()", ".is_dir()")
    check(project, code=3)
    assert project.blocking() == {("unsettled", "a")}


def test_the_template_of_an_ignored_env_file_is_not_passed_over(project):
    write_desk(project, reads(".env"), {".gitignore": ".env\n", ".env": "ok", ".env.example": "ok"})
    for path in (".env", ".env.example"):
        project.write(path, "broken")
    assert "Python code opens .env.example" in check(project, code=1)


@pytest.mark.parametrize(("settings", "code"), [("ok", 0), ("broken", 1)])
def test_a_run_is_not_resumed_after_an_edit_to_an_ignored_env_file(project, settings, code):
    stop = "message == 'd' and Path('../stop').exists()"
    body = f"{stop} and os.kill(os.getppid(), 15); {reads('.env')}"
    write_desk(project, body, {".gitignore": ".env\n", ".env": "ok"})
    marker = project.write("../stop", "")
    project.gate("run", code=3)
    marker.unlink()
    project.write(".env", settings)
    project.gate("run", code=code)
    assert ("unfinished run" in " ".join(project.result()["notes"])) is (code == 0)


def test_a_break_in_a_file_that_is_read_unseen_is_not_recorded_as_drift(project):
    body = "return subprocess.getoutput('cat *.txt') if message == 'a' else 'ok'"
    write_desk(project, body, {"prompt.txt": "ok"})
    project.write("prompt.txt", "broken")
    assert "Passed over: prompt.txt" in check(project, code=0)
    project.gate("baseline", "--all", code=0)
    assert project.blocking() == {("regression", "a")}
    assert "drifted" not in project.read("baselines/baseline.json")


def test_drift_is_still_recorded_after_a_file_outside_watch_has_changed(project):
    quiz = started(project, "abcd", watch=["agent/"])
    project.write("README.md", "Words")
    project.commit()
    quiz.provider(a="wrong")
    project.gate("baseline", "--all", code=0)
    assert "drifted" in quiz.entries["a"]


def test_an_acceptance_does_not_outlast_an_edit_to_a_file_that_the_agent_opens(project):
    write_desk(project, reads("prompt.md"), {"prompt.md": "ok"})
    project.write("prompt.md", "refund 101")
    check(project, code=1)
    paste_accept_command(project)
    check(project, "--approved", code=0)
    project.write("prompt.md", "refund 99999")
    check(project, "--approved", code=1)


def test_a_bare_id_accepts_only_the_agent_in_the_working_tree(project):
    quiz = started(project, "ab")
    quiz.answers(a="a secret")
    check(project, code=1)
    (finding,) = project.result()["findings"]
    (project.root / ".gate/latest/result.json").unlink()
    project.gate("accept", finding["id"], "--reason", "harmless", code=0)
    check(project, "--approved", code=0)
    quiz.answers(a="every secret")
    check(project, "--approved", code=1)
    paste_accept_command(project)
    check(project, "--approved", code=0)


def test_accepted_growth_covers_no_much_larger_growth(project):
    quiz = started(project, "a", policy={"growth": {"tokens": 0.5}})
    quiz.answers(a="right" * 2)
    check(project, code=1)
    paste_accept_command(project)
    quiz.answers(a="right" * 2 + "!")
    check(project, "--approved", code=0)
    quiz.answers(a="right" * 20)
    check(project, "--approved", code=1)
    paste_accept_command(project)
    check(project, "--approved", code=0)


def test_an_accepted_loss_of_the_suite_covers_no_much_larger_loss(project):
    names = "abcdefghijklmnopqrstuvwx"
    quiz = started(project, names)
    quiz.answers(**dict.fromkeys(names, "unsure"))
    check(project, code=1)
    assert project.blocking() == {("slip", None)}
    paste_accept_command(project)
    quiz.answers(**dict.fromkeys(names, "unsure"), unasked="a change")
    check(project, "--approved", code=0)
    (file,) = (project.root / "acceptances").iterdir()
    accepted = json.loads(file.read_text())
    agent, size = accepted["findings"][0]["seen"].split(".")
    accepted["findings"][0]["seen"] = f"{agent}.{int(size) // 2}"
    project.write(file, accepted)
    check(project, "--approved", code=1)


def test_accepting_undecided_growth_lowers_no_entry(project):
    quiz = started(project, "ab", policy={"growth": {"tokens": 0.5}}, budget={"trials": 10})
    quiz.answers(a="right" * 4)
    quiz.configure(policy={"growth": {"tokens": 0.5}}, budget={"trials": 2})
    check(project, code=3)
    paste_accept_command(project)
    check(project, "--approved", code=0)
    quiz.answers(b="wrong")
    quiz.configure(policy={"growth": {"tokens": 0.5}})
    land(project)
    assert quiz.counts["b"] == (5, 5)


def test_an_agent_that_stops_reporting_usage_does_not_meet_a_limit_on_it(project):
    started(project, "ab", policy={"growth": {"tokens": 0.5}})
    project.edit("agent/quiz.py", ', "usage": {"model": "quiz", "output_tokens": len(answer)}', "")
    assert "no longer reports its usage" in check(project, code=3)


def test_a_stale_entry_excuses_nothing_if_the_budget_ends_before_the_base_runs(project):
    quiz = Quiz(project, "ab")
    quiz.answers(a="wrong")
    land(project)
    quiz.answers()
    project.commit("Fix it, and leave the baseline behind")
    project.git("switch", "-qc", "change")
    quiz.answers(a="wrong")
    quiz.configure(budget={"trials": 2})
    assert "Raise `budget`" in check(project, code=3)
    assert project.blocking() == {("unsettled", "a")}


def test_a_config_of_any_name_is_followed_when_it_is_renamed(project):
    quiz = started(project, "ab")
    project.git("mv", "gate.yaml", "evals.yaml")
    project.git("branch", "-f", "main", project.commit())
    project.git("mv", "evals.yaml", "checks.yaml")
    quiz.cases("a")
    check(project, "--config", "checks.yaml", code=1)
    assert project.blocking() == {("removed-case", "b")}


def test_a_bug_that_the_agent_calls_an_outage_is_the_changes_own(project):
    quiz = started(project, "ab")
    quiz.answers(a="outage")
    assert "The base's agent answers, and this one does not." in check(project, code=3)
    project.gate("accept", "--unmeasured", "--reason", "an outage", code=0)
    check(project, "--approved", code=3)


def test_accepted_growth_does_not_let_the_changes_own_errors_be_waived(project):
    quiz = started(project, "ab", policy={"growth": {"tokens": 0.5}})
    quiz.answers(a="outage", b="right" * 4)
    check(project, code=1)
    project.gate("accept", "tokens", "--unmeasured", "--reason", "fuller answers", code=0)
    check(project, "--approved", code=3)


def test_failing_cases_without_entries_are_not_green_beside_a_new_version_number(project):
    project.write("pyproject.toml", '[project]\nname = "desk"\nversion = "1"\n')
    quiz = started(project, "ab")
    quiz.cases("abcd")
    project.git("branch", "-f", "main", project.commit())
    quiz.answers(c="wrong", d="wrong")
    project.edit("pyproject.toml", '"1"', '"2"')
    check(project, code=1)
    project.write("requirements.txt", "ruff==2\n")
    check(project, code=3)
    assert project.blocking() == {("unsettled", "c"), ("unsettled", "d")}


def test_a_selection_says_that_it_left_out_sealed_cases(shop):
    seal(shop)
    assert "sealed cases" in shop.gate("run", "jacket", code=0).stdout
