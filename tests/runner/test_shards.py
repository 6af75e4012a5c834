import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.records.requests import TrialRequest
from gate.runner.shards import share


@given(st.lists(st.floats(0.01, 100), min_size=1, max_size=40), st.integers(1, 6))
def test_shards_hold_every_case_once_and_are_even(durations, count):
    seconds = {str(place): took for place, took in enumerate(durations)}
    jobs = [TrialRequest(SimpleNamespace(id=name), None) for name in seconds]
    shares = [share(jobs, seconds, index, count) for index in range(1, count + 1)]
    assert sorted(job.case.id for own in shares for job in own) == sorted(seconds)
    loads = [sum(seconds[job.case.id] for job in own) for own in shares]
    assert max(loads) - min(loads) <= max(durations) + 1e-6


def run_shards(shop, *command):
    def one(index):
        return shop.gate(*command, "--shard", f"{index}/3", "--out", f"parts/{index}", code=0)

    with ThreadPoolExecutor() as pool:
        list(pool.map(one, (1, 2, 3)))


@pytest.mark.slow
def test_a_sharded_check_gives_the_unsharded_verdict_and_runs_no_first_trial_twice(shop):
    shop.teach("parcel", decision="approve")
    shop.check(code=1)
    whole = shop.result()
    run_shards(shop, "check", "--base", "main")
    assert not list(shop.root.glob("parts/*/result.json"))
    firsts = [trial for index in (1, 2, 3) for trial in shop.trials(f"parts/{index}")]
    shop.gate("check", "--base", "main", "--merge", "parts", code=1)
    assert (shop.result()["cases"], shop.result()["findings"]) == (
        whole["cases"],
        whole["findings"],
    )
    assert len(firsts) == 5
    assert all(trial in shop.trials() for trial in firsts)


@pytest.mark.slow
def test_a_sharded_baseline_is_one_file(shop):
    shop.git("rm", "-rq", "baselines")
    shop.commit()
    run_shards(shop, "baseline")
    assert not (shop.root / "baselines").exists()
    shop.gate("baseline", "--merge", "parts", code=0)
    entries = json.loads(shop.read("baselines/baseline.json"))["cases"]
    assert [entry["trials"] for entry in entries.values()] == [5] * 5
    assert sum(len(shop.trials(f"parts/{index}")) for index in (1, 2, 3)) == 25


@pytest.mark.slow
def test_a_missing_repeated_damaged_or_foreign_shard_is_never_green(shop):
    def merge(words):
        assert words in shop.gate("check", "--merge", "parts", code=3).stdout

    parts = shop.root / "parts"
    run_shards(shop, "check")
    shutil.copytree(parts / "2", parts / "copy")
    merge("shard 2/3 is repeated")
    shutil.rmtree(parts / "2")
    shop.gate("check", "--merge", "parts", code=0)
    shop.write("parts/copy/traces.jsonl", "")
    merge("lost some")
    shutil.rmtree(parts / "copy")
    merge("shard 2/3 is missing")
    shop.commit("Another commit")
    merge("another commit")


def test_a_bad_shard_is_bad_usage(shop):
    assert "2/4" in shop.gate("check", "--shard", "0/3", code=2).stderr
