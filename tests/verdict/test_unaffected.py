"""The verdict on the cases that are left after a replay."""

import pytest

from benchmarks.verdict.figures import figure
from benchmarks.verdict.replays import after_replay, only_what_it_breaks, whole_cases
from benchmarks.verdict.situations import Setting, falls_to, loses, unchanged
from gate.verdict.unaffected import unaffected_cases


def test_a_case_is_unaffected_only_if_every_recorded_trial_repeats():
    replays = {"same": [True] * 3, "partly": [True, False, True], "other": [False] * 3, "none": []}
    assert unaffected_cases(replays) == {"same"}


def test_no_replay_is_trusted_once_many_cases_are_partly_reached():
    assert not unaffected_cases({"same": [True] * 3} | dict.fromkeys("abc", (True, False, True)))


@pytest.mark.parametrize(("fault", "least"), [(falls_to(0), 0.98), (loses(20), 0.95)])
def test_a_change_that_reaches_only_what_it_breaks_is_caught(fault, least):
    runs = 200 if fault.__name__.startswith("falls") else 20
    assert figure(Setting("mixed", 50), fault, runs, after_replay(only_what_it_breaks)).red >= least


def test_a_harmless_change_to_a_tenth_of_the_cases_is_cheap_and_green():
    found = figure(Setting(), unchanged, 50, after_replay(whole_cases(0.1)))
    assert found.stopped == 0 and found.trials < 0.4
