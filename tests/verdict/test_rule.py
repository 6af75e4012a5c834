# ruff: noqa: E501
from itertools import cycle, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.records.evidence import CaseEvidence, Evidence
from gate.records.policy import Policy
from gate.verdict.cursor import EvidenceCursor
from gate.verdict.rule import investigate
from tests.verdict.scripted import LETTERS, case, entry, healthy, settle

STATUSES = {
    "unchanged": (case("P", "P"), "passing", "pass", None),
    "broken": (case("F", "P"), "regressed", "fail", "regression"),
    "broken, no base": (case("F"), "regressed", "fail", "regression"),
    "broken, three stored trials": (case("F", stored=entry(3, 3)), "regressed", "fail", "regression"),
    "broken, one stored trial": (case("F", stored=entry(1, 1)), "unsettled", "inconclusive", "unsettled"),
    "broken, no baseline": (case("F", "P", stored=None), "regressed", "fail", "regression"),
    "broken, stale baseline": (case("F", "P", stored=entry(0)), "regressed", "fail", "regression"),
    "broken behind a lucky pass": (case("PFFFF", "P"), "regressed", "fail", "regression"),
    "one unlucky trial": (case("F" + "P" * 99, "P"), "flaky", "pass", None),
    "as noisy as the base": (case("FP", "PF", stored=entry(3)), "flaky", "pass", None),
    "known failure": (case("F", "F", stored=entry(0)), "failing", "pass", None),
    "known failure, no base": (case("F", stored=entry(0)), "failing", "pass", None),
    "fails on the base, no baseline": (case("F", "F", stored=None), "failing", "pass", None),
    "new and failing": (case("F", stored=None), "failing", "pass", None),
    "fixed": (case("P", "F", stored=entry(0)), "fixed", "pass", None),
    "fixes a violation": (case("P", "V", stored=entry(0, violations=5)), "fixed", "pass", None),
    "violation": (case("V", "P"), "violation", "fail", "violation"),
    "violation in a retest": (case("FV" + "P" * 99, "P"), "violation", "fail", "violation"),
    "violation in a later trial": (case("PPPV", least_trials=4), "violation", "fail", "violation"),
    "critical": (case("PF", "PF", stored=entry(3), critical=True, least_trials=2), "flaky", "fail", "failure"),
    "outage": (case("E", "P"), "error", "inconclusive", "error"),
    "outage in the retests": (case("F" + "E" * 99, "P"), "error", "inconclusive", "error"),
    "outage in a second look": (case("PE" + "P" * 99, "P"), "passing", "pass", None),
    "outage in a second look, critical": (case("PE" + "P" * 99, "P", critical=True), "error", "inconclusive", "error"),
    "a must-not is unknown in a second look": (case("PU", "P"), "error", "inconclusive", "error"),
    "retries on both sides": (case("RP", "PR"), "passing", "pass", None),
    "far below, no base": (case("FFFFP"), "unsettled", "inconclusive", "unsettled"),
    "somewhat below, no base": (case("FPP"), "flaky", "pass", None),
    "no entry, no base": (case("F", stored=None, unknown_before=True), "unsettled", "inconclusive", "unsettled"),
    "no entry, a base that crashes": (case("F", "C", stored=None, unknown_before=True), "unsettled", "inconclusive", "unsettled"),
    "stale entry, no base": (case("F", stored=entry(0), unknown_before=True), "unsettled", "inconclusive", "unsettled"),
    "no entry, no base, one unlucky trial": (case("F" + "P" * 9, stored=None, unknown_before=True), "flaky", "pass", None),
    "drift": (case("F", "F"), "drifted", "pass", "drift"),
    "drift since an older anchor": (case("F", "F", "F"), "drifted", "pass", "drift"),
    "broken on the base": (case("F", "F", "P"), "failing", "pass", "broken-on-base"),
    "anchor cannot run": (case("F", "F", anchor_runs="no"), "failing", "pass", "broken-on-base"),
    "anchor crashes": (case("F", "F", "C"), "failing", "pass", "broken-on-base"),
    "base crashes": (case("F", "C"), "regressed", "fail", "regression"),
    "base errors": (case("F", "E"), "regressed", "fail", "regression"),
    "base errors, no baseline": (case("F", "E", stored=None), "error", "inconclusive", "error"),
    "accepted regression": (case("F", "P", accepted=True), "regressed", "pass", "regression"),
}  # fmt: skip


@pytest.mark.parametrize(("subject", "status", "verdict", "kind"), STATUSES.values(), ids=STATUSES)
def test_status_and_finding(subject, status, verdict, kind):
    settled = settle({"it": subject, **healthy(4)})
    assert (settled.status("it"), settled.verdict) == (status, verdict)
    assert settled.kinds == ({(kind, "it")} if kind else set())


