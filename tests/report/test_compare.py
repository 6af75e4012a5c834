import random
import re
from collections import defaultdict

import pytest

from gate.records.trial import CheckResult
from gate.report.comparison import candidates_table, compare, disagreements_table, sign_test
from tests.support.provider import Fail, MockProvider
from tests.support.reports import desk_case, plant, row, run_of, trial, write_desk


def standings(project):
    candidates = project.result()["comparison"]["candidates"]
    return {candidate["name"]: candidate["standing"] for candidate in candidates}


def test_one_table_has_rates_violations_latency_and_cost(compared):
    comment = compared.read(".gate/latest/comment.md")

    assert "| Candidate | steady | close | weak | reckless |" in comment
    assert "| Ranking | best | within noise | worse | disqualified |" in comment
    assert "| intent † | 100% (51–100) | 75% (30–95) | 0% (0–49) | 75% " in comment
    assert "| Violations | 0 | 0 | 0 | 2 |" in comment
    assert "| Cost per case | \\$0.0100 | unpriced | unpriced | unpriced |" in comment
    assert re.search(r"\| p95 latency (\| [\d.]+ m?s ){4}\|", comment)
    assert "| c0 | 2/2 | 0/2 | 0/2 | 2/2 |" in comment
    assert "| c11 |" not in comment


def test_it_says_what_disqualifies_and_what_is_noise(compared):
    printed = " ".join(compared.printed.split())

    assert "It broke a must-not in 2 trials, such as `send prepaid label` in `c3`." in printed
    assert "It did worse than `steady` on 1 case and better on 0, which is within noise." in printed
    assert "on 10 cases and better on 0, which is more than noise." in printed
    assert max(map(len, compared.printed.split("\n"))) <= 80


def test_every_candidate_gets_the_same_seeds(compared):
    seeds = defaultdict(set)
    for one in compared.trials():
        seeds[one["side"]].add((one["case"], one["trace"]["seed"]))

    assert len(seeds["steady"]) == 24
    assert list(seeds.values()) == [seeds["steady"]] * 4


def test_the_sign_test_is_exact():
    assert (sign_test(0, 0), sign_test(0, 5), sign_test(9, 1)) == (1, 2 / 32, 22 / 1024)


def test_equal_agents_are_seldom_called_different():
    chance, names, cases = random.Random(3), ["a", "b", "c"], [row(f"c{n}") for n in range(25)]
    ready = {
        (case.id, name, outcome): trial(case.id, outcome, side=name)
        for case in cases
        for name in names
        for outcome in ("pass", "fail")
    }
    called = 0
    for _ in range(60):
        trials = [ready[c.id, n, chance.choice(["pass", "fail"])] for c in cases for n in names]
        candidates = compare(run_of(cases, trials), names, []).candidates
        called += any(candidate.standing == "worse" for candidate in candidates)

    assert called <= 3


def test_a_tie_is_a_tie_and_the_cost_is_said():
    costs = {"dear": 0.2, "cheap": 0.01}
    trials = [trial("x", side=name, cost=cost) for name, cost in costs.items()]

    found = compare(run_of([row("x")], trials), list(costs), [])

    assert candidates_table(found, 0)[1][0] == ["Ranking", "tied", "tied"]
    assert [candidate.reason for candidate in found.candidates] == [
        "It ties with `cheap` for the highest rate. "
        "It costs $0.20 a case, 20 times as much as `cheap`.",
        "It ties with `dear` for the highest rate. It costs $0.0100 a case, the least of these.",
    ]


def test_a_violation_differs_from_a_failure_and_comes_first():
    broken = [CheckResult(role="must_not", kind="call", holds=True)]
    trials = [trial("x", "pass", side="a"), trial("x", "fail", side="b")]
    trials += [trial("y", "fail", side="a"), trial("y", "violation", side="b", checks=broken)]

    found = compare(run_of([row("x"), row("y")], trials), "ab", [])

    assert disagreements_table(found, 5) == (
        ["Case", "a", "b"],
        [["y", "0/1", "0/1, 1 violation"], ["x", "1/1", "0/1"]],
    )


def test_failing_a_critical_case_or_everything_disqualifies():
    outcomes = {"a": ["fail", "pass"], "b": ["pass", "fail"], "c": ["fail", "fail"]}
    trials = [
        trial(case, outcome, side=name)
        for name, both in outcomes.items()
        for case, outcome in zip("xy", both, strict=True)
    ]
    run = run_of([row("x"), row("y")], trials)

    assert [c.standing for c in compare(run, "ab", {"x"}).candidates] == ["disqualified", "best"]
    assert compare(run, "ac", []).candidates[1].reason == "Disqualified. It passed nothing."


@pytest.mark.slow
def test_one_agent_file_is_compared_with_the_configs_agent_on_the_chosen_cases(project):
    varied = desk_case("a", tags=["x"], vary={"name": ["Ada", "Bo"]})
    write_desk(project, [varied, desk_case("b")], [desk_case("hush", tags=["x"])])
    plant(project, {"hush": "tool"}, "other.py")
    project.write("agents/other.yaml", {"python": "other.py:respond"})

    done = project.gate("compare", "--agent", "agents/other.yaml", "--tag", "x", code=0)

    assert standings(project) == {"gate.yaml": "best", "agents/other.yaml": "disqualified"}
    assert len(project.trials()) == 2 * 2 * 5
    written = "".join(file.read_text("utf-8") for file in (project.root / ".gate/latest").iterdir())
    assert "hush" not in written + done.output
    assert "Trials of agents/other.yaml" in project.gate("show", "a", code=0).stdout

    usual = {one["trace"]["seed"] for one in project.trials() if one["case"] == "a"}
    project.gate("compare", "--agent", "agents/other.yaml", "a", "--seed", "7", code=0)
    seeds = {one["trace"]["seed"] for one in project.trials()}
    assert (len(seeds), seeds & usual, project.result()["seed"]) == (5, set(), 7)


@pytest.mark.slow
def test_a_candidate_that_cannot_be_measured_is_neither_winner_nor_loser(project):
    with MockProvider(lambda asked: "No." if asked.model == "up" else Fail(503)) as mock:
        agent = {"model": "up", "base_url": mock.url}
        write_desk(project, [desk_case("a", expect=[{"reply": "No."}])], agent=agent, retries=0)

        done = project.gate("compare", "--model", "down", "--trials", "1", code=3)

    assert standings(project) == {"up": "best", "down": "unmeasured"}
    assert "503" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("args", "said"),
    [
        ([], "nothing to compare with"),
        (["--model", "m"], "is a `python` agent"),
        (["--agent", "typo.yaml"], "typo.yaml:2:2: error[unknown-key]"),
    ],
)
def test_bad_candidates_are_refused_before_anything_runs(project, args, said):
    write_desk(project, [desk_case("a")])
    project.write("typo.yaml", {"pyton": "desk.py:respond"})

    assert said in project.gate("compare", *args, code=2).stderr
    assert not (project.root / ".gate").exists()
