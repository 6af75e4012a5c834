"""The search for the lines to blame. The limits leave room for so few runs."""

from itertools import combinations

import pytest

from benchmarks.verdict.culprits import Change, search_figure
from gate.verdict.culprits import search
from gate.verdict.suspects import BrokenCase, Cause


def searched(is_good, budget=40, parts=8):
    asked = []

    def run(versions):
        asked.extend(versions)
        return [*map(is_good, versions)]

    return search(BrokenCase(parts, (6, 6), (0, 6)), run, lambda: budget - len(asked)), asked


def test_a_noisy_fall_is_traced_in_few_trials():
    found = search_figure(Change(), 40)
    assert (found.right >= 0.9, found.innocent, found.trials <= 18) == (True, 0, True)


@pytest.mark.parametrize(
    "cause", [Cause("alone", (5,)), Cause("together", (1, 6)), Cause("each", (2, 3))]
)
def test_each_kind_of_cause_is_named(cause):
    outcome, _ = searched(cause.is_reverted_in)
    assert outcome.cause == cause
    assert (outcome.kept[0], outcome.reverted[0]) == (0, outcome.reverted[1])


def test_no_pair_is_given_up_on_an_agent_without_noise():
    for pair in combinations(range(5), 2):
        for cause in (Cause("together", pair), Cause("each", pair)):
            assert searched(cause.is_reverted_in, parts=5)[0].cause == cause


@pytest.mark.parametrize("budget", [0, 1, 4, 7])
def test_a_small_budget_narrows_and_names_nothing(budget):
    outcome, asked = searched(lambda version: 5 in version, budget)
    assert (outcome.cause, outcome.out_of_trials, len(asked)) == (None, True, budget)
    assert 5 in outcome.suspects
    assert len(outcome.suspects) < 8 or budget < 4


@pytest.mark.parametrize("result", [True, False, None])
def test_nothing_is_named_if_all_versions_do_alike(result):
    assert searched(lambda _: result)[0].cause is None


def test_a_version_that_does_not_run_is_no_evidence():
    """Part 5 can be reverted only with part 2."""
    outcome, _ = searched(lambda each: None if 5 in each and 2 not in each else 5 in each)
    assert outcome.cause == Cause("alone", (5,))
    assert {2, 5} <= outcome.restoring


def test_the_search_ends_if_versions_stop_running_at_no_cost():
    results = iter([True, False, True, False, True])
    case = BrokenCase(3, (6, 6), (0, 6))
    assert search(case, lambda each: [next(results, None) for _ in each], lambda: 60).cause is None


def test_parts_that_run_only_together_stay_suspects():
    outcome, _ = searched(lambda each: None if (5 in each) != (2 in each) else 5 in each)
    assert (outcome.cause, outcome.suspects) == (None, (2, 5))


@pytest.mark.slow
def test_the_other_figures():
    assert search_figure(Change(32), 30).trials <= 23
    assert search_figure(Change(guilty=2), 60).innocent == 0
    assert search_figure(Change(guilty=0, before=0.5), 300).innocent <= 0.02
    rare = search_figure(Change(before=1, after=0.7, violation=True, budget=150), 15)
    assert (rare.right >= 0.7, rare.innocent) == (True, 0)
