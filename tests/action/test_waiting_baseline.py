"""GitHub's defaults and a required check: the bot can neither push nor open a pull request."""

import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.action.desk import (
    AGENT,
    BASELINE,
    CASES,
    CONFIG,
    DESK,
    HARMLESS,
    PROPOSAL,
    REGRESSING,
    propose,
    within,
)
from tests.action.test_approvals import accept_on

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def default_settings(hub):
    hub.protected.add("main")
    hub.may_open_pulls = False


def merged(hub, runner, files, code=0):
    pull = propose(hub, files)
    hub.merge(pull)
    job = runner.push()
    step = job.act(code)
    assert job.workspace.git("status", "--porcelain", "--", ".", ":!.gate") == ""
    return pull, step


def accepted(hub, runner, files):
    """Return a pull request with these files, and an acceptance of what its check finds."""
    pull = propose(hub, files)
    job = runner.pull_request(pull)
    job.act(1)
    accept_on(hub, pull, job)
    return pull


def passes(hub, branch=PROPOSAL):
    return json.loads(hub.read(BASELINE, branch))["cases"]["torn-jacket"]["passes"]


def test_one_link_opens_the_pull_request_that_later_merges_update(hub, runner):
    pull, step = merged(hub, runner, HARMLESS)
    [comment], [warning] = pull.comments, step.annotations("warning")
    [link] = re.findall(r"\((http\S+/compare/\S+)\)", comment.body)
    assert link in step.summary and link.replace("%", "%25") in warning
    assert link.startswith(f"{hub.url}/acme/desk/compare/main...{PROPOSAL}?quick_pull=1&")
    assert parse_qs(urlsplit(link).query)["title"] == [f"Update {BASELINE}"]
    assert "Allow GitHub Actions to create" in comment.body and hub.tip() == pull.merged_as

    proposal = hub.tip(PROPOSAL)
    pull, _ = merged(hub, runner, {"scenarios/none.yaml": "cases: []\n"})
    assert link in pull.comments[0].body and hub.tip(PROPOSAL) == proposal

    opened = hub.open_pull(PROPOSAL, author="maintainer")
    pull, step = merged(hub, runner, {"agent/desk.py": f"{AGENT}\n"})
    assert f"pull request {opened.number}." in step.summary
    assert not pull.comments and not step.annotations("warning")
    assert json.loads(hub.read(BASELINE, PROPOSAL))["commit"] == pull.merged_as

    job = runner.pull_request(opened)
    job.act(0)
    assert not job.workspace.result()["cases"]
    tip, writes = hub.merge(opened), hub.writes()
    runner.push().act(0)
    assert (hub.tip(), hub.writes(), passes(hub, "main")) == (tip, writes, 5)

    _, step = merged(hub, runner, {"agent/desk.py": AGENT})
    assert link in step.summary and hub.git("rev-parse", f"{PROPOSAL}^") == hub.tip()


def test_a_fall_is_red_while_the_first_baseline_waits_unless_it_is_accepted(hub, runner):
    merged(hub, runner, HARMLESS)
    pull, _ = merged(hub, runner, REGRESSING, 1)
    assert "now that this is merged" in pull.comments[0].body and passes(hub) == 5
    merged(hub, runner, HARMLESS)

    pull = propose(hub, REGRESSING)
    job = runner.pull_request(pull)
    assert job.act(1).outputs["regressions"] == "1"
    accept_on(hub, pull, job)
    hub.merge(pull)
    runner.push().act(0)
    assert passes(hub) == 0


def test_an_acceptance_of_one_case_does_not_hide_the_fall_of_another(hub, runner):
    merged(hub, runner, HARMLESS)
    pull = accepted(hub, runner, REGRESSING)
    hub.push({"agent/desk.py": AGENT.replace("in rules)", "in [*rules, 'zip'])")})
    hub.merge(pull)

    job = runner.push()
    job.act(1)
    [(kind, case)] = job.workspace.blocking()
    assert (kind, case[:5]) == ("regression", "held-")
    assert job.workspace.git("status", "--porcelain", "--", ".", ":!.gate") == ""


def test_a_gate_in_a_folder_has_its_own_waiting_baseline(hub, runner):
    for files, code in ((DESK, 0), (REGRESSING, 1)):
        hub.push(within("façade", files))
        step = runner.push().act(code, config="façade/gate.yaml")
        assert "/compare/main...agent-gate/main-fa%C3%A7ade-baselines?" in step.summary


