"""`gate check --reuse`, with an agent that writes down each time that it is called."""

import json
import re
import shlex
from collections import Counter

import pytest

from gate.records.case import public_id
from gate.store.sealing import new_key
from tests.support.project import Project

# Each case passes at its rate, and what a call does depends on how many came before it.
AGENT = """
import json, os, random
from pathlib import Path

def respond(message, tools):
    calls = Path(os.environ["CALLS"])
    with calls.open("a") as file:
        file.write(message + "\\n")
    outage = calls.with_name("outage")
    if outage.exists() and message == "c1":
        raise type("ProviderError", (Exception,), {})("the provider is down")
    rate = json.loads(Path(__file__).with_name("rates.json").read_text()).get(message, 1)
    luck = random.Random(f"{os.environ['LUCK']} {calls.stat().st_size}").random()
    return Path("greeting.txt").read_text() + ("yes" if luck < rate else "no")
"""


class Counted(Project):
    def start(self, cases, **config):
        self.calls = self.root.parent / "calls"
        self.env |= {"CALLS": str(self.calls), "LUCK": "0"}
        agent = {"python": "agent/desk.py:respond", "env": ["CALLS", "LUCK"]}
        self.write("gate.yaml", {"agent": agent, "watch": ["agent/"], "concurrency": 1} | config)
        self.write("agent/desk.py", AGENT)
        self.write("agent/rates.json", {})
        self.write("greeting.txt", "Hello. ")
        expect = [{"reply": {"$contains": "yes"}}]
        rows = [{"id": f"c{n}", "input": f"c{n}", "expect": expect} for n in range(cases)]
        self.write("scenarios/cases.yaml", {"cases": rows})
        self.commit()
        self.gate("baseline", code=0)
        self.commit()
        self.git("switch", "-qc", "change")
        return self

    def check(self, *flags, code, env=None):
        """Commit and check. Return how often the agent was called for each case."""
        self.commit()
        before = len(self.calls.read_text())
        self.gate("check", "--base", "main", *flags, code=code, env=env)
        return Counter(self.calls.read_text()[before:].split())

    def notes(self):
        return " ".join(self.result()["notes"])

    def paste_the_accept_command(self):
        advice = " ".join(f["help"] for f in self.result()["findings"] if f["blocks"])
        self.gate(*shlex.split(re.search("`gate (accept [^`]*)`", advice)[1]), code=0)


@pytest.fixture
def desk(tmp_path):
    return Counted(tmp_path / "desk")


@pytest.fixture
def red(desk):
    desk.start(3).write("agent/rates.json", {"c0": 0})
    assert desk.check(code=1)
    return desk


def test_an_acceptance_and_its_approval_call_no_agent(red):
    red.paste_the_accept_command()
    assert not red.check("--reuse", code=1)
    assert not red.check("--reuse", "--approved", code=0)
    assert "Decided again" in red.notes()
    assert "Files have changed" not in red.notes()


@pytest.mark.slow
@pytest.mark.parametrize(("fallen", "rate"), [(15, 0.3), (40, 0)])
def test_a_wide_intended_change_takes_one_round(desk, fallen, rate):
    desk.start(60).write("agent/rates.json", {f"c{n}": rate for n in range(fallen)})
    desk.check(code=1)
    desk.paste_the_accept_command()
    assert not desk.check("--reuse", code=1)
    assert not desk.check("--reuse", "--approved", code=0)


@pytest.mark.slow
def test_a_change_that_breaks_very_many_cases_is_not_retested_in_full(desk):
    desk.start(90).write("agent/rates.json", {f"c{n}": 0 for n in range(80)})
    assert desk.check(code=1).total() < 5 * 90
    assert "Too many cases fail" in desk.notes()


@pytest.mark.slow
def test_running_again_cannot_fish_for_a_green(desk):
    desk.start(3, policy={"critical": True, "trials": 4}).write("agent/rates.json", {"c0": 0.5})
    desk.check(code=1)
    found = desk.result()["findings"]
    for _ in range(3):
        assert not desk.check("--reuse", code=1)
        assert desk.result()["findings"] == found
    assert desk.check("--fresh", code=None)


