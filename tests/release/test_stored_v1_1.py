"""What users stored with release 1.1.0 opens, whole, in every later one.

v1.1/ holds the formats that this release added. Never write it again: a failure here means that
users' files would stop working.
"""

import json
from pathlib import Path

import pytest

from gate.store.opened import read_opened
from gate.store.reusable import read_manifest
from tests.recordings import helpdesk
from tests.support.provider import MockProvider

SAVED = Path(__file__).with_name("v1.1")


@pytest.fixture
def saved(project):
    """The gate on main. It has no model key, so no request can be sent."""
    project.copy(SAVED)
    project.env["GATE_HOLDOUT_KEY"] = project.read("throwaway-key.txt")
    project.commit()
    project.git("checkout", "-qb", "change")
    return project


def test_every_recording_still_replays_and_the_opened_file_still_counts(saved):
    saved.edit("agent/app.py", *helpdesk.REFACTOR)
    helpdesk.check(saved, 0)
    assert len(helpdesk.replayed(saved)) == 4

    saved.git("checkout", "agent")
    saved.edit("hours.txt", "five", "six")  # `watch` does not name it.
    helpdesk.check(saved, 3)
    assert not helpdesk.replayed(saved)


@pytest.mark.parametrize("config", ["gate.yaml", "coding/gate.yaml"])
def test_the_baseline_still_describes_the_agent_and_every_case(saved, config):
    saved.git("rm", "-rq", "acceptances")
    saved.commit()
    saved.gate("baseline", "--config", config, code=0)
    assert saved.git("status", "--porcelain", "--untracked-files=no") == ""


def test_the_acceptance_still_covers_its_finding(saved):
    with MockProvider(helpdesk.model) as mock:
        saved.env["REAL_KEY"] = helpdesk.KEY
        saved.edit("gate.yaml", "http://127.0.0.1:1/v1", mock.url)
        saved.write("agent/bills.md", helpdesk.PROMPT + "Refuse to talk about fees.\n")
        saved.gate("check", code=0)
    assert [found["case"] for found in saved.result()["findings"] if found["accepted"]] == ["fee"]


@pytest.mark.parametrize(
    ("gate", "case", "shown"),
    [(".", "fee", "Refuse to talk about fees."), ("coding", "note", "notes.txt")],
)
def test_the_stored_runs_are_read_whole(saved, gate, case, shown):
    out = f"{gate}/run"
    saved.gate("report", "--config", f"{gate}/gate.yaml", "--out", out, code=0)
    done = saved.gate("show", case, "--config", f"{gate}/gate.yaml", "--out", out, code=0)
    assert shown in saved.read(f"{out}/comment.md") + done.stdout
    stored = json.loads((SAVED / out / "result.json").read_bytes())
    assert {key: saved.result(out)[key] for key in stored} == stored


def test_the_files_that_let_a_check_be_reused_are_read():
    assert read_manifest(SAVED / "run").searches
    assert list(read_opened(SAVED / "run")) == ["hours.txt"]


def test_a_newer_recording_is_not_used_and_the_report_says_so(saved):
    file = "baselines/recordings/mug.json"
    saved.write(file, json.loads(saved.read(file)) | {"version": 99})
    saved.commit()
    saved.git("branch", "-f", "main")
    saved.edit("agent/app.py", *helpdesk.REFACTOR)
    assert "Upgrade Agent Gate" in helpdesk.check(saved, 3)
    assert "mug" not in helpdesk.replayed(saved)
