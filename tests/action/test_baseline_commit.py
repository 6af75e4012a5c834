import json

import pytest

from gate.action.baseline_commit import store_baseline
from gate.errors import Unmeasured
from tests.action.desk import AGENT, BASELINE, CASES, CONFIG, HARMLESS, PROPOSAL
from tests.support.github import READ_ONLY


@pytest.fixture
def later(runner, enter):
    """Check out main now. Calling the answer stores that commit's baseline, and gives the news."""

    def start():
        job = runner.push().check_out()
        text = json.dumps({"commit": job.sha})
        return lambda material=True: (
            store_baseline(enter(job), "main", {BASELINE: text}, material=material).sentence
        )

    return start


def measured_at(hub, branch="main"):
    return json.loads(hub.read(BASELINE, branch) or "{}").get("commit")


def test_a_lost_race_is_retried_and_loses_no_commit(hub, later):
    measured, finish = hub.tip(), later()
    hub.before("PATCH", "refs", lambda: hub.push({"README.md": "Raced.\n"}))
    assert "committed" in finish()
    assert [status for method, status in hub.writes() if method == "PATCH"] == [422, 200]
    assert (measured_at(hub), hub.read("README.md")) == (measured, "Raced.")


def test_it_gives_up_on_a_branch_that_keeps_moving(hub, later):
    finish = later()
    hub.before("PATCH", "refs", lambda: hub.push({}), times=9)
    with pytest.raises(Unmeasured, match="5 attempts"):
        finish()
    assert not hub.pulls


@pytest.mark.parametrize(
    ("watch", "change"),
    [
        ("", {"agent/desk.py": f"{AGENT}\n"}),
        ("", {"scenarios/é.yaml": CASES}),
        ("", {BASELINE: "{}"}),
        ("watch: [agent/]", {"agent/decline.txt": None}),
    ],
)
def test_results_that_no_longer_describe_the_tip_are_dropped(hub, later, watch, change):
    hub.push({"gate.yaml": CONFIG + watch})
    finish, tip = later(), hub.push(change)
    assert "newer commit" in finish()
    assert hub.tip() == tip


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_newer_of_two_runs_wins_whichever_ends_first(hub, later, order):
    older = later()
    newest = hub.push(HARMLESS)
    runs = [older, later()]
    for index in order:
        runs[index]()
    assert measured_at(hub) == newest


def test_a_protected_branch_gets_one_pull_request_for_what_matters(hub, later):
    hub.protected.add("main")
    assert "not worth" in later()(material=False)
    assert not hub.pulls and not hub.tip(PROPOSAL)
    for change in (HARMLESS, {"agent/desk.py": f"{AGENT}\n"}):
        tip = hub.push(change)
        assert "pull request 1" in later()()
        assert (
            hub.tip() == hub.git("rev-parse", f"{PROPOSAL}^") == measured_at(hub, PROPOSAL) == tip
        )
        assert len(hub.pulls) == 1


def test_an_older_run_does_not_replace_a_newer_proposal(hub, later):
    hub.protected.add("main")
    older = later()
    newest = hub.push(HARMLESS)
    later()()
    older()
    assert measured_at(hub, PROPOSAL) == newest


@pytest.mark.parametrize("status", [403, 409])
def test_protection_is_known_by_any_of_its_statuses(hub, later, status):
    hub.fail("PATCH", "refs/heads/main", status, "Repository rule violations found")
    assert "pull request 1" in later()()


def test_a_refusal_names_the_setting_to_change(hub, later):
    finish = later()
    hub.protected.add("main")
    hub.fail("POST", "git/refs$", 422, "Repository rule violations found")
    with pytest.raises(Unmeasured, match="exclude `agent-gate/"):
        finish()
    hub.permissions = READ_ONLY
    with pytest.raises(Unmeasured, match="contents: write"):
        finish()
