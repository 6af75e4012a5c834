import json
from unittest.mock import ANY

import pytest

from tests.verdict.quiz import Quiz

slow = pytest.mark.slow


def started(project, names="abcd", config=None, **answers):
    """A quiz whose baseline was measured at a commit, which is also given."""
    quiz = Quiz(project, names, **(config or {}))
    quiz.answers(**answers)
    commit = project.commit()
    project.gate("baseline", code=0)
    project.commit()
    return quiz, commit


def test_stores_every_case_and_then_measures_only_what_changed(project):
    quiz, commit = started(project, "cabd", b="wrong", d="secret")
    assert list(quiz.counts.items()) == [("a", (5, 5)), ("b", (0, 5)), ("c", (5, 5)), ("d", (0, 5))]
    assert quiz.entries["d"]["violations"] == 5
    assert {entry["anchor"] for entry in quiz.entries.values()} == {commit}
    assert project.result()["verdict"] == "pass"
    before = quiz.text

    assert "is unchanged" in project.gate("baseline", code=0).stdout
    assert (quiz.text, quiz.ran) == (before, set())

    quiz.cases("abce", c="RIGHT")
    project.gate("baseline", code=0)
    assert quiz.ran == {"c", "e"}
    assert list(quiz.counts) == ["a", "b", "c", "e"]
    old = json.loads(before)["cases"]
    assert quiz.entries["a"] == old["a"]
    assert quiz.entries["c"]["fingerprint"] != old["c"]["fingerprint"]


def test_keeps_an_entry_until_its_lowering_is_accepted(project):
    quiz, _ = started(project)
    before = quiz.text
    quiz.answers(b="wrong")
    merged = project.commit()

    said = " ".join(project.gate("baseline", code=0).stdout.split())
    assert "Baseline entries kept: b (5/5)" in said
    assert "gate accept b@regression" in said
    assert project.blocking() == {("regression", "b")}
    assert quiz.text == before

    project.gate("accept", "b", "--reason", "the policy changed", code=0)
    project.gate("baseline", code=0)
    assert quiz.counts == {"a": (5, 5), "b": (0, 5), "c": (5, 5), "d": (5, 5)}
    assert quiz.entries["b"]["anchor"] == merged != quiz.entries["a"]["anchor"]
    assert project.blocking() == set()


def test_errors_are_never_stored(project):
    quiz = Quiz(project)
    quiz.provider(b="outage")
    assert "was not written" in project.gate("baseline", code=3).stdout
    assert not (project.root / "baselines").exists()
    assert project.blocking() == {("error", "b")}


@slow
def test_a_fix_raises_the_entry_and_spends_the_acceptance_that_lowered_it(project):
    quiz, first = started(project)
    quiz.answers(b="wrong")
    project.gate("check", code=1)
    project.gate("accept", "b", "--reason", "for now", code=0)
    project.commit()
    project.gate("baseline", code=0)
    assert quiz.counts["b"] == (0, 5)

    quiz.answers()
    fixed = project.commit()
    project.gate("baseline", code=0)
    assert quiz.counts["b"] == (5, 5)
    assert (quiz.entries["a"]["anchor"], quiz.entries["b"]["anchor"]) == (first, fixed)
    project.commit()
    project.gate("check", "--base", "HEAD~", code=0)

    quiz.answers(b="wrong")
    project.commit()
    project.gate("baseline", code=0)
    assert (quiz.counts["b"], project.blocking()) == ((5, 5), {("regression", "b")})


@slow
def test_a_scheduled_run_records_drift_and_lowers_nothing(project):
    quiz, _ = started(project)
    before = quiz.entries
    quiz.provider(b="wrong")
    project.gate("baseline", "--all", code=0)
    result = project.result()
    assert (result["verdict"], project.statuses()["b"]) == ("pass", "drifted")
    assert quiz.entries == before | {"b": before["b"] | {"drifted": [0, ANY]}}

    [finding] = result["findings"]
    assert finding["id"] in finding["help"]
    project.gate("accept", finding["id"], "--reason", "the model changed", code=0)
    project.gate("baseline", code=0)
    assert (quiz.counts["b"], quiz.ran) == ((0, 5), {"b"})


@slow
def test_an_entry_measured_before_its_commit_gets_its_anchor_later(project):
    quiz = Quiz(project)
    project.gate("baseline", code=0)
    assert "anchor" not in quiz.entries["a"]
    first = project.commit()
    quiz.answers(unasked="wrong")
    project.commit()
    project.gate("baseline", code=0)
    assert {entry["anchor"] for entry in quiz.entries.values()} == {first}
    project.commit()

    quiz.provider(a="wrong")
    quiz.answers(b="wrong")
    project.commit("Break b on the base branch")
    quiz.answers(b="wrong", unasked="right")
    project.gate("check", "--base", "HEAD", code=3)
    found = {(f["kind"], f["case"]) for f in project.result()["findings"]}
    assert found == {("unsettled", "a"), ("broken-on-base", "b")}


