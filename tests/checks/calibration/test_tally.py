import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.records.calibration import Tally


def tally(both, only_label, only_judge, neither):
    return Tally(both=both, only_label=only_label, only_judge=only_judge, neither=neither)


def test_kappa_by_hand():
    # They agree on 0.7, and would by chance on 0.5 * 0.6 + 0.5 * 0.4.
    counted = tally(20, 5, 10, 15)
    assert (counted.agreement, counted.kappa) == pytest.approx((0.7, 0.4))


def test_kappa_has_no_value_without_variety():
    assert (tally(30, 0, 0, 0).kappa, Tally().kappa, Tally().agreement) == (None, None, None)


@pytest.mark.parametrize(
    ("cells", "shortfall"),
    [
        ((9, 1, 1, 9), None),
        ((10, 0, 0, 9), "19 of the 20 labels"),
        ((26, 0, 0, 4), '4 of the 5 "no" labels'),
        ((4, 0, 0, 26), '4 of the 5 "yes" labels'),
        ((9, 1, 2, 8), "agreement"),
        ((95, 0, 5, 0), "kappa"),
    ],
)
def test_what_it_takes_to_pass(cells, shortfall):
    found = tally(*cells).shortfall
    assert found is None if shortfall is None else shortfall in found


@given(st.integers(0, 500), st.integers(0, 500))
def test_a_judge_that_always_says_the_same_never_passes(yes, no):
    assert tally(yes, 0, no, 0).shortfall
    assert tally(0, yes, 0, no).shortfall
