import pytest

from tests.action.desk import AGENT, BASELINE, CONFIG, HARMLESS, propose
from tests.support.github import READ_ONLY
from tests.support.provider import MockProvider

pytestmark = pytest.mark.slow


def model_gate(mock):
    case = "  - {{id: {0}, input: {0}, expect: [{{reply: {{$contains: sorry}}}}]}}\n"
    agent = f"model: small\n  base_url: {mock.url}"
    return {
        "gate.yaml": CONFIG.replace("python: agent/desk.py:respond", agent) + "watch: [agent/]\n",
        "scenarios/returns.yaml": "cases:\n" + case.format("late") + case.format("lost"),
        "holdout/more.yaml": None,
    }


def test_a_failure_after_merging_two_good_changes_is_posted_on_the_pull_request(hub, runner):
    both = '("jacket" in message and len([*Path(__file__).parent.glob("*.flag")]) > 1) or any('
    hub.push({"agent/desk.py": AGENT.replace("any(", both)})
    first, second = propose(hub, {"agent/a.flag": ""}), propose(hub, {"agent/b.flag": ""})
    hub.merge(first)
    runner.push().act(0)
    hub.merge(second)
    step = runner.push().act(1)
    assert step.outputs["verdict"] == "fail" and not first.comments
    [comment] = second.comments
    assert "now that this is merged" in comment.body and "torn-jacket" in comment.body
    assert '"passes": 0' not in hub.read(BASELINE)


def test_the_lines_to_blame_are_numbered_as_in_the_pull_request(hub, runner):
    hub.push({"agent/decline.txt": "clearance\nused\nworn\n"})
    pull = propose(hub, {"agent/decline.txt": "clearance\nused\nworn\njacket\n"})
    hub.push({"agent/decline.txt": "opened\nwashed\nclearance\nused\nworn\n"})
    job = runner.pull_request(pull)
    step = job.act(1)
    assert job.workspace.read("agent/decline.txt").split().index("jacket") == 5
    assert step.annotations("error")[0].startswith(
        "::error file=agent/decline.txt,line=4,endLine=4"
    )
    assert "`agent/decline.txt:4`" in pull.comments[0].body


def test_a_baseline_that_cannot_be_stored_is_red_and_says_why(hub, runner):
    hub.permissions = READ_ONLY
    step = runner.push().act(3)
    assert "contents: write" in step.summary and "contents: write" in step.annotations("error")[0]


def test_the_bots_pull_request_passes_with_no_model_call_and_its_merge_ends_it(hub, runner):
    hub.protected.add("main")
    with MockProvider(lambda asked: "Sorry.") as mock:
        hub.push(model_gate(mock))
        runner.push().act(0)
        [pull], calls = hub.pulls.values(), len(mock.requests)
        runner.pull_request(pull).act(0)
        hub.merge(pull)
        runner.push().act(0)
        assert len(mock.requests) == calls and len(hub.pulls) == 1


def test_a_scheduled_run_reports_drift_against_a_fetched_anchor(hub, runner):
    broken = []
    with MockProvider(lambda asked: "No." if asked.user in broken else "Sorry.") as mock:
        hub.push(model_gate(mock))
        runner.push().act(0)
        tip = hub.push(HARMLESS)
        broken.append("late")
        job = runner.on("schedule")
        step = job.act(0)
    assert job.workspace.statuses() == {"late": "drifted", "lost": "passing"}
    assert "late" in step.summary and "drift" in step.annotations("warning")[0]
    assert hub.tip() == tip