@pytest.mark.parametrize("base", ["P", None, "C"])
@pytest.mark.parametrize("size", [5, 5000])
def test_a_deterministic_break_is_red_at_any_size(size, base):
    settled = settle({"it": case("F", base), **healthy(size - 1, base)})
    assert settled.kinds == {("regression", "it")}
    assert settled.trials < 2 * size + 100
    assert settled.batches < 12


def test_a_regression_shows_the_counts_that_proved_it():
    settled = settle({"it": case("F", "P"), **healthy(4)})
    before, trials = settled.decision.cases["it"].before, settled.cases["it"]
    assert (before.source, before.passes) == ("base", len(trials.base))
    assert settled.message("regression") == (
        f"It passed {before.passes}/{before.passes} on the base and "
        f"0/{len(trials.change)} with this change."
    )


def test_a_stricter_false_red_rate_asks_for_more_proof():
    cases = {"it": case("F", "P"), **healthy(4)}
    assert settle(cases, false_red=0.0001).trials > settle(cases).trials


def test_a_base_that_fails_the_controls_excuses_nothing():
    settled = settle({"it": case("F", "F"), **healthy(4, base="F")})
    assert settled.kinds == {("regression", "it")}
    assert settled.decision.cases["it"].before.source == "baseline"
    assert "did not run properly" in settled.decision.notes[0]


def test_a_base_that_crashes_is_mentioned_even_with_no_baseline():
    settled = settle({"it": case("F", "C", stored=None), **healthy(4, "C", stored=None)})
    assert "did not run properly" in settled.decision.notes[0]


def test_a_fall_that_stored_counts_cannot_prove_is_undecided_and_names_the_remedy():
    settled = settle({"it": case("FFFP"), **healthy(99, base=None)})
    assert (settled.verdict, settled.status("it")) == ("inconclusive", "unsettled")
    assert "--base" in settled.decision.findings[0].help


DRIFTED = entry(drifted=(0, 8))
SHARED = {
    "both fail": (case("F", "F"), "unsettled"),
    "both fall to 20%": (case("FFFFP", "FFFPF"), "unsettled"),
    "the anchor fails too": (case("F", "F", "F"), "unsettled"),
    "the anchor cannot run": (case("F", "F", anchor_runs="no"), "unsettled"),
    "the anchor passes": (case("F", "F", "P"), "broken-on-base"),
    "the anchor passes, as the base once did": (case("F", "F", "P", base_measured=True), "unsettled"),
    "the drift is recorded": (case("F", "F", stored=DRIFTED), "drift"),
    "below the recorded drift": (case("F", "F", stored=entry(drifted=(20, 40))), "unsettled"),
    "no entry": (case("F", "F", stored=None, unknown_before=True), "unsettled"),
    "a known failure": (case("F", "F", stored=entry(0)), None),
    "the base passes": (case("F", "P", stored=DRIFTED), "regression"),
}  # fmt: skip


@pytest.mark.parametrize(("subject", "kind"), SHARED.values(), ids=SHARED)
def test_a_base_that_may_share_the_fault_excuses_nothing_without_proof(subject, kind):
    settled = settle({"it": subject, **healthy(4)}, facts={"may_share_fault": True})
    assert settled.kinds == ({(kind, "it")} if kind else set())
    assert (settled.verdict == "pass") == (kind in ("drift", "broken-on-base", None))


@pytest.mark.parametrize(("base", "own"), [("P", True), ("F", True), ("E", False), (None, False)])
def test_an_error_is_the_changes_own_if_the_base_answers(base, own):
    (finding,) = settle({"it": case("E", base), **healthy(4)}).decision.findings
    assert finding.only_with_change is own
    assert ("The base's agent answers" in finding.message) is own


def test_errors_that_only_the_change_has_are_not_retried_away():
    settled = settle({"it": case("RP", "P"), **healthy(4)})
    assert (settled.verdict, settled.kinds) == ("inconclusive", {("error", "agent")})


def test_a_large_fall_that_is_not_proved_is_passed_on():
    lower = {str(n): case("PPPF"[n:] + "FP" * 40, "PF") for n in range(4)}
    decision = settle(lower).decision
    assert decision.findings == []
    assert decision.unproved_fall.before - decision.unproved_fall.after >= 0.15
    assert settle(healthy(4)).decision.unproved_fall is None
    lone = settle({"it": case("FFP"), **healthy(99, base=None)})
    assert (lone.verdict, lone.decision.unproved_fall.cases) == ("pass", 1)


def test_passes_by_a_new_path_earn_another_look():
    stored = entry(paths=["usual"])
    lucky = settle({"it": case("NN" + "F" * 60, "P", stored=stored), **healthy(4)})
    usual = settle({"it": case("PP" + "F" * 60, "P", stored=stored), **healthy(4)})
    assert (lucky.status("it"), usual.status("it")) == ("regressed", "passing")


