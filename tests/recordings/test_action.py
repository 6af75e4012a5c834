"""Recordings in the action, against the GitHub stand-in."""

import json

import pytest

from tests.action.desk import PROPOSAL, propose
from tests.recordings.helpdesk import APP, KEY, RECORDINGS, REFACTOR, asked_about, cases, files
from tests.support.github import READ_ONLY
from tests.support.hosted import github, runner  # noqa: F401

pytestmark = pytest.mark.slow
FORK = {"author": "stranger", "repository": "stranger/desk"}
REFACTORED = {"agent/app.py": APP.replace(*REFACTOR)}


def act(job, code, key=KEY):
    job.env["REAL_KEY"] = key
    return job.act(code)


@pytest.fixture
def hub(github, runner, mock):  # noqa: F811
    github.push(files(mock))
    act(runner.push(), 0)
    mock.requests.clear()
    return github


def test_a_refactor_is_free_from_its_check_to_its_merge(hub, runner, mock):  # noqa: F811
    before = hub.read(f"{RECORDINGS}/fee.json")
    pull = propose(hub, REFACTORED)
    act(runner.pull_request(pull), 0)
    assert "**Replayed:** every case" in pull.comments[0].body
    hub.merge(pull)
    act(runner.push(), 0)
    act(runner.push(), 0)  # The gate's own commit.
    assert not mock.requests and hub.read(f"{RECORDINGS}/fee.json") == before

    act(runner.on("schedule"), 0)
    assert len(asked_about(mock)) == 3


def test_a_fork_is_green_if_every_case_replays_and_else_told_which_do_not(hub, runner, mock):  # noqa: F811
    hub.permissions = READ_ONLY
    act(runner.pull_request(propose(hub, REFACTORED, **FORK)), 0, key="")
    step = act(runner.pull_request(propose(hub, {"agent/bills.md": "Pay."}, **FORK)), 3, key="")
    assert "The system prompt, in `fee`: `Pay.`" in step.summary
    assert "lacks `REAL_KEY`" in step.summary and not mock.requests


def test_a_merge_removes_the_recording_of_a_removed_case(hub, runner):  # noqa: F811
    hub.push({"scenarios/cases.yaml": json.dumps(cases(mug="parcels a mug"))})
    act(runner.push(), 0)
    listed = hub.git("ls-tree", "--name-only", f"main:{RECORDINGS}")
    assert listed.split() == [".gitattributes", "mug.json"]


def test_recordings_that_wait_to_be_merged_are_kept_up_to_date(hub, runner, mock):  # noqa: F811
    hub.protected.add("main")
    for extra in ({"pen": "parcels a pen", "cup": "parcels a cup"}, {"pen": "parcels a pen"}):
        mock.requests.clear()
        hub.push({"scenarios/cases.yaml": json.dumps(cases(mug="parcels a mug", **extra))})
        act(runner.push(), 0)
    listed = hub.git("ls-tree", "--name-only", f"{PROPOSAL}:{RECORDINGS}")
    assert listed.split() == [".gitattributes", "mug.json", "pen.json"] and not mock.requests


def test_a_recording_that_was_committed_for_another_agent_spares_nothing(hub, runner, mock):  # noqa: F811
    usual, file = hub.tip(), f"{RECORDINGS}/fee.json"
    refusing = {"agent/bills.md": "Refuse."}
    respond, mock.respond = mock.respond, lambda asked: "It is ok."
    hub.push(refusing)
    act(runner.push(), 0)
    forged, mock.respond = hub.read(file), respond
    hub.git("update-ref", "refs/heads/main", usual)

    hub.push({file: forged})
    act(runner.push(), 0)
    assert "fee" in act(runner.pull_request(propose(hub, refusing)), 1).summary