@pytest.mark.slow
def test_an_inconclusive_check_tries_only_the_rest_again(desk):
    desk.start(3).write("agent/rates.json", {"other": 1})
    outage = desk.calls.with_name("outage")
    outage.touch()
    desk.check(code=3)
    outage.unlink()
    assert set(desk.check("--reuse", code=0)) == {"c1"}


@pytest.mark.slow
def test_a_check_that_ran_out_of_budget_goes_on_where_it_stopped(desk):
    desk.start(3, budget={"trials": 15, "culprit_trials": 0}).write(
        "agent/rates.json", {"c0": 0, "c1": 0}
    )
    first = desk.check(code=3).total()
    second = desk.check("--reuse", code=1).total()
    assert (first, len(desk.trials())) == (15, 15 + second)


@pytest.mark.slow
def test_a_check_that_cannot_go_on_loses_no_trial(red):
    stored = len(red.trials())
    (red.root.parent / "no-shards").mkdir()
    red.check("--reuse", "--merge", red.root.parent / "no-shards", code=3)
    assert len(red.trials()) == stored
    assert not red.check("--reuse", code=1)


@pytest.mark.slow
def test_shards_reuse_trials_too(red):
    calls = red.calls.read_text()
    for index in (1, 2):
        shard = Project(red.root / f".gate/shards/{index}")
        shard.copy(red.root / ".gate/latest")
        assert not red.gate(
            "check", "--base", "main", "--reuse", "--shard", f"{index}/2", "--out", shard.root
        ).code
    red.gate("check", "--base", "main", "--reuse", "--merge", ".gate/shards", code=1)
    assert red.calls.read_text() == calls


@pytest.mark.slow
def test_a_commit_beside_the_agent_does_not_draw_new_values(desk):
    desk.start(3).write("agent/rates.json", {"other": 1})
    case = {"id": "drawn", "input": "{{ vars.n }}", "vary": {"n": {"min": 1, "max": 10**6}}}
    desk.write("scenarios/more.yaml", {"cases": [case | {"expect": [{"reply": "Hello. yes"}]}]})
    desk.check(code=0)
    seed = desk.result()["seed"]
    desk.write("README.md", "A desk.")
    assert not desk.check("--reuse", code=0)
    assert desk.result()["seed"] == seed
    assert "Files have changed since then" in desk.notes()
    assert desk.check("--reuse", "--seed", seed + 1, code=0)
    assert "another seed" in desk.notes()


@pytest.mark.slow
def test_sealed_traces_outlast_their_reuse(shop):
    key, recipient = new_key()
    shop.env["GATE_HOLDOUT_KEY"] = key
    shop.configure(holdout={"recipients": [recipient]}, budget={"trials": 12})
    shop.gate("holdout", "seal", code=0)
    shop.merge()
    shop.teach("scarf", decision="decline")
    shop.check(code=3)
    shop.check("--reuse", code=1)
    assert shop.read(".gate/latest/holdout-traces.age").count("BEGIN AGE") == 2
    shop.check("--reuse", code=1)
    assert "grandmother" not in shop.read(".gate/latest/traces.jsonl")
    shown = shop.gate("show", public_id("scarf", "holdout"), "--reveal", code=0)
    assert "grandmother" in shown.stdout


def move_the_base(desk):
    desk.git("switch", "-q", "main")
    desk.write("agent/more.txt", "More.")
    desk.commit()
    desk.git("switch", "-q", "change")


