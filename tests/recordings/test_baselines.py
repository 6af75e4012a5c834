"""What a baseline run records, keeps and removes."""

import base64
import itertools
import json
import zlib

import pytest

from tests.recordings.helpdesk import KEY, RECORDINGS, REFACTOR, asked_about, cases, files


def changed(desk):
    return set(
        desk.git("status", "--porcelain", "-uall", RECORDINGS)
        .replace(RECORDINGS + "/", "")
        .split()[1::2]
    )


def stored(desk, name):
    return base64.b64decode(json.loads(desk.read(f"{RECORDINGS}/{name}.json"))["trials"])


def recorded(desk, name):
    return json.loads(zlib.decompress(stored(desk, name)))


def test_after_a_merge_only_the_cases_that_were_reached_are_measured_and_recorded(desk, mock):
    desk.edit("agent/bills.md", "Send", "Post")
    desk.commit()
    desk.gate("baseline", code=0)
    assert asked_about(mock) == {"bills a fee"} and changed(desk) == {"fee.json"}
    attributes = desk.git("check-attr", "linguist-generated", f"{RECORDINGS}/fee.json")
    assert attributes.endswith(": set")


@pytest.mark.slow
def test_a_refactor_costs_nothing_and_leaves_the_recordings_alone(desk, mock):
    desk.edit("agent/app.py", *REFACTOR)
    desk.commit()
    desk.gate("baseline", code=0)
    assert not mock.requests and not changed(desk)
    desk.commit()
    assert "is unchanged" in desk.gate("baseline", code=0).stdout


@pytest.mark.slow
def test_a_recording_that_an_upgrade_of_the_gate_has_spoiled_is_renewed(desk, mock):
    fee, mug = (json.loads(desk.read(f"{RECORDINGS}/{name}.json")) for name in ("fee", "mug"))
    desk.write(f"{RECORDINGS}/fee.json", fee | {"gate": "0.1.0", "trials": mug["trials"]})
    desk.gate("baseline", code=0)
    assert asked_about(mock) == {"bills a fee"}
    desk.gate("check", code=0)
    assert not mock.requests


@pytest.mark.slow
def test_a_scheduled_run_is_live(desk, mock):
    desk.gate("baseline", "--all", code=0)
    assert len(asked_about(mock)) == 3 and not changed(desk)


@pytest.mark.slow
def test_recordings_go_with_their_case_and_with_the_setting(desk, mock):
    desk.write("scenarios/cases.yaml", cases(mug="parcels a mug", fee="bills a fee"))
    desk.gate("baseline", code=0)
    assert not (desk.root / RECORDINGS / "hat.json").exists() and changed(desk) == {"hat.json"}
    desk.edit("gate.yaml", '"record": true', '"record": false')
    desk.gate("baseline", code=0)
    assert not list((desk.root / RECORDINGS).iterdir()) and not mock.requests


@pytest.mark.slow
def test_turning_it_on_records_the_cases_that_have_entries(project, mock):
    for name, text in files(mock, baseline={"trials": 3}).items():
        project.write(name, text)
    project.env["REAL_KEY"] = KEY
    project.commit()
    project.gate("baseline", code=0)
    assert not (project.root / RECORDINGS).exists()
    project.edit("gate.yaml", '"trials": 3', '"trials": 3, "record": true')
    project.gate("baseline", code=0)
    assert len(recorded(project, "mug")) == 3


@pytest.mark.slow
def test_the_first_trials_are_recorded_whatever_their_outcome(desk, mock):
    answers = itertools.cycle(["No.", "It is ok.", "No."])
    mock.respond = lambda asked: next(answers)
    desk.write("scenarios/more.yaml", cases(pen="parcels a pen"))
    desk.gate("baseline", code=0)
    assert [each["summary"]["outcome"] for each in recorded(desk, "pen")] == [
        "fail",
        "pass",
        "fail",
    ]
    desk.gate("check", code=0)
    assert desk.statuses()["pen"] == "flaky" and not desk.trials()


@pytest.mark.slow
def test_a_worse_agent_is_never_recorded(desk):
    before = stored(desk, "fee")
    desk.edit("agent/bills.md", "Send", "Refuse")
    desk.commit()
    desk.gate("baseline", code=0)
    assert desk.result()["verdict"] == "fail" and stored(desk, "fee") == before
    desk.commit()
    desk.edit("agent/app.py", *REFACTOR)
    desk.gate("check", "--base", "main")
    assert desk.statuses()["fee"] != "passing"


@pytest.mark.slow
def test_a_held_out_recording_and_its_differences_give_nothing_away(desk, mock):
    mock.respond = lambda asked: "It is ok: a zeppelin."
    desk.write("holdout/more.yaml", cases(secret="bills a zeppelin"))
    desk.gate("baseline", code=0)
    [file] = {each.stem for each in (desk.root / RECORDINGS).glob("*.json")} - {"mug", "hat", "fee"}
    with pytest.raises(zlib.error):
        recorded(desk, file)
    assert b"zeppelin" not in stored(desk, file) and len(stored(desk, file)) % 1024 == 40
    desk.commit()
    desk.edit(
        "agent/app.py", '"content": message}', '"content": message + "!" * ("zep" in message)}'
    )
    said = desk.gate("check", "--base", "main", code=0).output
    assert desk.result()["replay"]["cases"] == 3 and "held-out case's requests" in said
    written = [each.read_text() for each in (desk.root / ".gate/latest").iterdir()]
    assert "zeppelin" not in "".join([said, *written])


@pytest.mark.slow
def test_no_secret_is_recorded(desk, mock):
    mock.respond = lambda asked: f"It is ok, {KEY}."
    desk.write("scenarios/more.yaml", cases(pen="parcels a pen"))
    desk.gate("baseline", code=0)
    text = zlib.decompress(stored(desk, "pen")).decode()
    assert "It is ok" in text and KEY not in text


@pytest.mark.slow
def test_shards_pass_their_recordings_on(desk, mock):
    desk.edit("agent/parcels.md", "Send", "Post")
    desk.commit()
    for shard in (1, 2):
        desk.gate("baseline", "--shard", f"{shard}/2", "--out", f".gate/shards/{shard}", code=0)
    mock.requests.clear()
    desk.gate("baseline", "--merge", ".gate/shards", code=0)
    assert not mock.requests and changed(desk) == {"mug.json", "hat.json"}


def test_an_agent_whose_requests_are_not_seen_is_told_that_nothing_is_recorded(project, mock):
    for name, text in files(mock, agent={"python": "agent/app.py:respond"}).items():
        project.write(name, text)
    assert "add `proxy` to the agent" in project.gate("validate").output
