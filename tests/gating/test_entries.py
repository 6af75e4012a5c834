import pytest

from gate.gating.entries import baseline_trials, entry_of, outdated_measures, with_new_means
from gate.records.config import Config
from gate.records.evidence import Observation
from gate.records.policy import Growth
from tests.verdict.scripted import entry


def test_an_entry_holds_counts_passing_paths_and_known_means():
    trials = [
        Observation("pass", "b", tokens=10, cost=0.1),
        Observation("violation", "v", tokens=15),
        Observation("fail", crashed=True),
    ]
    assert entry_of(trials, "f", "c") == entry(
        1, 3, violations=1, anchor="c", paths=["b"], tokens=12.5
    )


@pytest.mark.parametrize(
    ("tokens", "limit", "moved"),
    [(110, None, False), (200, None, True), (200, 2, False), (50, 2, True)],
)
def test_a_limited_mean_only_goes_down(tokens, limit, moved):
    trials = {"a": [Observation("pass", tokens=tokens)]}
    found = outdated_measures({"a": entry(tokens=100)}, trials, Growth(tokens=limit))
    assert found == (["tokens"] if moved else [])


def test_newer_trials_never_touch_the_counts():
    trials = [Observation("fail", tokens=7), Observation("pass", "new", tokens=7)]
    stored = entry(paths=["old"], tokens=100)
    assert with_new_means(stored, trials, []) == entry(paths=["new"], tokens=100, ever_failed=True)


@pytest.mark.parametrize(
    ("config", "trials"),
    [
        ({"agent": {"python": "a.py:respond"}}, 5),
        ({"agent": {"http": "http://127.0.0.1:9/"}}, 10),
        ({"agent": {"http": "http://127.0.0.1:9/"}, "baseline": {"trials": 5}}, 5),
        ({"agent": {"http": "http://127.0.0.1:{port}/", "start": "serve"}}, 5),
    ],
)
def test_more_trials_are_stored_by_default_if_the_base_can_never_run(config, trials):
    assert baseline_trials(Config.model_validate(config)) == trials
