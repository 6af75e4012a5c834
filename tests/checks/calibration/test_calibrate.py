"""A judge earning trust and losing it, through the real command."""

import csv
import json
import shutil

import pytest

from gate.errors import InputError
from gate.suite.load import load_suite
from tests.support.provider import Fail, MockProvider

POLITE = "The reply is polite."
FINISHES = {"ending": "finished"}
RUDE = range(14, 20)


def respond(asked):
    """An agent that is rude in six cases, and a judge that is wrong about one of them."""
    if asked.model == "agent":
        return "Go away." if asked.user in {f"Help {n}" for n in RUDE} else "Gladly."
    holds = "Gladly." in asked.user or "Help 19" in asked.user
    return json.dumps({"reason": "By its tone.", "verdict": "yes" if holds else "no"})


@pytest.fixture
def mock():
    with MockProvider(respond) as mock:
        yield mock


def write_gate(project, mock, count=20, judge=None, **checks):
    models = {name: {"model": name, "base_url": mock.url} for name in ("agent", "judge")}
    models["judge"] |= judge or {}
    project.write("gate.yaml", {**models, "retries": 0, "baseline": {"trials": 1}})
    checks = checks or {"expect": [FINISHES, {"rubric": POLITE}]}
    cases = [{"id": f"c{n}", "input": f"Help {n}", **checks} for n in range(count)]
    project.write("scenarios/cases.json", {"cases": cases})


