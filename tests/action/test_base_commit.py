import pytest

from gate.action.base_commit import base_of
from gate.errors import InputError, Unmeasured
from tests.action.desk import HARMLESS, propose


def state_of(workspace):
    git = workspace.git
    return git("show-ref", "--head"), git("status", "-s"), workspace.read(".git/config")


@pytest.mark.parametrize("persist", [False, True])
def test_a_shallow_checkout_gets_the_first_parent_and_nothing_else(hub, runner, enter, persist):
    pull = propose(hub, HARMLESS)
    lagging, tip = hub.tip(), hub.push({"README.md": "Newer.\n"})
    job = runner.pull_request(pull).check_out(persist_credentials=persist)
    job.payload["pull_request"]["base"]["sha"] = lagging
    before = state_of(job.workspace)
    assert base_of(enter(job)) == tip
    assert job.workspace.git("show", f"{tip}:README.md") == "Newer."
    assert job.workspace.run("git", "cat-file", "-e", lagging).code != 0
    assert state_of(job.workspace) == before


def test_a_full_clone_stays_full(hub, runner, enter):
    job = runner.push().check_out(depth=None)
    clone = enter(job).clone
    hub.push({"one": "1"})
    clone.fetch(hub.push({"two": "2"}))
    assert job.workspace.git("rev-parse", "--is-shallow-repository") == "false"
    assert job.workspace.git("rev-list", "--count", hub.tip()) == "3"
    clone.fetch(hub.tip())
    assert hub.fetches == 1


def test_a_checkout_whose_origin_cannot_be_used_is_filled_from_the_server(hub, runner, enter):
    job = runner.pull_request(propose(hub, HARMLESS)).check_out()
    job.workspace.git("remote", "set-url", "origin", str(job.temp / "gone"))
    assert base_of(enter(job)) == hub.tip()


def test_only_a_commit_id_is_fetched(hub, runner, enter):
    with pytest.raises(Unmeasured, match="not the id"):
        enter(runner.push().check_out()).clone.fetch("main:refs/heads/planted")


def test_a_pull_request_is_compared_with_the_branch_it_is_aimed_at(hub, runner, enter):
    release = hub.push({"README.md": "Old.\n"}, "release")
    job = runner.pull_request(propose(hub, HARMLESS, base="release")).check_out()
    assert base_of(enter(job)) == release


def test_a_checked_out_head_is_not_compared_with_its_own_parent(hub, runner, enter, capsys):
    pull = propose(hub, HARMLESS)
    head = hub.push({"README.md": "More.\n"}, pull.branch)
    assert base_of(enter(runner.pull_request(pull).check_out(head))) == hub.tip()
    assert "::warning" in capsys.readouterr().out


def test_a_checkout_without_the_change_is_refused(hub, runner, enter):
    job = runner.pull_request(propose(hub, HARMLESS)).check_out(hub.tip())
    with pytest.raises(InputError, match="wrong-checkout"):
        base_of(enter(job))


@pytest.mark.parametrize("event", ["pull_request", "pull_request_review"])
def test_an_outdated_test_merge_is_not_passed(hub, runner, enter, event):
    pull = propose(hub, HARMLESS)
    job = runner.pull_request(pull, event).check_out()
    job.payload["pull_request"]["head"]["sha"] = hub.push({"README.md": "Clash.\n"}, pull.branch)
    with pytest.raises(Unmeasured, match="conflict"):
        base_of(enter(job))


def test_the_bases_of_other_events(hub, runner, enter):
    first, fork_point = hub.tip(), hub.push({"README.md": "Second.\n"})
    assert base_of(enter(runner.push().check_out())) == first
    pull = propose(hub, HARMLESS)
    hub.push({"README.md": "More.\n"}, pull.branch)
    tip = hub.push({"other.md": "Third.\n"})
    assert base_of(enter(runner.merge_group(pull).check_out())) == tip
    assert base_of(enter(runner.push(pull.branch).check_out())) == fork_point
    assert base_of(enter(runner.on("workflow_dispatch").check_out())) == tip
    scheduled = runner.on("schedule").check_out()
    scheduled.payload = {"schedule": "0 6 * * 1"}
    assert base_of(enter(scheduled)) == tip
