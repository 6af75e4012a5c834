from random import Random

import pytest

from tests.verdict.scripted import case, entry, healthy, settle


def slipped(count, base="P", anchor=None, **more):
    """Cases that each fail one trial in five. With `base=None` the base does too."""
    random = Random(0)

    def noisy():
        return random.choices("PPPPF", k=200)

    return {f"low-{n}": case(noisy(), base or noisy(), anchor, **more) for n in range(count)}


def test_a_suite_wide_loss_is_red_though_no_case_proves_it():
    settled = settle(slipped(40))
    assert settled.kinds == {("slip", "suite")}
    assert settled.message("slip").startswith("The suite fell from 100%")


def test_a_suite_wide_loss_that_the_base_shares_is_measured_from_the_anchor():
    added_up = slipped(40, base=None, anchor="P", base_measured=True)
    assert settle(added_up).kinds == {("slip", "suite")}


def test_a_loss_that_is_already_on_the_base_is_not_the_changes():
    settled = settle(slipped(40, base=None, anchor="P"))
    assert (settled.verdict, settled.kinds) == ("pass", {("broken-on-base", "suite")})


def test_a_change_that_adds_to_a_loss_on_the_base_is_red():
    random = Random(0)
    cases = {
        str(n): case(random.choices("PPPPPPPFFF", k=200), random.choices("PPPPPPPPPF", k=200), "P")
        for n in range(40)
    }
    assert settle(cases).verdict == "fail"


def test_an_accepted_loss_is_not_held_against_the_next_change():
    facts = {"loss_accepted": True, "may_share_fault": True}
    assert settle(slipped(100, base=None, anchor="P"), facts=facts).verdict == "pass"


@pytest.mark.parametrize(
    ("recorded", "kind"), [(None, "unsettled"), (0.8, "drift"), (1, "unsettled")]
)
def test_a_shared_loss_is_drift_only_on_record(recorded, kind):
    facts = {"may_share_fault": True, "drifted_rate": recorded}
    assert settle(slipped(100, base=None), facts=facts).kinds == {(kind, "suite")}


def test_a_suite_wide_loss_that_the_anchor_shares_is_drift():
    settled = settle(slipped(100, base=None))
    assert (settled.verdict, settled.kinds) == ("pass", {("drift", "suite")})


def test_a_suite_wide_loss_is_not_called_drift_when_the_anchor_is_unknown():
    assert settle(slipped(100, base=None, anchor_runs="no")).kinds == {("broken-on-base", "suite")}


@pytest.mark.parametrize("anchor", ["C", "E", "F"])
def test_an_anchor_that_does_not_run_properly_excuses_no_suite_wide_loss(anchor):
    settled = settle({**slipped(80, anchor=anchor), **healthy(3, anchor=anchor)})
    assert settled.kinds == {("slip", "suite")}
    assert "in the baseline" in settled.message("slip")
    assert "did not run properly" in settled.decision.notes[0]


def test_stored_counts_alone_can_prove_a_suite_wide_loss():
    assert settle(slipped(60, base_runs=False, anchor_runs="no")).kinds == {("slip", "suite")}


def test_the_base_alone_can_prove_a_suite_wide_loss():
    assert settle(slipped(60, stored=None)).kinds == {("slip", "suite")}


def test_gains_on_scenarios_do_not_hide_a_suite_wide_loss_of_the_held_out_set():
    fixed = {f"up-{number}": case("P", "F", stored=entry(1)) for number in range(30)}
    assert settle({**slipped(20, set="holdout"), **fixed}).kinds == {("slip", "holdout")}


def test_accepted_cases_do_not_count_towards_a_suite_wide_loss():
    assert settle({**slipped(40, accepted=True), **healthy(5)}).verdict == "pass"


def test_a_possible_suite_wide_loss_that_cannot_be_measured_is_inconclusive():
    whole = settle(slipped(40))
    assert settle(slipped(40), budget=whole.trials - 10).kinds == {("unsettled", "suite")}
    outage = {str(n): case(("FPPP" if n % 2 else "PP") + "E" * 50, "P") for n in range(40)}
    assert settle(outage).kinds == {("error", "suite"), ("error", "agent")}
