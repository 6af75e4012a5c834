import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.action.desk import BASELINE, REGRESSING, propose

pytestmark = pytest.mark.slow


def run_shards(hub, runner, first, folder):
    """Two jobs of the same event at once, and what download-artifact makes of their uploads."""

    def run(index):
        job = runner.on(first.env["GITHUB_EVENT_NAME"], first.payload, first.env["GITHUB_REF"])
        step = job.act(0, shard=f"{index}/2")
        assert (step.outputs["verdict"], step.summary) == ("none", "")
        shutil.copytree(job.workspace.root / step.outputs["report-path"], folder / f"shard-{index}")

    before = hub.writes()
    with ThreadPoolExecutor() as pool:
        list(pool.map(run, (1, 2)))
    assert hub.writes() == before
    return folder


def test_shards_give_one_baseline_one_verdict_and_one_comment(hub, runner):
    job = runner.push()
    job.act(0, merge=run_shards(hub, runner, job, job.temp / "shards"))
    assert hub.read(BASELINE).count('"passes": 5') == 3

    pull = propose(hub, REGRESSING)
    job = runner.pull_request(pull)
    shards = run_shards(hub, runner, job, job.temp / "shards")
    assert job.act(1, merge=shards).outputs["regressions"] == "1"
    [comment] = pull.comments
    assert "torn-jacket" in comment.body

    shutil.rmtree(shards / "shard-2")
    job.act(3, merge=shards)
    assert pull.comments == [comment] and "Inconclusive" in comment.body
