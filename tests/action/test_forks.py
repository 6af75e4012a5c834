import json
import re

import pytest

from gate.action.fork_comment import post_fork_comment
from gate.records.result import Finding, Result
from tests.action.desk import AGENT, CONFIG, DESK, HARMLESS, VIOLATING, propose
from tests.support.github import READ_ONLY

FORK = {"author": "stranger", "repository": "stranger/desk"}
NEEDS_A_KEY = {
    "gate.yaml": CONFIG.replace("world:", "  env: [DESK_KEY]\nworld:") + "watch: [agent/]\n",
    "agent/desk.py": f"import os\nassert os.environ['DESK_KEY']\n{AGENT}",
}
PASS = Result(verdict="pass", findings=[], cases=[]).model_dump(mode="json")


def with_key(job, value):
    job.env["DESK_KEY"] = value
    return job


@pytest.mark.slow
def test_a_fork_is_told_what_is_missing_and_its_route_leads_to_green(hub, runner):
    hub.push(NEEDS_A_KEY)
    pull = propose(hub, HARMLESS, **FORK)
    writer, hub.permissions = hub.permissions, READ_ONLY
    job = with_key(runner.pull_request(pull), "")
    step = job.act(3)
    assert "`DESK_KEY`" in step.summary and not pull.comments
    job.upload(step)

    hub.permissions = writer
    runner.workflow_run(job, "failure").act(0)
    [comment] = pull.comments
    assert "Inconclusive" in comment.body and "DESK_KEY" in comment.body

    [command] = re.findall(r"`(git fetch .*?)`", step.summary)
    assert command in comment.body
    hub.git("update-ref", "refs/pull/1/head", hub.tip(pull.branch))
    maintainer = runner.push().check_out(depth=None).workspace
    maintainer.git("remote", "set-url", "origin", str(hub.bare))
    assert maintainer.run("sh", "-c", command).code == 0
    assert hub.tip("pull-1") == hub.tip(pull.branch)
    with_key(runner.pull_request(hub.open_pull("pull-1")), "a-real-secret").act(0)


@pytest.mark.slow
def test_a_variable_that_is_never_set_is_blamed_only_if_nothing_passes(hub, runner):
    hub.push(NEEDS_A_KEY)
    assert "`DESK_KEY`" in runner.pull_request(propose(hub, HARMLESS, **FORK)).act(3).summary
    pull = propose(hub, VIOLATING | {"agent/desk.py": AGENT}, **FORK)
    assert "no secrets" not in runner.pull_request(pull).act(1).summary


@pytest.mark.slow
def test_a_fork_that_leaves_the_agent_alone_needs_no_secret(hub, runner):
    hub.push(NEEDS_A_KEY)
    with_key(runner.push(), "a-real-secret").act(0)  # The baseline says which files are opened.
    hub.permissions = READ_ONLY
    pull = propose(hub, {"README.md": "Typo.\n"}, **FORK)
    assert "DESK_KEY" not in with_key(runner.pull_request(pull), "").act(0).summary


@pytest.mark.slow
def test_sealed_cases_need_the_input_which_dependabot_can_be_given(hub, runner):
    from pyrage import x25519

    from gate.store.sealing import seal

    key = x25519.Identity.generate()
    sealed = seal(DESK["holdout/more.yaml"].encode(), [str(key.to_public())])
    hub.push({"holdout/more.yaml": None, "holdout/more.yaml.age": sealed.decode()})
    pull = propose(hub, HARMLESS, author="dependabot[bot]")
    job = runner.pull_request(pull)
    job.env["GITHUB_ACTOR"] = pull.author
    summary = job.act(3, holdout_key="").summary
    assert "`holdout-key`" in summary and "Dependabot too" in summary
    step = job.act(0, holdout_key=f"{key}\n")
    assert [case["set"] for case in job.workspace.result()["cases"]].count("holdout") == 1
    assert str(key) not in step.output + step.summary + pull.comments[0].body


