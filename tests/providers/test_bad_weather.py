"""Whole runs of the real command against a provider that misbehaves."""

import json
import random
import threading
from collections import Counter

import pytest

from tests.support.provider import Drop, Fail, MockProvider, Raw, Say, Stall, body_of

WORLD = {
    "state": {"refunds": []},
    "tools": {
        "refund": {
            "parameters": {"type": "object", "properties": {"order": {"type": "string"}}},
            "effects": [{"append": "state.refunds", "value": "{{ args.order }}"}],
            "returns": "refunded",
        }
    },
}


def write_gate(project, mock, count, **config):
    agent = {"model": "small", "base_url": mock.url}
    project.write("gate.yaml", {"agent": agent, "world": WORLD, **config})
    cases = [
        {"id": f"c{n}", "input": f"R{n}", "expect": [{"state": {"refunds": [f"R{n}"]}}]}
        for n in range(count)
    ]
    project.write("scenarios/cases.json", {"cases": cases})


def desk(asked):
    """Refunds the right order, but in every fiftieth case."""
    order = "wrong" if int(asked.user[1:]) % 50 == 0 else asked.user
    return Say("Done") if asked.results else Say(calls=[("refund", {"order": order})])


class Weather:
    """Spoils a fifth of the requests: the same ones, in whatever order they come."""

    def __init__(self):
        self.faults = Counter()
        self._seen = Counter()
        self._lock = threading.Lock()

    def __call__(self, asked):
        whole = json.dumps(body_of(desk(asked), asked)).encode()
        faults = {
            "429": Fail(429),
            "500": Fail(500),
            "dropped": Drop(),
            "stalled": Stall(),
            "error under 200": Raw({"error": {"code": 502, "message": "Upstream failed."}}),
            "cut-off JSON": Raw(whole[: len(whole) // 2]),
        }
        with self._lock:
            request = asked.user, len(asked.results)
            self._seen[request] += 1
            luck = random.Random(f"{request}{self._seen[request]}")
            if luck.random() >= 0.2:
                return Raw(whole)
            name = luck.choice(list(faults))
            self.faults[name] += 1
        return faults[name]


@pytest.mark.slow
def test_faults_in_a_fifth_of_requests_change_no_result(project):
    weather = Weather()
    with MockProvider(desk) as mock:
        settings = {"concurrency": 32, "limits": {"seconds": 5}, "baseline": {"trials": 1}}
        write_gate(project, mock, 500, retries=2, **settings)
        project.commit()
        project.gate("baseline", code=0)
        project.commit()
        mock.respond, before = weather, len(mock.requests)
        project.gate("check", code=0)
        sent = len(mock.requests) - before

    assert len(weather.faults) == 6
    assert 0.17 < weather.faults.total() / sent < 0.23
    expected = {f"c{n}": "passing" if n % 50 else "failing" for n in range(500)}
    assert (project.statuses(), project.blocking()) == (expected, set())

    trials = project.trials()
    measured = [trial for trial in trials if trial["outcome"] != "error"]
    counted = {case["id"]: case["trials"] for case in project.result()["cases"]}
    assert Counter(trial["case"] for trial in measured) == counted
    assert len({(trial["case"], trial.get("number")) for trial in measured}) == len(measured)
    assert {trial["trace"].get("ending", "finished") for trial in measured} == {"finished"}
    assert len(trials) > len(measured), "some requests must run out of retries"
    for trial in trials:
        calls = [span for span in trial["trace"]["spans"] if span["kind"] == "tool"]
        assert len(calls) == 1 or (trial["outcome"] == "error" and not calls)


@pytest.mark.slow
def test_a_full_outage_ends_a_large_run_early(project):
    with MockProvider(lambda _: Fail(500, "Down for repairs.", headers={})) as mock:
        write_gate(project, mock, 500)
        ran = project.gate("run", code=3)
    assert "Down for repairs." in ran.output
    assert len(mock.requests) < 150


def test_a_wrong_key_ends_a_run_at_once_with_the_cause(project):
    with MockProvider(lambda _: Fail(401, "Incorrect API key.")) as mock:
        write_gate(project, mock, 100, concurrency=2)
        ran = project.gate("run", code=3)
    assert "Incorrect API key." in ran.output
    assert len(mock.requests) <= 2


@pytest.mark.slow
def test_a_provider_that_takes_four_at_a_time_is_sent_fewer(project):
    room, refused = threading.Semaphore(4), []

    def respond(asked):
        if not room.acquire(blocking=False):
            refused.append(asked)
            return Fail(429, headers={"retry-after-ms": "20"})
        threading.Event().wait(0.02)
        room.release()
        return desk(asked)

    with MockProvider(respond) as mock:
        write_gate(project, mock, 200, concurrency=64)
        project.gate("run", code=1)
    assert Counter(project.statuses().values()) == {"passing": 196, "failing": 4}
    assert len(refused) < 200


def test_half_a_surrogate_pair_anywhere_in_an_answer_harms_no_report(project):
    def respond(asked):
        calls = [] if asked.results else [("refund", {"order": "\ud83d"})]
        return Say("Cut \ud83d", calls, reasoning="\ud83d")

    with MockProvider(respond) as mock:
        write_gate(project, mock, 1)
        project.gate("run", code=1)
    assert project.statuses() == {"c0": "failing"}
