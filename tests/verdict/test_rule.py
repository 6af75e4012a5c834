# ruff: noqa: E501
import pytest

from tests.verdict.scripted import case, entry, healthy, settle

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
    "outage in a second look": (case("PE", "P"), "passing", "pass", None),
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
