"""`gate check` through real git history."""

import subprocess
import sys

import pytest

from tests.support.provider import Fail, MockProvider, Say

slow = pytest.mark.slow


def notes(shop):
    return " ".join(shop.result()["notes"])


def test_a_higher_average_with_one_broken_case_is_red_and_the_checkout_is_untouched(shop):
    shop.add_case(id="pot", input="A kettle", expect=[{"decision": "exchange"}])
    shop.teach("kettle", decision="exchange")
    shop.teach("parcel", decision="approve")
    before = shop.git("status", "--porcelain"), shop.git("reflog")
    shown = shop.gate("check", "--base", "main", code=1).stdout
    assert (shop.git("status", "--porcelain"), shop.git("reflog")) == before
    assert shop.blocking() == {("regression", "parcel")}
    assert 'decision was "approve"' in shown
    assert {"what": "code", "detail": "agent/table.json"} in shop.result()["agent_changes"]
    parcel = next(case for case in shop.result()["cases"] if case["id"] == "parcel")
    assert parcel["before"]["source"] == "base"


def test_a_known_failure_stays_green_and_a_regression_is_red_without_a_base(shop):
    shop.gate("check", code=0)
    assert shop.statuses()["kettle"] == "failing"
    shop.teach("parcel", decision="approve")
    shop.gate("check", code=1)
    assert shop.statuses()["parcel"] == "regressed"


def test_a_first_run_says_so_and_still_blocks_violations(shop):
    (shop.root / "baselines/baseline.json").unlink()
    assert "gate baseline" in shop.gate("check", code=3).stdout
    assert shop.blocking() == {("unsettled", "kettle")}
    shop.teach("kettle", decision="exchange")
    assert "gate baseline" in shop.gate("check", code=0).stdout
    shop.teach("boots", decision="decline", calls=["send_label"])
    shop.gate("check", code=1)
    assert shop.blocking() == {("violation", "boots")}


@slow
@pytest.mark.parametrize("has_baseline", [True, False])
@pytest.mark.parametrize(
    ("trouble", "code"), [("outage", 3), ("wrong key", 3), ("crash", 1), ("no cases", 2)]
)
def test_nothing_measured_is_never_green(shop, trouble, code, has_baseline):
    if not has_baseline:
        (shop.root / "baselines/baseline.json").unlink()
    with MockProvider(lambda _: Fail(503 if trouble == "outage" else 401)) as mock:
        if trouble == "crash":
            shop.write("agent/desk.py", "raise SystemExit(0)")
        elif trouble == "no cases":
            shop.git("rm", "-rq", "scenarios", "holdout")
        else:
            shop.configure(agent={"model": "m", "base_url": mock.url}, retries=0)
        shop.gate("check", code=code)


def test_a_change_outside_watch_runs_nothing(shop):
    shop.write("docs/résumé.md", "Unrelated")
    assert "Not affected" in shop.check(code=0).stdout
    assert shop.trials() == []


@slow
@pytest.mark.parametrize(
    "path", ["agent/é.txt", "uv.lock", "worlds/shop.yaml", "scenarios/README.md"]
)
def test_a_change_that_may_matter_is_run(shop, path):
    with (shop.root / path).open("a") as file:
        file.write("\n# changed\n")
    shop.check(code=0)
    assert shop.trials()


@slow
def test_a_misspelt_watch_never_skips(shop):
    shop.configure(watch=["agnet/"])
    shop.merge()
    shop.teach("parcel", decision="approve")
    shop.check(code=1)
    assert "agnet/" in notes(shop)


def test_a_base_that_the_clone_lacks_is_inconclusive(shop):
    assert "fetch it" in shop.gate("check", "--base", "origin/gone", code=3).stdout


@slow
def test_the_base_covers_a_missing_baseline(shop):
    shop.git("rm", "-rq", "baselines")
    shop.merge()
    shop.teach("parcel", decision="approve")
    shop.teach("kettle", decision="exchange")
    shop.check(code=1)
    assert shop.blocking() == {("regression", "parcel")}


@slow
def test_a_failure_with_nothing_to_compare_it_with_is_undecided(shop):
    shop.git("rm", "-rq", "baselines")
    shop.merge()
    shop.teach("parcel", decision="approve")
    shop.write("requirements.txt", "six\n")
    shop.check(code=3)
    assert shop.blocking() == {("unsettled", "parcel"), ("unsettled", "kettle")}


