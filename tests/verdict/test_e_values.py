"""Exact sums, with no sampling: a proof must not be expected to grow when nothing got worse."""

from collections import defaultdict
from itertools import product
from math import comb

import pytest

from gate.verdict import e_values as odds

RATES = [0.02, 0.2, 0.5, 0.7, 0.9, 0.99]


def chance(passes, trials, rate):
    return comb(trials, passes) * rate**passes * (1 - rate) ** (trials - passes)


@pytest.mark.parametrize("base", RATES)
def test_pairs(base):
    for change, pairs in product([rate for rate in RATES if rate >= base], [1, 12]):
        mean = sum(
            chance(a, pairs, base) * chance(b, pairs, change) * odds.proof_from_pairs(a, b, pairs)
            for a, b in product(range(pairs + 1), repeat=2)
        )
        assert mean <= 1 + 1e-9


@pytest.mark.parametrize("rate", RATES)
def test_stored_counts_looked_at_after_every_trial(rate):
    going = {(stored, 0): chance(stored, 5, rate) for stored in range(6)}
    proved = 0
    for trials in range(1, 61):
        step = defaultdict(float)
        for (stored, passes), share in going.items():
            step[stored, passes + 1] += share * rate
            step[stored, passes] += share * (1 - rate)
        going = {
            (stored, passes): share
            for (stored, passes), share in step.items()
            if odds.proof_from_counts((stored, 5), (passes, trials)) < 100
        }
        proved = 1 - sum(going.values())
    assert 0 < proved <= 1 / 100


def test_disagreements():
    mean = sum(chance(w, 40, 0.5) * odds.proof_from_disagreements(w, 40 - w) for w in range(41))
    assert mean == pytest.approx(1)


@pytest.mark.parametrize("rates", [(0.5, 0.5), (0.3, 0.8)])
def test_tables(rates):
    proved = 0
    for a, b, c, d in product(range(4), repeat=4):
        tables = defaultdict(int)
        for before, after in ((a, b), (c, d)):
            tables[(before, 3), (after, 3)] += 1
        if odds.proof_from_tables(tables) >= 10:
            first, second = rates
            proved += (
                chance(a, 3, first)
                * chance(b, 3, first)
                * chance(c, 3, second)
                * chance(d, 3, second)
            )
    assert 0 < proved <= 1 / 10


def test_huge_counts_do_not_overflow():
    assert odds.proof_from_counts((10**6, 10**6), (0, 10**4)) > 1e100
    assert odds.proof_from_disagreements(10**5, 0) > 1e100
    assert odds.proof_from_tables({((5, 5), (0, 5)): 10**4}) > 1e100
