"""The action decides again from an earlier run's artifact, if it can trust that run."""

import json

import pytest

from tests.action.desk import REGRESSING, propose
from tests.action.test_approvals import accept_on

pytestmark = pytest.mark.slow


def run(job, code, **inputs):
    """Run the job's steps. Return when each trial started, and the comment's notes."""
    job.upload(job.act(code, **inputs))
    started = {trial["trace"]["started"] for trial in job.workspace.trials()}
    return started, " ".join(job.workspace.result()["notes"])


@pytest.fixture
def pull(hub):
    return propose(hub, REGRESSING)


def test_an_acceptance_and_the_re_run_after_its_approval_run_no_trial(hub, runner, pull):
    first = runner.pull_request(pull)
    measured, notes = run(first, 1)
    assert "reused" not in notes
    assert run(runner.again(first), 1)[0] == measured

    accept_on(hub, pull, first)
    second = runner.pull_request(pull)
    assert run(second, 1)[0] == measured
    hub.review(pull, "maintainer")
    assert run(runner.again(second, all_jobs=True), 0)[0] == measured
    assert "Decided again" in pull.comments[0].body


def test_only_the_files_of_the_trials_are_taken_from_the_artifact(hub, runner, pull):
    first = runner.pull_request(pull)
    step = first.act(1)
    first.workspace.write(".gate/latest/other.json", "{}")
    first.upload(step)
    again = runner.again(first)
    assert "Decided again" in run(again, 1)[1]
    assert not (again.workspace.root / ".gate/latest/other.json").exists()


def test_a_run_that_may_have_had_other_code_is_not_trusted(hub, runner, pull):
    workflow = ".github/workflows/other.yml"
    hub.push({workflow: "on: pull_request\n"}, pull.branch)
    first = runner.pull_request(pull)
    measured, _ = run(first, 1)
    hub.push({workflow: None}, pull.branch)
    accept_on(hub, pull, first)
    started, notes = run(runner.pull_request(pull), 1)
    assert started.isdisjoint(measured)
    assert "not reused: more than acceptances has changed since commit" in notes


def test_without_the_permission_it_measures_again_and_says_so(hub, runner, pull):
    del hub.permissions["actions"]
    first = runner.pull_request(pull)
    measured, notes = run(first, 1)
    assert "actions: read" not in notes
    started, notes = run(runner.again(first), 1)
    assert started.isdisjoint(measured)
    assert "the job needs `actions: read`" in notes


def manifest(**fields):
    hashes = dict.fromkeys(("release", "started", "environment", "agent", "suite", "base"), "")
    return {
        "reuse.json": json.dumps({"version": 1, "gate": "gate.yaml", "seed": 0} | hashes | fields)
    }


@pytest.mark.parametrize(
    ("earlier", "artifacts", "why"),
    [
        ({}, [manifest()], None),
        ({"event": "pull_request_review"}, [manifest()], None),
        ({"event": "workflow_dispatch"}, [manifest()], "no earlier run"),
        ({"workflow": 2}, [manifest()], "no earlier run"),
        ({"branch": "other"}, [manifest()], "no earlier run"),
        ({"repository": "stranger/desk"}, [manifest()], "no earlier run"),
        ({"commit": "1" * 40}, [manifest()], "could not be fetched"),
        ({}, [], "has no artifact"),
        ({}, [b"PK\x03\x04"], "has no artifact"),
        ({}, [manifest(version=99)], "has no artifact"),
        ({}, [manifest(gate="other/gate.yaml")], "has no artifact"),
        ({}, [manifest() | {"shard.json": "{}"}], "has no artifact"),
        ({}, [manifest(), manifest()], "several jobs"),
    ],
)
def test_which_runs_are_fetched(hub, runner, pull, enter, earlier, artifacts, why):
    from gate.action.earlier_trials import fetch_earlier_trials

    first = runner.pull_request(pull)
    vars(hub.runs[first.id]).update(earlier)
    for number, files in enumerate(artifacts):
        hub.upload(first.id, f"agent-gate-{number}", files)
    settings = enter(runner.pull_request(pull).check_out())
    problem = fetch_earlier_trials(settings, settings.event.pull_request)
    assert why in problem if why else problem is None
    assert (settings.out / "reuse.json").exists() == (why is None)


def test_a_forks_run_is_never_fetched(hub, runner):
    first = runner.pull_request(propose(hub, REGRESSING, repository="stranger/desk"))
    measured, _ = run(first, 1)
    started, notes = run(runner.again(first), 1)
    assert started.isdisjoint(measured)
    assert "a fork's run" in notes
