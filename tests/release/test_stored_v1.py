"""What users stored with a release opens, whole, in every later one.

v1/ was written by release 1.0.0, with model-labelled judge labels. Never write it again: a failure
here means that users' files would stop working.
"""

import json
from pathlib import Path

import pytest

from tests.support.provider import MockProvider

V1 = Path(__file__).with_name("v1")


def judge(asked):
    return json.dumps(
        {"reason": "Its tone.", "verdict": "yes" if "Gladly." in asked.user else "no"}
    )


@pytest.fixture
def v1(project):
    project.copy(V1)
    project.env["GATE_HOLDOUT_KEY"] = project.read("throwaway-key.txt")
    with MockProvider(judge) as mock:
        project.edit("gate.yaml", "http://127.0.0.1:1/v1", mock.url)
        project.commit()
        yield project


def test_the_baseline_still_describes_the_agent_and_every_case(v1):
    (acceptance,) = (v1.root / "acceptances").iterdir()
    acceptance.unlink()
    v1.gate("baseline", code=0)
    assert v1.trials() == []
    assert v1.read("baselines/baseline.json") == (V1 / "baselines/baseline.json").read_text("utf-8")


def test_the_sealed_case_the_calibration_and_the_acceptance_still_count(v1):
    v1.edit("agent/table.json", "escalate", "approve")
    v1.gate("check", code=0)
    result = v1.result()
    assert [case["status"] for case in result["cases"] if case["set"] == "holdout"] == ["passing"]
    assert v1.statuses()["tone-19"] == "failing"  # It would pass under an advisory judge.
    assert [found["case"] for found in result["findings"] if found["accepted"]] == ["parcel"]


def test_the_stored_run_is_read_whole(v1):
    v1.gate("report", "--out", "run", code=0)
    assert "parcel" in v1.read("run/comment.md")
    assert 'decision was "approve"' in v1.gate("show", "parcel", "--out", "run", code=0).stdout
    stored = json.loads((V1 / "run/result.json").read_bytes())
    assert {key: v1.result("run")[key] for key in stored} == stored


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("baselines/baseline.json", ["check"]),
        ("calibrations/judge.json", ["check"]),
        ("calibrations/labels.json", ["check"]),
        ("run/result.json", ["report", "--out", "run"]),
    ],
)
def test_a_newer_format_is_refused(v1, file, command):
    v1.write(file, json.loads(v1.read(file)) | {"version": 99})
    assert "upgrade" in v1.gate(*command, code=2).stderr


def test_the_stored_run_is_scored_again_without_the_agent(v1):
    table = json.loads(v1.read("agent/table.json"))
    v1.write("agent/table.json", table | {"parcel": {"decision": "approve"}})  # As in that run.
    stored = {trial["trace"]["started"] for trial in v1.trials("run")}
    v1.gate("run", "jacket", "boots", "--trials", "1", "--rescore", "--out", "run", code=0)
    assert len(v1.trials("run")) == 2
    assert {trial["trace"]["started"] for trial in v1.trials("run")} <= stored


def test_the_stored_run_does_not_say_enough_for_a_check_to_reuse_it(v1):
    v1.git("rm", "-rq", "--cached", "run")
    v1.gate("check", "--reuse", "--out", "run")
    assert "holds no readable run of `gate check`" in " ".join(v1.result("run")["notes"])