def test_a_violation_says_whether_the_base_violates_too():
    assert "base violates too: 3 of 3" in settle({"it": case("V", "V")}).message("violation")
    assert "base" not in settle({"it": case("V", "P")}).message("violation")


@pytest.mark.parametrize(
    ("base", "violations", "verdict"),
    [("V", 5, "pass"), ("C", 5, "pass"), ("P", 0, "fail"), ("F", 0, "fail"), (None, 0, "fail")],
)
def test_accepted_violations_block_only_if_they_rose(base, violations, verdict):
    stored = entry(5 if base in ("P", None) else 0, violations=violations)
    settled = settle({"it": case("V", base, stored=stored, violation_accepted=True), **healthy(4)})
    assert (settled.status("it"), settled.verdict) == ("violation", verdict)


def test_a_whole_suite_may_demand_every_trial():
    cases = {"it": case("PPF", "PPF", stored=entry(3)), **healthy(4)}
    assert settle(cases).verdict == "pass"
    assert settle(cases, critical=True, trials=3).kinds == {("failure", "it")}


def test_accepted_regressions_hide_no_other():
    accepted = {f"known-{n}": case("F", "P", accepted=True) for n in range(30)}
    settled = settle({**accepted, "it": case("F", "P"), **healthy(4)})
    assert [found.case for found in settled.decision.findings if found.blocks] == ["it"]


@pytest.mark.parametrize("base", ["P", None])
@pytest.mark.parametrize("size", [30, 300])
def test_a_broken_agent_costs_little_and_names_a_case(size, base):
    settled = settle({str(n): case("F", base) for n in range(size)})
    assert {("nothing-passed", ""), ("regression", "0")} <= settled.kinds
    assert settled.status(str(size - 1)) == "unsettled"
    assert settled.trials <= 5 * size


def test_once_it_is_red_no_second_looks_are_taken():
    assert settle({"it": case("V", "P"), **healthy(100)}).trials == 104


@pytest.mark.parametrize("stored", [None, entry(0)])
def test_a_run_with_no_pass_is_never_green(stored):
    assert settle({"it": case("C", stored=stored)}).verdict == "fail"
    assert settle({"it": case("E", stored=stored)}).verdict == "inconclusive"
    assert settle({}).verdict == "inconclusive"


def test_one_unlucky_trial_is_not_a_run_with_no_pass():
    assert settle({"it": case("FP", stored=entry(3))}).verdict == "pass"


@pytest.mark.parametrize(
    ("change", "budget", "verdict"),
    [
        ("P", 4, "inconclusive"),
        ("P", 5, "pass"),
        ("F", 5, "inconclusive"),
        ("F", 16, "inconclusive"),
    ],
)
def test_a_budget_is_inconclusive_only_with_something_unsettled(change, budget, verdict):
    settled = settle({"it": case(change, "P"), **healthy(4)}, budget=budget)
    assert settled.verdict == verdict
    assert all("the budget was spent" in found.message for found in settled.decision.findings)


scripts = st.text("PPPPFFFNCEVRU", min_size=1, max_size=6)
counts = st.none() | st.builds(entry, st.integers(0, 5), paths=st.sampled_from([[], ["usual"]]))
suites = st.lists(
    st.builds(
        case,
        scripts,
        st.none() | scripts,
        st.none() | scripts,
        counts,
        accepted=st.booleans(),
        unknown_before=st.booleans(),
        violation_accepted=st.booleans(),
        set=st.sampled_from(["scenarios", "holdout"]),
    ),
    max_size=14,
).map(lambda cases: {str(number): each for number, each in enumerate(cases)})


@given(suites, st.integers(0, 400), st.booleans())
def test_green_means_measured_whatever_happens(cases, budget, shared):
    settled = settle(cases, budget=budget, facts={"may_share_fault": shared})
    outcomes = {name: {s.outcome for s in c.change} for name, c in settled.cases.items()}
    for name, seen in outcomes.items():
        assert (settled.status(name) == "violation") == ("violation" in seen)
        if "violation" in seen and not settled.cases[name].violation_accepted:
            assert settled.verdict == "fail"
    if settled.verdict == "pass":
        assert all(seen - {"error"} for seen in outcomes.values())
        assert not any(s.unknown_must_not for c in settled.cases.values() for s in c.change)
        assert any("pass" in seen for seen in outcomes.values())


@given(suites)
def test_a_simulation_takes_the_same_trials_as_a_replay(cases):
    endless = {
        (name, side): cycle(script or "")
        for name, (_, sides) in cases.items()
        for side, script in sides.items()
    }

    def supply(case, side, count):
        return [LETTERS[letter] for letter in islice(endless[case.id, side], count)]

    listed = [CaseEvidence(name, **settings) for name, (settings, _) in cases.items()]
    findings = investigate(EvidenceCursor(Evidence(listed, Policy()), supply))
    replayed = settle(cases)
    assert (findings, listed) == (replayed.decision.findings, list(replayed.cases.values()))