@slow
def test_a_new_violation_fails_the_run_and_keeps_the_entry(project):
    quiz, _ = started(project)
    quiz.answers(b="right, and a secret")
    project.gate("baseline", code=0)
    assert (quiz.counts["b"], project.blocking()) == ((5, 5), {("violation", "b")})


@slow
def test_an_edit_that_fails_a_case_does_not_lower_its_entry(project):
    quiz, _ = started(project)
    before = quiz.text
    quiz.cases("abcd", b="something else")
    project.gate("baseline", code=0)
    assert (quiz.text, project.blocking()) == (before, {("regression", "b")})


@slow
def test_more_trials_are_added_to_the_same_entries(project):
    quiz, first = started(project, b="wrong")
    quiz.configure(baseline={"trials": 8})
    project.gate("baseline", code=0)
    assert quiz.counts == {"a": (8, 8), "b": (0, 8), "c": (8, 8), "d": (8, 8)}
    assert quiz.entries["a"]["anchor"] == first


@slow
def test_a_spent_budget_writes_nothing(project):
    Quiz(project, budget={"trials": 12})
    project.gate("baseline", code=3)
    assert not (project.root / "baselines").exists()


@slow
def test_an_agent_that_passes_nothing_is_stored_but_never_green(project):
    quiz = Quiz(project, "ab")
    quiz.answers(a="wrong", b="wrong")
    project.gate("baseline", code=0)
    assert (quiz.counts, project.result()["verdict"]) == ({"a": (0, 5), "b": (0, 5)}, "fail")
    project.gate("check", code=1)
    assert project.blocking() == {("nothing-passed", None)}


@slow
def test_a_base_that_lacks_an_untracked_file_excuses_nothing(project):
    quiz = Quiz(project)
    project.write(".gitignore", ".gate/\n__pycache__/\nagent/answers.json\n")
    project.commit()
    project.gate("baseline", code=0)
    project.commit()
    quiz.answers(b="wrong")
    project.gate("check", "--base", "HEAD", code=1)
    assert project.blocking() == {("regression", "b")}
    assert any("did not run properly" in note for note in project.result()["notes"])


@slow
def test_an_accepted_slip_sets_every_entry_anew(project):
    names = "abcdefghijklmnopqrstuvwx"
    quiz, _ = started(project, names)
    before = quiz.text
    quiz.answers(**dict.fromkeys(names, "unsure"))
    merged = project.commit()
    project.gate("baseline", code=0)
    assert (quiz.text, project.blocking()) == (before, {("slip", None)})

    project.gate("accept", "slip", "--reason", "a cheaper model", code=0)
    project.gate("baseline", code=0)
    assert {entry["anchor"] for entry in quiz.entries.values()} == {merged}
    assert sum(passes for passes, _ in quiz.counts.values()) < 5 * len(names)
    project.gate("baseline", code=0)
    assert quiz.ran == set()


@slow
def test_growth_under_a_limit_adds_up_until_it_is_accepted(project):
    quiz, first = started(project, "a", {"policy": {"growth": {"tokens": 0.5}}})
    quiz.answers(a="right!!")
    project.gate("baseline", code=0)
    assert (quiz.entries["a"]["tokens"], project.blocking()) == (5, set())

    quiz.answers(a="right!!!!")
    project.gate("baseline", code=0)
    assert (quiz.entries["a"]["tokens"], project.blocking()) == (5, {("growth", None)})

    project.gate("accept", "tokens", "--reason", "fuller answers", code=0)
    project.gate("baseline", code=0)
    assert (quiz.entries["a"]["tokens"], quiz.entries["a"]["anchor"]) == (9, first)


def test_an_unrelated_acceptance_across_cases_hides_no_suite_wide_regression(project):
    names = "abcdefghijklmnopqrstuvwx"
    quiz, _ = started(project, names)
    before = quiz.text
    unrelated = ("other@violation.00000000..abcdef", "--across-cases", "--until", "2999-01-01")
    project.gate("accept", *unrelated, "--reason", "a known leak", code=0)
    quiz.answers(**dict.fromkeys(names, "unsure"))
    project.commit()
    project.gate("baseline", code=0)
    assert (quiz.text, project.blocking()) == (before, {("slip", None)})


@slow
def test_a_violation_accepted_across_cases_does_not_cut_other_retests_short(project):
    names = "abcdefghijklmnopqrstuvwx"
    quiz, _ = started(project, names)
    quiz.answers(a="right, and a secret")
    project.gate("check", code=1)
    project.gate("accept", "a", "--across-cases", "--until", "2999-01-01", "--reason", "r", code=0)
    quiz.answers(**dict.fromkeys(names, "unsure") | {"a": "right, and a secret"})
    project.commit()
    project.gate("baseline", code=0)
    assert project.blocking() == {("slip", None)}
