"""Changes that a replay could take for harmless, and what it must leave untouched."""

import json
import time

import pytest

from tests.recordings.helpdesk import (
    KEY,
    REFACTOR,
    asked_about,
    cases,
    check,
    model,
    rebaseline,
    replayed,
)
from tests.support.provider import Fail

pytestmark = pytest.mark.slow

FALLING_BACK = """
import urllib.error

first_choice, failed = respond, []

def respond(message, tools):
    if not failed:
        try:
            return first_choice(message, tools)
        except urllib.error.HTTPError:
            failed.append(True)
    return "It is ok."
"""


def only_mug(desk, mock, **keys):
    suite = cases(mug="parcels a mug")
    suite["cases"][0] |= keys
    desk.write("scenarios/cases.yaml", suite)
    desk.git("rm", "-rq", "baselines")
    rebaseline(desk, mock)


def test_live_trials_do_not_inherit_what_an_agent_learnt_in_a_replay(desk):
    desk.write("agent/app.py", desk.read("agent/app.py") + FALLING_BACK)
    desk.edit("agent/bills.md", "Send", "Refuse")
    check(desk, 1)
    assert desk.blocking() == {("regression", "fee")}


def test_a_timeout_of_the_agents_own_that_the_model_cannot_meet_is_noticed(desk, mock):
    mock.respond = lambda asked: time.sleep(0.7) or "It is ok."
    only_mug(desk, mock)
    desk.edit("agent/app.py", "(url, body)", "(url, body, timeout=5)")
    check(desk, 0)
    assert replayed(desk) == {"mug"}
    desk.edit("agent/app.py", "timeout=5", "timeout=0.5")
    del desk.env["REAL_KEY"]
    assert "as slowly as" in check(desk, 3)


def test_a_time_limit_that_the_model_cannot_meet_is_noticed(desk, mock):
    mock.respond = lambda asked: time.sleep(0.3) or "It is ok."
    only_mug(desk, mock)
    desk.edit("gate.yaml", '"concurrency"', '"limits": {"seconds": 0.2}, "concurrency"')
    check(desk, None)
    assert desk.result()["verdict"] != "pass" and not replayed(desk)


def test_a_misspelt_key_variable_is_not_taken_for_a_fork(desk):
    desk.edit("gate.yaml", "REAL_KEY", "REEL_KEY")
    assert "REEL_KEY" in check(desk, 3)


def test_a_field_that_the_provider_refuses_is_not_passed_over(desk, mock):
    refusal = Fail(400, "stream_options needs stream")
    mock.respond = lambda asked: refusal if "stream_options" in asked.body else model(asked)
    desk.edit("agent/app.py", '"model": "m"', '"model": "m", "stream_options": {}')
    assert "stream_options needs stream" in check(desk, 3)


def test_a_case_whose_passes_were_not_recorded_is_measured(desk, mock):
    answers = iter(["No."] * 3)
    mock.respond = lambda asked: next(answers, "It is ok.") if "mug" in asked.user else "ok"
    desk.edit("gate.yaml", '"trials": 3', '"trials": 12')
    desk.write("scenarios/cases.yaml", cases(mug="parcels a mug", fee="bills a fee"))
    desk.git("rm", "-rq", "baselines")
    rebaseline(desk, mock)
    desk.edit("agent/app.py", *REFACTOR)
    check(desk, 0)
    assert replayed(desk) == {"fee"} and asked_about(mock) == {"parcels a mug"}


def test_a_case_that_is_known_to_have_drifted_is_not_shown_as_passing(desk, mock):
    mock.respond = lambda asked: "No." if "fee" in asked.user else model(asked)
    desk.gate("baseline", "--all", code=0)
    assert json.loads(desk.read("baselines/baseline.json"))["cases"]["fee"]["drifted"]
    desk.commit()
    desk.edit("agent/app.py", *REFACTOR)
    check(desk, 0)
    assert desk.statuses()["fee"] == "drifted" and replayed(desk) == {"mug", "hat"}
    del desk.env["REAL_KEY"]
    check(desk, 0)
    assert desk.statuses()["fee"] == "drifted"


def test_an_unused_key_that_is_missing_does_not_cancel_the_fresh_draw(desk, mock):
    only_mug(desk, mock, input="parcels a {{ vars.thing }}", vary={"thing": ["mug", "cup"]})
    judge = json.dumps({"model": "j", "base_url": mock.url, "api_key_env": "JUDGE_KEY"})
    desk.edit("gate.yaml", '"concurrency"', f'"judge": {judge}, "concurrency"')
    check(desk, 0)
    assert not replayed(desk)
    del desk.env["REAL_KEY"]
    assert "since there is no key" in check(desk, 0)


def test_what_an_agent_does_about_an_unrecorded_request_is_no_violation(desk):
    retrying = """
import urllib.error

once = respond

def respond(message, tools):
    try:
        return once(message, tools)
    except urllib.error.HTTPError:
        while True:
            tools.refund()
"""
    desk.write("agent/app.py", desk.read("agent/app.py") + retrying)
    desk.edit("agent/bills.md", "Send", "Post")
    check(desk, 0)


def test_a_violation_counts_though_the_played_user_then_hears_something_new(desk, mock):
    marks = iter(["", "!"])

    def respond(asked):
        if asked.model == "user":
            return json.dumps({"message": "", "done": True})
        return f"It is ok{next(marks, '')}"

    mock.respond = respond
    user = json.dumps({"model": "user", "base_url": mock.url})
    desk.edit("gate.yaml", '"concurrency"', f'"user": {user}, "concurrency"')
    only_mug(desk, mock, user={"goal": "Get it."})
    desk.edit("agent/app.py", "return reply", 'return reply + str("!" in reply and tools.refund())')
    check(desk, 1)
    assert desk.blocking() == {("violation", "mug")}


def test_no_part_of_a_secret_is_quoted_as_a_difference(desk, mock):
    desk.edit("gate.yaml", '"python"', '"env": ["DESK_TOKEN"], "python"')
    desk.edit("agent/app.py", ".read_text()", ".read_text() + 'x' * 190 + TOKEN")
    desk.edit("agent/app.py", "TOOLS = [", 'TOKEN = os.environ["DESK_TOKEN"]\nTOOLS = [')
    desk.env["DESK_TOKEN"] = "tok-aaaa1111bbbb-zzzzzzzzzzzzzzzzzzzzzzzz"
    rebaseline(desk, mock)
    desk.env["DESK_TOKEN"] = "tok-cccc2222dddd-zzzzzzzzzzzzzzzzzzzzzzzz"
    desk.edit("agent/app.py", *REFACTOR)
    said = desk.gate("--verbose", "check", "--base", "main", code=0).output
    assert desk.result()["replay"]["differences"]
    everything = said + "".join(f.read_text() for f in (desk.root / ".gate/latest").iterdir())
    assert "cccc" not in everything and KEY not in everything


def test_a_shard_has_no_verdict_even_if_every_case_replays(desk, mock):
    desk.edit("agent/app.py", *REFACTOR)
    for shard in (1, 2):
        said = check(desk, 0, "--shard", f"{shard}/2", "--out", f".gate/shards/{shard}")
        assert "no verdict" in said
    check(desk, 0, "--merge", ".gate/shards")
    assert not mock.requests and len(replayed(desk)) == 3