@pytest.mark.parametrize(("also", "code"), [({}, 1), ({"requirements.txt": "other==1\n"}, 3)])
def test_a_fix_whose_baseline_waits_cannot_be_undone(hub, runner, also, code):
    """With other packages the base's agent cannot run, so nothing shows that it passed."""
    hub.protected.clear()
    merged(hub, runner, REGRESSING)
    hub.protected.add("main")
    merged(hub, runner, HARMLESS)
    assert (passes(hub, "main"), passes(hub)) == (0, 5)
    step = runner.pull_request(propose(hub, REGRESSING | also)).act(code)
    assert "torn-jacket" in step.summary


def test_an_accepted_fall_whose_baseline_waits_does_not_excuse_the_next(hub, runner):
    hub.protected.clear()
    merged(hub, runner, HARMLESS)
    hub.protected.add("main")
    pull = accepted(hub, runner, REGRESSING)
    hub.merge(pull)
    runner.push().act(0)
    merged(hub, runner, HARMLESS)
    runner.pull_request(propose(hub, REGRESSING)).act(1)


def test_what_waits_is_never_committed_without_its_pull_request(hub, runner):
    merged(hub, runner, HARMLESS)
    edited = hub.read(BASELINE, PROPOSAL).replace('"passes": 5', '"passes": 1')
    hub.push({BASELINE: edited}, PROPOSAL)
    hub.protected.clear()
    pull, _ = merged(hub, runner, {"agent/desk.py": f"{AGENT}\n"})
    assert hub.tip() == pull.merged_as

    hub.push({BASELINE: "<<<<<<<"}, PROPOSAL)
    merged(hub, runner, {"agent/desk.py": AGENT})
    assert passes(hub, "main") == 5


def test_neither_an_outage_nor_another_file_on_the_branch_lets_a_fall_replace_it(hub, runner):
    merged(hub, runner, HARMLESS)
    hub.push({"CHANGES.md": "A baseline.\n"}, PROPOSAL)
    hub.fail("GET", f"heads/{PROPOSAL}", 403)
    _, step = merged(hub, runner, REGRESSING, 3)
    assert PROPOSAL in step.summary and "Re-run this job" in step.summary
    runner.push().act(1)
    assert passes(hub) == 5


def test_an_old_job_neither_fails_by_a_newer_baseline_nor_asks_for_a_merged_one(hub, runner):
    hub.may_open_pulls = True
    jobs = []
    for files in (REGRESSING, HARMLESS):
        hub.push(files)
        jobs.append(runner.push())
        jobs[-1].act(0)
    runner.again(jobs[0]).act(0)
    assert passes(hub) == 5

    hub.pulls[1].merged_as = hub.push({BASELINE: hub.read(BASELINE, PROPOSAL) + "\n"})  # a squash
    writes = hub.writes()
    assert "pull request" not in runner.again(jobs[1]).act(0).summary
    assert hub.writes() == writes


@pytest.mark.parametrize("renamed", ["never", "before", "with it"])
def test_an_acceptance_counts_after_the_branch_is_brought_up_to_date(hub, runner, renamed):
    hub.protected.clear()
    merged(hub, runner, REGRESSING)
    hub.protected.add("main")
    rename = {"scenarios/returns.yaml": CASES.replace("torn-jacket", "torn-coat")}
    merged(hub, runner, HARMLESS | (rename if renamed == "before" else {}))
    hub.merge(accepted(hub, runner, REGRESSING | (rename if renamed == "with it" else {})))
    hub.merge(hub.open_pull("main", base=PROPOSAL))
    runner.push().act(0)
    runner.pull_request(hub.open_pull(PROPOSAL)).act(0)


def test_an_acceptance_on_the_branch_outlasts_later_merges(hub, runner):
    """The merge job's acceptance names a waiting entry, and so not the committed one."""
    hub.protected.clear()
    hub.push({"gate.yaml": f"{CONFIG}baseline: {{trials: 4}}\n"})
    runner.push().act(0)
    hub.protected.add("main")
    merged(hub, runner, HARMLESS | {"gate.yaml": CONFIG})
    hub.push(REGRESSING)
    red, pasted = runner.push(), propose(hub, {})
    red.act(1)
    accept_on(hub, pasted, red)
    hub.merge(pasted)
    runner.push().act(0)

    proposal = hub.open_pull(PROPOSAL)
    job = runner.pull_request(proposal)
    job.act(1)
    assert job.workspace.blocking() == {("lowered-baseline", "torn-jacket")}
    accept_on(hub, proposal, job)
    merged(hub, runner, {"agent/desk.py": f"{AGENT}\n"})
    assert hub.git("rev-parse", f"{PROPOSAL}^") == hub.tip()
    hub.review(proposal, "maintainer")
    runner.pull_request(proposal).act(0)
