"""The whole product against a model that answers right only so often."""

from random import Random

import pytest

from tests.support.provider import MockProvider

RATES = [1, 1, 1, 1, 1, 1, 0.95, 0.95, 0.9, 0.9, 0.8, 0.7, 0.6, 0.5, 0.3, 0]


class NoisyModel:
    """Each prompt and question has its own seeded stream, so the order of requests is no matter."""

    def __init__(self):
        self.streams = {}
        self.forgotten = set()

    def __call__(self, asked):
        stream = self.streams.setdefault(
            (asked.system, asked.user), Random(asked.system + asked.user)
        )
        rate = RATES[int(asked.user)]
        if asked.user in self.forgotten or (asked.system == "careless" and asked.user == "0"):
            rate = 0
        return "right" if stream.random() < rate else "wrong"


@pytest.mark.slow
def test_noise_is_green_a_break_is_red_and_drift_is_named(project):
    model = NoisyModel()
    with MockProvider(model) as mock:

        def prompt(text):
            agent = {"model": "noisy", "base_url": mock.url, "system": text}
            project.write("gate.yaml", {"agent": agent, "concurrency": 1})

        expect = [{"reply": "right"}]
        cases = [{"id": f"q{n}", "input": str(n), "expect": expect} for n in range(len(RATES))]
        project.write("scenarios/all.yaml", {"cases": cases})
        project.write(".gitignore", ".gate/")
        prompt("careful")
        project.commit()
        project.gate("baseline", code=0)
        project.commit()

        for wording in ("thorough", "diligent", "attentive"):
            prompt(wording)
            project.gate("check", "--base", "HEAD", code=0)
            assert "flaky" in project.statuses().values()

        prompt("careless")
        model.forgotten.add("1")
        project.gate("check", "--base", "HEAD", code=1)
    assert project.blocking() == {("regression", "q0")}
    assert project.statuses()["q1"] == "drifted"
    sides = [trial.get("side", "change") for trial in project.trials() if trial["case"] == "q0"]
    assert sides.count("base") >= 5