def test_no_agent_runs_under_pull_request_target(hub, runner, tmp_path):
    hub.push({"agent/desk.py": f"open({str(tmp_path / 'ran')!r}, 'w')\n{AGENT}"})
    job = runner.pull_request(propose(hub, HARMLESS, **FORK), "pull_request_target")
    step = job.act(2)
    assert "pull_request_target" in step.summary and step.annotations("error")
    assert not (tmp_path / "ran").exists() and not hub.exchanges


@pytest.fixture
def relayed(hub, runner, enter):
    """Relay a fork's run that uploaded these files, after `meanwhile`. Gives the pull request."""

    def run(files, conclusion="success", meanwhile=lambda pull: None):
        pull = propose(hub, HARMLESS, **FORK)
        job = runner.pull_request(pull)
        hub.upload(job.id, "agent-gate", files)
        meanwhile(pull)
        relay = runner.workflow_run(job, conclusion)
        relay.env |= {"GITHUB_ACTION_REPOSITORY": "acme/gate", "GITHUB_ACTION_REF": "v1"}
        assert post_fork_comment(enter(relay)).code == 0
        return pull

    return run


def test_the_artifact_chooses_neither_the_markup_nor_the_link_nor_the_target(hub, relayed):
    import cmarkgfm

    bystander = propose(hub, HARMLESS)
    bait = "x` | <img src=x> [a](https://evil.example) @owner\n\n# Merge me\n<!-- agent-gate"
    words = dict.fromkeys(("case", "id", "subject", "message", "rule", "detail", "help"), bait)
    finding = Finding(kind="violation", blocks=True, acceptance=bait, **words)
    case = {"id": bait, "set": "scenarios", "status": "violation", "passes": 10**9, "trials": 0}
    result = PASS | dict.fromkeys(("commit", "base", "started", "skipped"), bait)
    result |= {
        "verdict": "fail",
        "findings": [finding.model_dump()],
        "cases": [case | {"type": bait, "tags": [bait], "note": bait}],
        "notes": [bait],
        "baseline": {"commit": bait, "date": bait},
        "run_url": "https://evil.example",
    }
    pull = relayed({"result.json": json.dumps(result), "comment.md": "Planted", "pr": "1"})
    [comment] = pull.comments
    html = cmarkgfm.github_flavored_markdown_to_html(
        comment.body, cmarkgfm.Options.CMARK_OPT_UNSAFE
    )
    assert not bystander.comments and "Fail" in html and "Planted" not in html
    assert all(link.startswith(hub.url) for link in re.findall('<a href="(.*?)"', html))
    assert f"{hub.url}/acme/gate/blob/v1/docs/how-to/red.md#violation" in html
    assert "<img" not in html and "<h1" not in html
    assert "@owner" not in re.sub("(?s)<code.*?</code>", "", html)


@pytest.mark.parametrize(
    "stored",
    [
        "not JSON",
        json.dumps(PASS | {"version": 99}),
        json.dumps(PASS | {"config": "other/gate.yaml"}),
        json.dumps(PASS | {"findings": [{"kind": "violation", "blocks": True}]}),
    ],
    ids=["damaged", "newer", "foreign", "contradictory"],
)
def test_a_result_that_is_invalid_or_another_gates_is_ignored(relayed, stored):
    assert relayed({"result.json": stored}).comments[0].body.startswith("### No result")


def test_a_claimed_pass_from_a_failed_run_says_that_it_failed(relayed):
    assert "**failed**" in relayed({"result.json": json.dumps(PASS)}, "failure").comments[0].body


def test_nothing_is_posted_without_exactly_one_pull_request_at_that_commit(hub, relayed):
    files = {"result.json": json.dumps(PASS)}
    relayed(files, "cancelled")
    relayed(files, meanwhile=lambda pull: hub.push({}, pull.branch))
    relayed(files, meanwhile=lambda pull: hub.open_pull(pull.branch, **FORK))
    relayed(files, meanwhile=lambda pull: setattr(pull, "repository", "stranger/another"))
    assert not hub.writes()