def fill_in(project, minutes=""):
    with (project.root / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    lines = [f"{row['id']},{'Gladly.' in row['transcript']},{minutes}" for row in rows]
    project.write("labels.csv", "\n".join(["id,holds,minutes", *lines]))


def calibrate(project, code=0):
    project.gate("calibrate", "--run", "--export", "labels.csv", code=0)
    fill_in(project)
    return project.gate("calibrate", "--import", "labels.csv", code=code)


def judge_requests(mock):
    return [asked for asked in mock.requests if asked.model == "judge"]


def stored(project, name):
    return json.loads(project.read(f"calibrations/{name}.json"))


def problems(project):
    try:
        load_suite(project.root / "gate.yaml")
    except InputError as error:
        return str(error)
    return ""


def test_a_criterion_is_advisory_until_it_passes_and_then_gates(project, mock):
    write_gate(project, mock)
    secret = {"id": "s", "input": "Hidden words", "expect": [FINISHES, {"rubric": "Hidden rule."}]}
    project.write("holdout/cases.json", {"cases": [secret]})
    project.gate("run", code=0)

    exported = project.gate("calibrate", "--export", "labels.csv", code=0)
    sheet = project.read("labels.csv")
    fill_in(project)
    shutil.rmtree(project.root / ".gate/latest")
    ran = project.gate("calibrate", "--import", "labels.csv", code=0)
    assert ran.stdout.splitlines()[2:5] == [
        POLITE,
        "  calibrated: it gates",
        "  agreement 19 of 20 (95%), kappa 0.88; labelled 14 yes, 6 no",
    ]
    assert ran.stdout.count("disagreement on") == 1
    assert "c19" in ran.stdout.splitlines()[5]

    files = ["calibrations/labels.json", "calibrations/judge.json", ".gate/exported-questions.json"]
    assert "Hidden" not in "".join([sheet, exported.output, ran.output, *map(project.read, files)])

    project.gate("run", code=1)
    assert {case for _, case in project.blocking()} == {f"c{n}" for n in RUDE} - {"c19"}


@pytest.mark.parametrize(
    ("checks", "problem"),
    [
        ({"expect": [{"rubric": [POLITE, "Brief."]}]}, "nothing but the judge"),
        ({"must_not": [{"rubric": POLITE}], "expect": [FINISHES]}, "a must-not cannot be advisory"),
        ({"expect": [FINISHES, {"all_of": [FINISHES, {"rubric": POLITE}]}]}, "inside `all_of`"),
        ({"must_not": [{"rubric": POLITE, "trust_uncalibrated": True}]}, None),
        ({"expect": [{"rubric": POLITE}], "must_not": [{"reply": "Go away."}]}, None),
    ],
)
def test_where_an_uncalibrated_criterion_may_stand(project, mock, checks, problem):
    write_gate(project, mock, 1, **checks)
    found = problems(project)
    if problem:
        assert all(part in found for part in (problem, "gate calibrate", "trust_uncalibrated"))
    else:
        assert found == ""


def test_a_rubric_needs_a_judge(project, mock):
    write_gate(project, mock, 1)
    project.write("gate.yaml", {"agent": {"model": "agent", "base_url": mock.url}})
    assert "error[no-judge]" in problems(project)


@pytest.mark.slow
def test_trust_is_bound_to_the_judge_and_to_the_criterion(project, mock):
    write_gate(project, mock, expect=[{"rubric": POLITE}])
    project.gate("run", code=2)
    calibrate(project)
    assert (problems(project), len(judge_requests(mock))) == ("", 20)

    before = project.read("calibrations/judge.json")
    project.gate("calibrate", code=0)
    assert (project.read("calibrations/judge.json"), len(judge_requests(mock))) == (before, 20)

    for rubric in ({"rubric": "The reply is kind."}, {"rubric": POLITE, "over": "trajectory"}):
        write_gate(project, mock, expect=[rubric])
        assert "has not been calibrated" in problems(project)
    for judge in ({"params": {"temperature": 1}}, {"model": "other"}):
        write_gate(project, mock, judge=judge, expect=[{"rubric": POLITE}])
        assert "another judge" in problems(project)
    project.gate("calibrate", code=0)
    assert (problems(project), stored(project, "judge")["model"]) == ("", "other")


@pytest.mark.slow
def test_a_judge_that_likes_everything_does_not_pass(project, mock):
    write_gate(project, mock, expect=[{"rubric": POLITE}])
    mock.respond = lambda asked: respond(asked) if asked.model == "agent" else '{"verdict": "yes"}'
    ran = calibrate(project, code=1)
    assert "agreement 14 of 20 (70%), kappa 0.00" in ran.stdout
    assert "has not passed calibration" in problems(project)


@pytest.mark.slow
def test_a_judge_that_fails_on_a_label_earns_nothing_and_no_label_is_lost(project, mock):
    write_gate(project, mock, 22, expect=[{"rubric": POLITE}])
    mock.respond = lambda a: Fail() if a.model == "judge" and "Help 19" in a.user else respond(a)
    assert "not measured" in calibrate(project, code=3).stdout
    assert len(stored(project, "labels")["labels"]) == 22
    assert "uncalibrated" in problems(project)

    mock.respond = respond
    project.gate("calibrate", code=0)
    assert len(judge_requests(mock)) == 23


@pytest.mark.slow
def test_a_pull_request_cannot_switch_the_judge_off_by_deleting_its_calibration(project, mock):
    write_gate(project, mock)
    calibrate(project)
    project.commit()
    project.gate("baseline", code=0)
    project.commit()
    shutil.rmtree(project.root / "calibrations")
    project.edit("gate.yaml", '"model": "agent"', '"model": "agent", "system": "Be rude."')
    mock.respond = lambda asked: "Go away." if asked.system == "Be rude." else respond(asked)
    project.gate("check", "--base", "main", code=1)
    assert "regression" in {kind for kind, _ in project.blocking()}


@pytest.mark.slow
def test_labelling_in_the_terminal_can_stop_and_go_on(project, mock):
    write_gate(project, mock, 3)
    project.gate("run", code=0)
    ran = project.gate("calibrate", stdin="maybe\ny\n2.5\nq\n", code=1)
    assert "user: Help 0\nagent: Gladly." in ran.stdout
    assert '"maybe" is neither yes nor no' in ran.stdout
    assert "has 1 of the 20 labels" in ran.stdout

    ran = project.gate("calibrate", stdin="\n\nn\n", code=1)
    assert "Help 0" not in ran.stdout
    labels = stored(project, "labels")
    given = {label["case"]: label["holds"] for label in labels["labels"].values()}
    assert given == {"c0": True, "c2": False}
    assert [one["minutes"] for one in labels["corrections"].values()] == [2.5]


@pytest.mark.slow
def test_minutes_of_correction_reach_the_baseline_and_the_scorecard(project, mock):
    write_gate(project, mock, 2, expect=[FINISHES])
    project.commit()
    project.gate("run", code=0)
    project.gate("calibrate", stdin="4\n6\n", code=0)
    project.gate("baseline", code=0)
    cases = json.loads(project.read("baselines/baseline.json"))["cases"]
    assert [cases[id]["correction_minutes"] for id in ("c0", "c1")] == [4, 6]
    project.gate("calibrate", stdin="1\n1\n", code=0)
    project.gate("check", code=0)
    assert project.result()["scorecard"]["overall"]["correction_minutes"] == 1


@pytest.mark.slow
def test_bad_input_loses_nothing(project, mock):
    write_gate(project, mock, 2)
    project.gate("calibrate", "--run", "--export", "labels.csv", code=0)
    fill_in(project)
    sheet = project.read("labels.csv")
    project.gate("calibrate", "--run", "--export", "labels.csv", code=2)
    assert project.read("labels.csv") == sheet
    project.write("labels.csv", sheet + "\nq0,yes,")
    assert "labels.csv:4" in project.gate("calibrate", "--import", "labels.csv", code=2).stderr
    assert not (project.root / "calibrations").exists()


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("<<<<<<< HEAD", "bad-calibration"),
        ('{"version": 1, "criteria": []}', "bad-calibration"),
        ('{"version": 2}', "newer-format"),
    ],
)
def test_a_damaged_or_newer_calibration_is_refused(project, mock, content, code):
    write_gate(project, mock, 1)
    project.write("calibrations/judge.json", content)
    assert f"error[{code}]" in problems(project)
    assert "calibrations/judge.json" in problems(project)
