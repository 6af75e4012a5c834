from random import Random

import pytest

from gate.records.evidence import Observation
from tests.verdict.scripted import case, entry, settle


def suite(measure, before, *values):
    trials = [Observation("pass", **{measure: value}) for value in values]
    return {str(n): case(trials, stored=entry(**{measure: before})) for n in range(4)}


@pytest.mark.parametrize("measure", ["cost", "tokens", "turns", "seconds"])
def test_a_limit_blocks_only_above_it(measure):
    growth = {measure: 0.25}
    assert settle(suite(measure, 8, 10), growth=growth).kinds == set()
    settled = settle(suite(measure, 8, 11), growth=growth)
    assert (settled.verdict, settled.kinds) == ("fail", {("growth", measure)})
    assert "(+38%), over the limit of +25%" in settled.message("growth")


def test_a_large_growth_is_reported_with_no_limit():
    settled = settle(suite("tokens", 100, 250))
    assert settled.verdict == "pass"
    assert (
        settled.message("growth") == "The number of tokens per trial grew from 100 to 250 (+150%)."
    )
    assert settle(suite("seconds", 0.01, 0.05)).kinds == set()


def test_noise_is_not_growth():
    random = Random(0)

    def noisy():
        stored = entry(tokens=sum(random.randint(50, 150) for _ in range(5)) / 5)
        return case(
            [Observation("pass", tokens=random.randint(50, 150)) for _ in range(9)], stored=stored
        )

    runs = [settle({str(n): noisy() for n in range(5)}, growth={"tokens": 0}) for _ in range(60)]
    assert any(run.kinds for run in runs)
    assert {run.verdict for run in runs} == {"pass"}


def test_an_unpriced_agent_does_not_meet_a_limit_on_cost():
    assert settle(suite("cost", 1, None), growth={"cost": 1}).kinds == {("error", "cost")}


def test_a_limit_with_nothing_to_compare_says_so():
    settled = settle(suite("tokens", None, 10), growth={"tokens": 1})
    assert "awaits a baseline" in settled.decision.notes[0]
