"""Interrupted, killed, short of disk or run twice at once, the gate loses and spoils nothing."""

import json
import os
import random
import signal
import threading
import time
from pathlib import Path

import pytest

from tests.support.engine import unavailable
from tests.support.processes import processes_in, start, wait_until
from tests.support.provider import MockProvider, Say

slow = pytest.mark.slow
BASELINE = "baselines/baseline.json"


def write_questions(project, mock, count):
    project.write("gate.yaml", {"agent": {"model": "m", "base_url": mock.url}, "concurrency": 1})
    cases = [{"id": f"q{n}", "input": f"q{n}", "expect": [{"reply": "yes"}]} for n in range(count)]
    project.write("scenarios/cases.json", {"cases": cases[:-1]})
    project.write("holdout/cases.json", {"cases": cases[-1:]})


@pytest.mark.parametrize(
    "number",
    [
        signal.SIGINT,
        pytest.param(signal.SIGTERM, marks=slow),
        pytest.param(signal.SIGKILL, marks=slow),
    ],
)
def test_an_interrupted_run_reports_what_it_has_and_resumes(project, number):
    release = threading.Event()

    def respond(asked):
        if asked.user == "q3":
            release.wait()
        return Say("yes")

    with MockProvider(respond) as mock:
        write_questions(project, mock, 6)
        gate = start(project, "check")
        journal = project.root / ".gate/latest/traces.jsonl"
        wait_until(lambda: len(mock.requests) == 4 and journal.read_text().count("\n") == 3)
        gate.send_signal(number)
        gate.communicate()
        if number != signal.SIGKILL:
            assert gate.returncode == 3
            assert sum(case["passes"] for case in project.result()["cases"]) == 3
            assert "interrupted" in project.read(".gate/latest/comment.md")
        release.set()

        project.gate("check", code=0)
        assert len(mock.requests) == 4 + 3
        assert len(project.trials()) == 6
        project.gate("check", code=0)
        assert len(mock.requests) == 4 + 3 + 6


@slow
def test_a_fresh_check_does_not_resume(project):
    release = threading.Event()
    with MockProvider(lambda asked: (asked.user != "q2" or release.wait()) and Say("yes")) as mock:
        write_questions(project, mock, 4)
        gate = start(project, "check")
        wait_until(lambda: len(mock.requests) == 3)
        gate.send_signal(signal.SIGINT)
        gate.communicate()
        release.set()
        project.gate("check", "--fresh", code=0)
        assert len(mock.requests) == 3 + 4


def test_stored_traces_are_scored_again_and_held_out_cases_run_again(project):
    with MockProvider(lambda _: Say("yes")) as mock:
        write_questions(project, mock, 3)
        project.gate("run", code=0)
        project.edit("scenarios/cases.json", '"yes"', '"no"')
        project.gate("run", "--rescore", code=1)
        assert [asked.user for asked in mock.requests[3:]] == ["q2"]
    assert project.blocking() == {("failure", "q0"), ("failure", "q1")}
    assert len(project.trials()) == 3


@slow
@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="it finds processes in /proc")
def test_being_killed_at_any_moment_leaves_a_whole_baseline_and_no_child(shop, tmp_path):
    (tmp_path / "tmp").mkdir()
    shop.env["TMPDIR"] = str(tmp_path / "tmp")
    shop.edit("agent/desk.py", "import json", "import json, os\nos.system('sleep 600 &')")
    shop.teach("kettle", decision="exchange")
    shop.commit()
    old = shop.read(BASELINE)
    commands = [["baseline"], ["check", "--base", "main"]]
    marker = shop.root / ".gate/latest/.unfinished"

    def begin(command):
        shop.write(BASELINE, old)
        marker.unlink(missing_ok=True)
        gate = start(shop, *command)
        wait_until(lambda: marker.exists() or gate.poll() is not None)
        return gate

    spans = []
    for command in commands:
        gate, began = begin(command), time.monotonic()
        gate.communicate()
        spans.append(time.monotonic() - began)
    chance, killed = random.Random(7), 0
    while killed < 50:
        gate = begin(commands[killed % 2])
        time.sleep(chance.uniform(0, spans[killed % 2]))
        gate.kill()
        gate.communicate()
        killed += gate.returncode == -signal.SIGKILL
        text = shop.read(BASELINE)
        assert text == old or json.loads(text)["cases"]["kettle"]["passes"] > 0
        wait_until(lambda: not processes_in(tmp_path))
    shop.gate("check", "--base", "main", code=0)
    shop.gate("baseline", code=0)
    assert not list((tmp_path / "tmp").glob("gate-*/*"))


@slow
@pytest.mark.parametrize("folder", ["baselines", ".gate"])
def test_a_full_disk_is_inconclusive_and_keeps_the_old_baseline(shop, folder):
    old = shop.read(BASELINE)
    shop.teach("kettle", decision="exchange")
    (shop.root / folder).mkdir(exist_ok=True)
    shop.write("old.json", old)
    alone = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-ec"]
    mount = f"mount -t tmpfs -o size=256k full {folder}"
    if shop.run("sh", "-c", '"$@"', "-", *alone, mount).code:
        unavailable("a small disk cannot be mounted here")
    script = f"""
        {mount}; cp old.json {BASELINE}
        cat /dev/zero > {folder}/filler || true
        gate baseline || echo "exit $?"
        cmp old.json {BASELINE}
        rm {folder}/filler; gate baseline; ! cmp old.json {BASELINE}
    """
    done = shop.run(*alone, script)
    assert done.code == 0, done.output
    assert "exit 3" in done.stdout
    assert "No space left" in done.stderr.split("inconclusive")[1]
    assert "Traceback" not in done.stderr


@slow
def test_runs_in_one_checkout_do_not_corrupt_each_other(shop):
    shop.teach("kettle", decision="exchange")
    shop.commit()
    commands = (["check"], ["baseline"], ["check"], ["baseline", "--out", ".gate/other"])
    runs = [start(shop, *command) for command in commands]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0, 0, 0]
    assert json.loads(shop.read(BASELINE))["cases"]["kettle"]["passes"] > 0
    keys = [trial["key"] for trial in shop.trials()]
    assert len(keys) == len(set(keys)) == sum(case["trials"] for case in shop.result()["cases"])
