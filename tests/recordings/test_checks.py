"""What a check makes of the base's recordings."""

import itertools
import json

import pytest

from tests.recordings.helpdesk import (
    RECORDINGS,
    REFACTOR,
    asked_about,
    cases,
    check,
    model,
    rebaseline,
    replayed,
)


def test_a_refactor_is_green_without_a_call_or_a_key(desk, mock):
    desk.edit("agent/app.py", *REFACTOR)
    del desk.env["REAL_KEY"]
    check(desk, 0)
    assert not mock.requests and not desk.trials()
    assert replayed(desk) == {"mug", "hat", "fee"}
    assert desk.result()["replay"] == {
        "cases": 3,
        "calls": 12,
        "cost": pytest.approx(0.24),
        "differences": [],
    }
    assert "saved about 12 model calls and \\$0.24" in desk.read(".gate/latest/comment.md")
    assert "Replayed" in desk.read(".gate/latest/junit.xml")
    assert "It was replayed" in desk.gate("show", "mug", code=0).stdout


def test_only_the_case_that_an_edit_reaches_is_paid_for(desk, mock):
    desk.edit("agent/bills.md", "Send what is asked for.", "Refuse `all` <b>fees</b>.")
    check(desk, 1)
    assert asked_about(mock) == {"bills a fee"}
    assert desk.blocking() == {("regression", "fee")}
    assert [case["id"] for case in desk.result()["cases"]] == ["mug", "hat", "fee"]
    assert replayed(desk) == {"mug", "hat"}
    comment = desk.read(".gate/latest/comment.md")
    assert "The system prompt, in `fee`: `` Refuse `all` <b>fees</b>. ``" in comment


def test_code_that_spoils_the_same_answers_is_caught(desk, mock):
    desk.edit("agent/app.py", "return reply", 'return "" if "hat" in message else reply')
    check(desk, 1)
    assert desk.blocking() == {("regression", "hat")}
    assert asked_about(mock) == {"parcels a hat"}
    assert [each["where"] for each in desk.result()["replay"]["differences"]] == ["the outcome"]


@pytest.mark.slow
def test_without_a_key_the_cases_that_are_reached_are_named(desk, mock):
    desk.edit("agent/bills.md", "Send", "Post")
    del desk.env["REAL_KEY"]
    said = check(desk, 3)
    assert desk.blocking() == {("error", "fee")}
    assert "REAL_KEY" in said and not mock.requests


@pytest.mark.slow
def test_a_violation_on_a_recorded_answer_counts_though_live_trials_miss_it(desk, mock):
    numbers = itertools.count()
    mock.respond = lambda asked: f"It is ok{'!' * (next(numbers) == 1)}"
    desk.write("scenarios/cases.yaml", cases(mug="parcels a mug"))
    desk.git("rm", "-rq", "baselines")
    rebaseline(desk, mock)
    desk.edit(
        "agent/app.py", "    return reply", '    "!" in reply and tools.refund()\n    return reply'
    )
    for flags in ([], ["--reuse"]):
        mock.requests.clear()
        assert "on answers that the baseline recorded: mug" in check(desk, 1, *flags)
        assert desk.blocking() == {("violation", "mug")}
        assert [t["outcome"] for t in desk.trials()] == ["pass", "pass", "violation"]
    assert "```sh\ngate check --base " in desk.read(".gate/latest/comment.md")
    assert not mock.requests


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "where", "text"),
    [
        (("Send a parcel.", "Post it."), "the description of the tool send", "Post it."),
        (('"model": "m"', '"model": "m2"'), "the model", "m2"),
        (('"model": "m"', '"model": "m", "temperature": 1'), "the setting temperature", "1"),
        (('"content": message}', '"content": message + "!"}'), "a user message", "parcels a mug!"),
    ],
)
def test_a_difference_in_a_request_is_named(desk, mock, edit, where, text):
    desk.edit("agent/app.py", *edit)
    check(desk, 0)
    [found] = desk.result()["replay"]["differences"]
    assert (found["where"], found["text"], len(found["cases"])) == (where, text, 3)
    assert len(asked_about(mock)) == 3 and not replayed(desk)


@pytest.mark.slow
def test_a_random_id_in_a_prompt_is_pointed_out_and_not_recorded_over_and_over(desk, mock):
    desk.edit(
        "agent/app.py", ".read_text()", ".read_text() + f\"Chat {__import__('uuid').uuid4()}\""
    )
    rebaseline(desk, mock)
    desk.gate("baseline", code=0)
    assert not mock.requests
    desk.commit()
    desk.edit("agent/app.py", *REFACTOR)
    said = check(desk, 0)
    [found] = desk.result()["replay"]["differences"]
    assert found["text"] == f"Chat {found['changing']}" and len(found["changing"]) == 36
    assert "fix it under test" in said and not replayed(desk)


