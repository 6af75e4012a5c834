"""The workflow that `gate init` writes, unedited, under act and with GitHub's default settings."""

import json

import pytest

from tests.action.desk import BASELINE, PROPOSAL, propose
from tests.action.package import DECOYS, PACKAGE
from tests.action.test_approvals import accept_on
from tests.support.act import ADDRESS, Act

pytestmark = pytest.mark.slow

RUNNER_USER = 1001
AGENT = "agent/desk.py"
LINK = f"/acme/desk/compare/main...{PROPOSAL}?quick_pull=1&title=Update+baselines%2Fbaseline.json"
OWN_AGENT = """\
import os, sys
import courtesy

assert sys.version_info[:2] == (3, 13)


def respond(message):
    os.makedirs("logs", exist_ok=True)
    os.symlink(".", f"logs/{os.urandom(8).hex()}")
    return "Hello, how can I help?"
"""


@pytest.fixture
def github(github_beside_docker):
    github_beside_docker.protected.add("main")
    github_beside_docker.may_open_pulls = False
    return github_beside_docker


@pytest.fixture
def act(docker_engine, tmp_path):
    return Act(docker_engine, tmp_path)


def adding_the_gate(github, project, *flags):
    """Push the project to main, and open a pull request with what `gate init` adds to it."""

    def files():
        project.commit()
        return {path: project.read(path) for path in project.git("ls-files").split("\n")}

    for path, text in DECOYS.items():
        project.write(path, text)
    github.push(files())
    project.gate("init", "--action", ADDRESS, *flags, code=0)
    return propose(github, files())


def heading(pull):
    return pull.comments[-1].body.partition("\n")[0]


def test_from_the_first_pull_request_to_an_accepted_change(github, runner, act, project):
    def run(job, conclusion):
        return act.run(job, conclusion, RUNNER_USER)

    def with_days(days):
        return {AGENT: project.read(AGENT).replace("DAYS = 30", f"DAYS = {days}")}

    def started(job):
        return {trial["trace"]["started"] for trial in job.workspace.trials()}

    first = adding_the_gate(github, project)
    ran = run(runner.pull_request(first), "success")
    assert ran.name == "gate" and "Pass" in heading(first) and "no gate here" in ran.summary
    assert first.comments[0].body.startswith(ran.summary.strip())

    github.merge(first)
    ran = run(runner.push(), "success")
    assert ran.name == "baseline" and "Nothing that is measured has changed" in ran.summary
    assert github.tip() == first.merged_as and not github.tip(PROPOSAL)

    pull = propose(github, with_days(60))
    red = runner.pull_request(pull)
    assert run(red, "failure").outputs == {
        "verdict": "fail",
        "violations": "1",
        "regressions": "0",
        "report-path": ".gate/latest",
    }
    [comment] = pull.comments
    assert "Fail" in heading(pull) and "refund-too-late" in comment.body
    assert f"`{AGENT}:5`" in comment.body and f"/actions/runs/{red.id}" in comment.body

    github.push(with_days(31), pull.branch)
    assert run(runner.pull_request(pull), "success").outputs["violations"] == "0"
    assert pull.comments == [comment] and "Pass" in heading(pull)

    github.push(with_days(60), pull.branch)
    accept_on(github, pull, red)
    accepted = runner.pull_request(pull)
    run(accepted, "failure")
    assert "awaiting approval" in comment.body and started(accepted) == started(red)

    github.review(pull, "maintainer")
    approved = runner.again(accepted)
    assert run(approved, "success").outputs["verdict"] == "pass"
    assert pull.comments == [comment] and "Pass" in heading(pull)
    assert started(approved) == started(red)

    github.merge(pull)
    ran = run(runner.push(), "success")
    assert github.tip() == pull.merged_as == github.git("rev-parse", f"{PROPOSAL}^")
    assert all(
        github.url + LINK in told for told in (ran.summary, ran.warnings[0], pull.comments[1].body)
    )

    proposal = github.open_pull(PROPOSAL, author="maintainer")
    job = runner.pull_request(proposal)
    run(job, "success")
    assert "Pass" in heading(proposal) and not job.workspace.result()["cases"]

    github.merge(proposal)
    writes = github.writes()
    assert "nothing but baselines" in run(runner.push(), "success").summary
    assert github.writes() == writes
    assert json.loads(github.read(BASELINE))["cases"]["refund-too-late"]["passes"] == 0


@pytest.mark.parametrize("on_host", [False, True], ids=["container", "host"])
def test_an_agent_with_a_dependency_and_no_baseline(github, runner, act, project, on_host):
    """A repository that names its Python gets the host action, whose user under act is root."""

    def run(job, conclusion):
        return act.run(job, conclusion, 0 if on_host else RUNNER_USER)

    files = PACKAGE | {"requirements.txt": PACKAGE["deps/agent.pins"], AGENT: OWN_AGENT}
    for path, text in (files | ({".python-version": "3.13\n"} if on_host else {})).items():
        project.write(path, text)
    first = adding_the_gate(github, project, "--python", f"{AGENT}:respond")
    assert ("/host@v1" in project.read(".github/workflows/gate.yml")) == on_host
    job = runner.pull_request(first)
    assert run(job, "success").outputs["verdict"] == "pass"
    assert set(job.workspace.statuses().values()) == {"passing"}
    assert any(job.workspace.root.glob("logs/*"))

    github.merge(first)
    run(runner.push(), "success")
    assert LINK in first.comments[1].body and github.read(BASELINE) is None
    assert json.loads(github.read(BASELINE, PROPOSAL))["commit"] == first.merged_as

    pull = propose(github, {AGENT: OWN_AGENT.replace("Hello, how can I help?", "")})
    ran = run(runner.pull_request(pull), "failure")
    assert (ran.outputs["verdict"], ran.outputs["regressions"]) == ("fail", "1")
    assert "/acme/agent-gate/blob/v1/docs/how-to/red.md#" in pull.comments[0].body