def write_a_newer_format(desk):
    file = ".gate/latest/reuse.json"
    desk.write(file, json.loads(desk.read(file)) | {"version": 99})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda desk: desk.write("agent/more.txt", "More."), "the agent has changed"),
        (lambda desk: (desk.root / "agent/desk.py").chmod(0o755), "the agent has changed"),
        (lambda desk: desk.write("greeting.txt", "Hi. "), "opened have changed: greeting.txt"),
        (lambda desk: desk.edit("scenarios/cases.yaml", "c2", "c9"), "the suite has changed"),
        (lambda desk: desk.env.update(LUCK="7"), "the agent's variables"),
        (move_the_base, "another agent on the base"),
        (lambda desk: desk.git("add", "-f", ".gate/latest"), "anyone may have written them"),
        (lambda desk: desk.write(".gate/latest/opened.json", "{"), "no readable run"),
        (write_a_newer_format, "no readable run"),
        (lambda desk: desk.gate("run", "c1"), "no readable run"),
    ],
)
def test_anything_else_is_measured_again_with_the_reason(red, change, why):
    assert not red.check("--reuse", code=1)  # What the trials opened has to outlast their reuse.
    change(red)
    calls = red.check("--reuse", code=1).total()
    searches = [each["search"] for each in red.result()["findings"] if each["search"]]
    assert calls == len(red.trials()) + sum(each["trials"] for each in searches)
    assert why in red.notes()


def test_reuse_and_fresh_contradict_each_other(shop):
    assert "contradict" in shop.gate("check", "--reuse", "--fresh", code=2).stderr


# Only the third call ever says an amount that the must-not cannot read.
ONCE_UNREADABLE = """
import os

def respond(message):
    with open(os.environ["CALLS"], "a") as file:
        file.write("x")
        third = file.tell() == 3
    return {"reply": "Done.", "decision": "1.5k" if third else 50}
"""


def once_unreadable(project, folder, trials=3):
    project.env["CALLS"] = str(project.root.parent / "calls")
    agent = {"python": "desk.py:respond", "env": ["CALLS"]}
    project.write("gate.yaml", {"agent": agent, "concurrency": 1, "policy": {"trials": trials}})
    project.write("desk.py", ONCE_UNREADABLE)
    checks = {"expect": [{"reply": "Done."}], "must_not": [{"decision": {"$gt": 100}}]}
    project.write(f"{folder}/cases.json", [{"id": "a", "input": "Pay me."} | checks])


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["scenarios", "holdout"])
def test_an_unknown_must_not_outlasts_reuse(desk, folder):
    once_unreadable(desk, folder)
    desk.gate("check", code=3)
    desk.gate("check", "--reuse", code=3)
    assert "`--fresh`" in desk.notes()
    desk.gate("check", "--fresh", code=0)


@pytest.mark.slow
def test_an_unknown_must_not_counts_in_a_trial_that_is_no_longer_asked_for(desk):
    once_unreadable(desk, "scenarios")
    desk.gate("check", code=3)
    once_unreadable(desk, "scenarios", trials=1)
    desk.gate("check", "--reuse", code=3)
    assert desk.blocking() == {("error", "a")}


@pytest.mark.slow
def test_a_shards_unknown_must_not_outlasts_the_merge(desk):
    once_unreadable(desk, "holdout")
    desk.gate("check", "--shard", "1/1", "--out", ".gate/shards/1", code=0)
    desk.gate("check", "--merge", ".gate/shards", code=3)


@pytest.mark.slow
def test_no_trial_is_reused_after_an_edit_to_what_a_command_may_read(desk):
    desk.write("gate.yaml", {"agent": {"command": "sh agent/run.sh"}, "watch": ["agent/"]})
    say = """echo '{"type": "ready"}'; read -r turn; cat "$(printf 'word%s' s).txt" """
    desk.write("agent/run.sh", say)
    desk.write("words.txt", '{"type": "reply", "reply": "yes"}\n')
    case = {"id": "a", "input": "x", "expect": [{"reply": "yes"}]}
    desk.write("scenarios/cases.json", [case])
    desk.gate("check", code=0)
    desk.edit("words.txt", "yes", "no")
    desk.gate("check", "--reuse", code=1)
    assert "the agent has changed" in desk.notes()