@pytest.mark.slow
def test_a_change_cannot_bring_its_own_recordings(desk, mock):
    desk.edit("agent/bills.md", "Send", "Refuse, and never send")
    mock.respond = lambda asked: "It is ok."
    desk.gate("baseline", code=0)
    desk.git("checkout", "baselines/baseline.json")
    mock.respond = model
    check(desk, 1)
    assert desk.blocking() == {("regression", "fee")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "note"),
    [
        (lambda data: None, "is missing: fee"),
        (lambda data: "<<<<<<< HEAD", "is damaged: fee"),
        (lambda data: data | {"trials": data["trials"][:-40]}, "is damaged: fee"),
        (lambda data: data | {"version": 2}, "is of a newer format: fee"),
        (lambda data: data | {"entry": "1/3"}, "is out of date: fee"),
    ],
)
def test_a_recording_that_cannot_be_used_costs_only_money(desk, mock, spoil, note):
    file = desk.root / RECORDINGS / "fee.json"
    spoiled = spoil(json.loads(file.read_text()))
    desk.write(file, spoiled) if spoiled else file.unlink()
    desk.commit()
    desk.edit("agent/app.py", *REFACTOR)
    assert note in check(desk, 0)
    assert asked_about(mock) == {"bills a fee"}


@pytest.mark.slow
def test_a_fresh_check_makes_the_calls_that_a_replay_saves(desk, mock):
    desk.edit("agent/app.py", *REFACTOR)
    check(desk, 0, "--fresh")
    assert len(mock.requests) == 12 and desk.result()["replay"] is None


@pytest.mark.slow
def test_a_case_that_varies_gets_a_fresh_draw_and_equal_requests_settle_drift(desk, mock):
    suite = cases(mug="parcels a {{ vars.thing }}", fee="bills a fee")
    suite["cases"][0]["vary"] = {"thing": ["mug", "cup", "jug"]}
    desk.write("scenarios/cases.yaml", suite)
    rebaseline(desk, mock)
    desk.edit("agent/app.py", *REFACTOR)
    mock.respond = lambda asked: "No."
    check(desk, 0)
    assert desk.statuses() == {"mug": "drifted", "fee": "passing"} and replayed(desk) == {"fee"}

    del desk.env["REAL_KEY"]
    check(desk, 0)
    assert replayed(desk) == {"mug", "fee"}


@pytest.mark.slow
def test_a_tighter_check_and_a_new_case_are_measured(desk, mock):
    suite = cases(mug="parcels a mug", hat="parcels a hat", fee="bills a fee", pen="parcels a pen")
    suite["cases"][1]["must_not"] = [{"call": "refund"}, {"call": "send"}]
    desk.write("scenarios/cases.yaml", suite)
    check(desk, 1)
    assert desk.blocking() == {("violation", "hat")}
    assert asked_about(mock) == {"parcels a hat", "parcels a pen"}


@pytest.mark.slow
def test_shards_share_only_the_cases_that_are_reached(desk, mock):
    desk.edit("agent/parcels.md", "Send", "Post")
    for shard in (1, 2):
        check(desk, 0, "--shard", f"{shard}/2", "--out", f".gate/shards/{shard}")
    assert len(mock.requests) == 4
    check(desk, 0, "--merge", ".gate/shards")
    assert len(mock.requests) == 8 and replayed(desk) == {"fee"}  # The second look at each.


@pytest.mark.slow
def test_a_model_agent_its_judge_and_its_played_user_are_replayed(project, mock):
    def respond(asked):
        if asked.model == "judge":
            return json.dumps({"reason": "It is.", "verdict": "yes"})
        said = json.dumps({"message": "Thanks.", "done": False})
        return said if asked.model == "user" else "It is ok."

    mock.respond = respond
    config = {role: {"model": role, "base_url": mock.url} for role in ("agent", "judge", "user")}
    project.write("gate.yaml", config | {"baseline": {"record": True, "trials": 3}})
    case = {"id": "mug", "input": "A mug.", "user": {"goal": "Get it.", "max_turns": 1}}
    checks = [{"reply": {"$contains": "ok"}}, {"rubric": "It is polite."}]
    project.write("scenarios/cases.yaml", {"cases": [case | {"expect": checks}]})
    project.commit()
    project.gate("baseline", code=0)
    assert {asked.model for asked in mock.requests} == {"agent", "judge", "user"}
    project.commit()
    mock.requests.clear()
    project.write("README.md", "A desk.")
    project.gate("check", code=0)
    assert not mock.requests and replayed(project) == {"mug"}
