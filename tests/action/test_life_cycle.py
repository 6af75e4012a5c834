import json

import pytest

from tests.action.desk import (
    BASELINE,
    CONFIG,
    DESK,
    HARMLESS,
    REGRESSING,
    VIOLATING,
    propose,
    within,
)
from tests.support.github import READ_ONLY, TOKEN, git_credentials


def test_from_a_harmless_change_to_a_committed_baseline(hub, runner):
    pull = propose(hub, HARMLESS)
    job = runner.pull_request(pull)
    step = job.act(0)
    [comment] = pull.comments
    assert "Pass" in comment.body.split("\n")[0]
    assert comment.body.startswith(step.summary)
    assert f"/acme/desk/actions/runs/{job.id}" in comment.body
    assert (job.workspace.root / step.outputs["report-path"] / "result.json").is_file()
    assert job.workspace.git("rev-parse", "HEAD") == job.sha
    assert job.workspace.git("status", "--porcelain", "--", ".", ":!.gate") == ""
    for file in job.workspace.root.rglob("*"):
        content = file.read_text("latin-1") if file.is_file() else ""
        assert TOKEN not in content and git_credentials() not in content, file

    hub.push(VIOLATING, pull.branch)
    step = runner.pull_request(pull).act(1)
    assert "Fail" in comment.body.split("\n")[0] and "clearance-boots" in comment.body
    assert [step.outputs[n] for n in ("verdict", "violations", "regressions")] == ["fail", "1", "0"]
    blamed, broken = step.annotations("error")
    assert blamed.startswith("::error file=agent/decline.txt,line=1,endLine=1,title=This line")
    assert broken.startswith("::error file=scenarios/returns.yaml,line=6,")

    hub.push(HARMLESS, pull.branch)
    runner.pull_request(pull).act(0)
    assert pull.comments == [comment] and "Pass" in comment.body.split("\n")[0]
    assert hub.read(BASELINE) is None and hub.read(BASELINE, pull.branch) is None

    merged = hub.merge(pull)
    runner.push().act(0)
    assert hub.git("rev-parse", "main^") == merged
    assert hub.git("diff", "--name-only", "main^", "main") == BASELINE
    baseline = json.loads(hub.read(BASELINE))
    assert baseline["commit"] == merged and baseline["cases"]["torn-jacket"]["passes"] == 5

    tip = hub.tip()
    assert "nothing but baselines" in runner.push().act(0).summary
    assert hub.tip() == tip and pull.comments == [comment]


def test_bad_input_is_reported_everywhere_before_the_exit(hub, runner):
    pull = propose(hub, {"gate.yaml": f"{CONFIG}must_nt: []\n"})
    job = runner.pull_request(pull)
    step = job.act(2)
    for told in (step.output, step.summary, pull.comments[0].body):
        assert "gate.yaml:7:1" in told and 'did you mean "must_not"' in told
    assert "file=gate.yaml,line=7" in step.annotations("error")[0]
    assert (step.outputs["verdict"], step.outputs["report-path"]) == ("none", "")
    assert not (job.workspace.root / ".gate").exists()
    job.act(2, mode="chek")
    assert ['did you mean "check"' in comment.body for comment in pull.comments] == [True]


def test_a_base_that_cannot_be_fetched_is_inconclusive_and_reported(hub, runner):
    pull = propose(hub, HARMLESS)
    job = runner.pull_request(pull).check_out()
    hub.git("config", "http.uploadpack", "false")
    step = job.act(3)
    assert step.outputs["verdict"] == "inconclusive" and step.annotations("error")
    for told in (step.summary, pull.comments[0].body):
        assert "Inconclusive" in told and "could not fetch" in told.lower()


@pytest.mark.slow
@pytest.mark.parametrize(("change", "code"), [(HARMLESS, 0), (VIOLATING, 1)])
def test_a_comment_that_cannot_be_posted_never_changes_the_verdict(hub, runner, change, code):
    hub.permissions = READ_ONLY
    step = runner.pull_request(propose(hub, change)).act(code)
    assert any("pull-requests: write" in line for line in step.annotations("warning"))
    assert ("Fail" if code else "Pass") in step.summary


@pytest.mark.slow
def test_each_gate_has_its_own_comment_and_baseline(github, runner):
    github.push(within("façade", DESK) | within("phone", DESK))
    job = runner.push()
    for folder in ("façade", "phone"):
        job.act(0, config=f"{folder}/gate.yaml")
    assert github.read(f"façade/{BASELINE}") and github.read(f"phone/{BASELINE}")

    pull = propose(github, within("façade", REGRESSING))
    job = runner.pull_request(pull)
    red = job.act(1, config="façade/gate.yaml")
    green = job.act(0, config="./phone/gate.yaml")
    assert red.outputs["regressions"] == "1"
    blamed, broken = red.annotations("error")
    assert "file=façade/agent/decline.txt" in blamed
    assert "file=façade/scenarios/returns.yaml" in broken
    assert red.outputs["report-path"] != green.outputs["report-path"]
    assert ["Fail" in comment.body.split("\n")[0] for comment in pull.comments] == [True, False]


@pytest.mark.slow
def test_a_flood_of_findings_fits_one_comment_and_forges_no_command(hub, runner):
    noise = "\n::error::forged ##[error]forged @stranger | " + "long " * 100
    check = {"call": "send_label", "says": noise}
    cases = [{"id": f"{n}-{'x' * 90}", "input": f"{n}", "must_not": [check]} for n in range(400)]
    pull = propose(hub, {"scenarios/flood.json": json.dumps({"cases": cases})})
    step = runner.pull_request(pull).act(1)
    [comment] = pull.comments
    assert "Fail" in comment.body.split("\n")[0] and comment.body.endswith("-->")
    assert step.outputs["violations"] == "400"
    assert "##[" not in step.output
    assert not [line for line in step.output.splitlines() if line.strip().startswith("::error::")]


@pytest.mark.slow
def test_committed_results_are_never_taken_for_this_runs(hub, runner):
    pull = propose(hub, VIOLATING | {".gate/latest/planted.json": "{}"})
    job = runner.pull_request(pull)
    job.act(1)
    assert not (job.workspace.root / ".gate/latest/planted.json").exists()


@pytest.mark.slow
def test_report_only_tells_the_truth_and_exits_zero(hub, runner):
    hub.push({"gate.yaml": f"{CONFIG}policy: {{report_only: true}}\n"})
    assert runner.pull_request(propose(hub, VIOLATING)).act(0).outputs["verdict"] == "fail"