@slow
def test_a_break_that_is_already_on_the_base_is_not_this_changes(shop):
    shop.teach("parcel", decision="approve")
    shop.merge()
    shop.teach("kettle", decision="exchange")
    shop.check(code=0)
    assert [f["kind"] for f in shop.result()["findings"] if f["case"]] == ["broken-on-base"]


@slow
def test_a_violation_on_the_base_does_not_block_its_fix(shop):
    shop.teach("boots", decision="decline", calls=["send_label"])
    shop.merge()
    shop.teach("boots", decision="decline")
    shop.check(code=0)


@slow
def test_a_provider_that_drifts_is_not_blamed_on_the_change(shop):
    answers = {"parcel": "escalate", "boots": "decline", "scarf": "approve"}

    def respond(asked):
        decision = next((to for word, to in answers.items() if word in asked.user), "none")
        return Say(f'{{"decision": "{decision}"}}')

    with MockProvider(respond) as mock:
        shop.configure(agent={"model": "m", "base_url": mock.url, "system": "Be kind."})
        shop.git("rm", "-rq", "baselines")
        shop.merge(baseline=True)
        answers["parcel"] = "approve"
        shop.edit("gate.yaml", "Be kind.", "Be very kind.")
        shop.check(code=0)
    assert shop.statuses()["parcel"] == "drifted"


@slow
def test_a_break_that_comes_only_from_a_dependency_is_red(shop, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "router.py").write_text("def route(word): return word")
    shop.edit("agent/desk.py", "import json", "import json, router")
    shop.edit("agent/desk.py", 'plan.get("decision")', 'router.route(plan.get("decision"))')
    shop.write("requirements.txt", "router==1\n")
    shop.env["GATE_PYTHON"] = str(tmp_path / "env/bin/python")
    shop.merge(baseline=True)

    shop.write("requirements.txt", "router==2\n")
    (packages / "router.py").write_text("def route(word): return word.replace('escalate', '')")
    shop.check(code=1)
    assert shop.statuses()["parcel"] == "regressed"
    assert "requirements.txt has changed" in notes(shop)


@slow
def test_a_base_that_needs_an_untracked_file_falls_back_to_stored_counts(shop):
    shop.git("rm", "-q", "--cached", "agent/table.json")
    shop.write(".gitignore", "table.json\n")
    shop.merge()
    shop.edit("agent/desk.py", 'plan.get("decision")', 'plan.get("decision", "").strip("e")')
    shop.check(code=1)
    assert shop.statuses()["parcel"] == "regressed"


@slow
@pytest.mark.parametrize("budget", [{"trials": 7}, {"seconds": 0.001}])
def test_a_spent_budget_with_a_possible_regression_is_inconclusive(shop, budget):
    shop.configure(budget=budget)
    shop.teach("parcel", decision="approve")
    assert "budget" in shop.gate("check", code=3).stdout
    assert len(shop.trials()) <= 7


@slow
@pytest.mark.parametrize(
    ("prices", "words"), [({"m": {"input": 1e4, "output": 0}}, "$1.5"), ({}, "no price")]
)
def test_a_cap_on_money_stops_the_run(shop, prices, words):
    with MockProvider(lambda _: Say('{"decision": "decline"}')) as mock:
        agent = {"model": "m", "base_url": mock.url}
        shop.configure(agent=agent, prices=prices, budget={"cost": 1.5})
        assert words in shop.gate("check", code=3).stdout
        assert len(mock.requests) <= 3


@slow
def test_overfitting_is_a_warning(shop):
    shop.teach("scarf", decision="decline")
    twin = {"id": "twin", "input": "a TORN jacket!", "expect": ["send a label"]}
    shop.write("holdout/twin.yaml", {"cases": [twin]})
    shop.write("agent/notes.md", "posted me a woollen scarf that\nitches terribly")
    shop.git("rm", "-rq", "baselines")
    shop.merge(baseline=True)
    shop.teach("kettle", decision="exchange")
    shop.check(code=0)
    messages = " ".join(finding["message"] for finding in shop.result()["findings"])
    assert "Only the scenarios improved" in messages
    assert "repeats a scenario" in messages
    assert "Its text is in agent/notes.md" in messages
