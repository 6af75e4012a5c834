import pytest

from tests.action.desk import CONFIG, REMOVING_A_CASE, propose

pytestmark = pytest.mark.slow


def accept_on(hub, pull, job):
    job.workspace.gate("accept", "--all", "--reason", "Clearance is gone.", code=0)
    added = job.workspace.git("ls-files", "--others", "acceptances").split("\n")
    hub.push({path: job.workspace.read(path) for path in added}, pull.branch)


def test_an_approval_turns_the_same_check_green_in_the_queue_too(hub, runner):
    pull = propose(hub, REMOVING_A_CASE)
    job = runner.pull_request(pull)
    job.act(1)
    hub.review(pull, "maintainer")
    accept_on(hub, pull, job)
    runner.pull_request(pull).act(1)
    assert "approv" in pull.comments[0].body

    hub.review(pull, "maintainer")
    runner.pull_request(pull, "pull_request_review").act(0)
    assert ["Pass" in comment.body.split("\n")[0] for comment in pull.comments] == [True]
    runner.merge_group(pull).act(0)

    hub.fail("GET", "reviews", 403)
    assert "Could not read the approvals" in runner.merge_group(pull).act(1).output


def test_only_an_admin_turns_solo_on_alone(hub, runner):
    pull = propose(hub, {"gate.yaml": f"{CONFIG}policy: {{solo: true}}\n"})
    runner.pull_request(pull).act(1)
    pull.author = "owner"
    runner.pull_request(pull).act(0)
