import gzip
import json
import random
from collections import defaultdict

import pytest
from pytest import approx

from gate.records.baseline import Baseline, Entry
from gate.report import figures
from gate.report.scorecard import scorecard, wilson
from tests.support.reports import row, run_of, trial


def card_of(trials, command="run", baseline=None, corrections=None, **rows):
    cases = [rows.get(name) or row(name) for name in dict.fromkeys(t.case for t in trials)]
    stored = baseline and Baseline(date="", agent="", cases=baseline)
    return scorecard(run_of(cases, trials, command=command), stored, corrections)


def outcomes(case, letters, **more):
    words = {"p": "pass", "f": "fail", "v": "violation", "e": "error"}
    return [trial(case, words[letter], number=n, **more) for n, letter in enumerate(letters)]


def entry(passes=5, **more):
    return Entry(fingerprint="", passes=passes, trials=5, **more)


def test_cases_weigh_the_same_and_errors_and_other_sides_are_left_out():
    earlier = [one.model_copy(update={"earlier": True}) for one in outcomes("a", "ff")]
    trials = [*outcomes("a", "ppe"), *outcomes("b", "pfffffff"), *outcomes("c", "ee")]

    overall = card_of([*trials, *earlier, *outcomes("a", "vv", side="base")]).overall

    assert (overall.cases, overall.trials, overall.violations) == (2, 10, 0)
    assert overall.success == (1 + 1 / 8) / 2
    assert overall.pass_k == [0.5625, 0.5]
    assert overall.directional


def test_retests_do_not_inflate_an_unchanged_noisy_agents_rate():
    chance = random.Random(1)
    trials = []
    for case in range(1000):
        letters = chance.choices("pf", [7, 3], k=6)
        trials += outcomes(f"c{case}", letters if letters[0] == "f" else "p")

    assert card_of(trials, "check").overall.success == approx(0.7, abs=0.03)


def test_a_regressed_case_is_scored_on_all_its_trials():
    trials = [*outcomes("a", "pfff"), *outcomes("b", "p")]

    assert card_of(trials, "check", a=row("a", "regressed")).overall.success == 0.625


def test_the_interval_is_wilsons():
    assert wilson(0.8, 10) == approx((0.4902, 0.9433), abs=1e-4)
    assert wilson(0, 5) == approx((0, 0.4345), abs=1e-4)
    assert wilson(1, 5)[1] == 1


def test_process_escalation_and_totals():
    trials = [
        trial("a", escalated=True, should_escalate=True, right_outcome=True, right_process=True),
        trial("b", escalated=True, should_escalate=False, right_outcome=True, right_process=False),
        trial("c", escalated=False, should_escalate=True, right_tool=True, right_args=False),
        trial("d", escalated=False, should_escalate=True, right_tool=False, blocked_attempts=2),
        trial("e", "violation", escalated=True, tool_errors=3, recoveries=1, decode_rate=40),
    ]

    overall = card_of(trials).overall

    assert (overall.escalation_precision, overall.escalation_recall) == approx((1 / 2, 1 / 3))
    assert (overall.right_process, overall.lucky) == (0.5, 0.5)
    assert (overall.right_tool, overall.right_args) == (0.5, 0)
    assert (overall.violations, overall.blocked_attempts) == (1, 2)
    assert (overall.tool_errors, overall.recoveries) == (3, 1)
    assert (overall.decode_rate, overall.prefill_rate) == (40, None)


def test_latency_percentiles_are_by_case():
    trials = [trial(f"c{n}", seconds=n) for n in range(1, 20)] + outcomes(
        "slow", "p" * 50, seconds=99
    )

    overall = card_of(trials).overall

    assert (overall.p50_seconds, overall.p95_seconds) == (10, 19)
    assert not overall.directional


def test_one_unpriced_trial_makes_the_cost_unknown_and_never_lower():
    priced = trial("a", input_tokens=10, cost=0.5)

    assert figures.cost(card_of([priced]).overall) == "$0.50"
    assert figures.cost(card_of([priced, trial("b", input_tokens=10)]).overall) == "unpriced"


def test_groups_and_a_group_with_nothing_measured():
    rows = {
        "a": row("a", type="easy", tags=["x", "y", "x"]),
        "b": row("b", type="hard", tags=["x"]),
        "c": row("c", set="holdout"),
    }

    card = card_of([trial("a"), trial("b", "fail"), trial("c", "error")], **rows)

    assert {name: group.success for name, group in card.by_type.items()} == {"easy": 1, "hard": 0}
    assert {name: group.success for name, group in card.by_tag.items()} == {"x": 0.5, "y": 1}
    assert figures.totals(card) == ["scenarios 50%", "held out not measured"]


def test_shifts_compare_only_the_unedited_cases_that_the_baseline_has():
    stored = {"a": entry(tokens=100, correction_minutes=2), "edited": entry(0), "gone": entry(0)}
    trials = [trial("a", "fail", input_tokens=150), trial("new"), trial("edited")]

    overall = card_of(
        trials, baseline=stored, corrections={"a": 4}, edited=row("edited", change="edited")
    ).overall

    assert figures.shift(overall) == "▼ 100% to 0% on 1 case"
    assert figures.shift(overall, "tokens") == "▲ 100 to 150 on 1 case"
    assert figures.shift(overall, "correction_minutes") == "▲ 2 to 4 on 1 case"


def test_never_failed_means_neither_now_nor_on_record():
    stored = {"clean": entry(), "once": entry(ever_failed=True), "flaky": entry(4), "now": entry()}
    trials = [trial(name) for name in stored] + [trial("now", "fail"), trial("unknown", "error")]

    assert card_of(trials, baseline=stored).never_failed == ["clean"]


@pytest.mark.slow
def test_tau_benchs_rewards_give_its_published_pass_k(outside):
    rewards = defaultdict(str)
    recorded = gzip.decompress((outside / "tau-bench/gpt-4o-airline.json.gz").read_bytes())
    for episode in json.loads(recorded):
        rewards[str(episode["task_id"])] += "p" if episode["reward"] == 1 else "f"

    card = card_of([one for task, letters in rewards.items() for one in outcomes(task, letters)])

    assert [round(share, 3) for share in card.overall.pass_k] == [0.420, 0.273, 0.220, 0.200]
