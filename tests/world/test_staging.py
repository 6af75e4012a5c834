"""Faults, events, the clock and seeded variation."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from gate.errors import Unmeasured
from gate.records.trace import Trace, final_state
from gate.suite.worlds import staging_problems
from gate.world.variation import instantiate
from gate.world.worlds import Worlds
from tests.world.opening import bound, opened

COUNTER = {
    "state": {"count": 0},
    "now": "2026-03-02",
    "vars": {"shop": "north", "till": 1},
    "tools": {
        "add": {
            "effects": [{"set": "state.count", "value": "{{ state.count + 1 }}"}],
            "returns": "{{ state.count }}",
        },
        "look": {"returns": ["{{ state.count }}", "{{ now }}", "{{ vars }}"]},
    },
}


def added(live, times):
    return [(result := live.call("add", {})).error or result.value for _ in range(times)]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"error": "Down."}, ["Down.", "Down.", "Down."]),
        ({"nth": 2, "error": "Down."}, [1, "Down.", 2]),
        (
            {"nth": [1, 3], "timeout": 30},
            ["add timed out after 30 s", 1, "add timed out after 30 s"],
        ),
        ({"nth": 2, "returns": "{{ 0 }}"}, [1, "{{ 0 }}", 3]),
        ({"nth": 1, "returns": False}, [False, 2, 3]),
    ],
)
def test_faults(fault, expected):
    assert added(opened(COUNTER, faults=[{"tool": "add"} | fault]), 3) == expected


def test_a_fault_by_chance_depends_on_the_seed_and_not_on_other_calls():
    faults = [{"tool": "add", "chance": 0.3, "error": "Down."}]
    first, again, other = (opened(COUNTER, seed=seed, faults=faults) for seed in (1, 1, 2))
    again.call("look", {})
    results = added(first, 400)
    assert results == added(again, 400) != added(other, 400)
    assert 90 < results.count("Down.") < 150


def test_events_change_the_state_after_a_call_and_before_a_turn():
    events = [
        {"after": "add", "nth": 2, "state": {"count": 10}},
        {"turn": 3, "state": {"count": 20}},
    ]
    live = opened(COUNTER, events=events)
    assert added(live, 3) == [1, 2, 11]
    live.begin_turn(2)
    assert added(live, 1) == [12]
    live.begin_turn(3)
    assert final_state({"count": 0}, Trace(**live.finish())) == {"count": 20}


def test_a_case_lays_its_state_clock_and_vars_over_the_worlds():
    live = opened(COUNTER, state={"count": 5}, now="2027-01-01T08:00", vars={"till": "{{ 2 }}"})
    expected = [5, "2027-01-01T08:00", {"shop": "north", "till": "{{ 2 }}"}]
    assert live.call("look", {}).value == expected


def test_every_trial_starts_afresh():
    worlds, case = Worlds(), bound(COUNTER)
    assert added(worlds.open(case, 0), 2) == added(worlds.open(case, 0), 2) == [1, 2]


def test_a_case_is_no_template_unless_it_varies():
    case = bound(input="{{ name }} {% x", vars={"name": "Ines"})
    assert instantiate(case, 1) is case


VARIED = {
    "vary": {
        "who": [{"name": "Ines"}, {"name": "Kofi"}, {"name": "Mei"}],
        "n": {"min": 1, "max": 5},
        "day": {"min": "{{ today }}", "max": "2026-03-05"},
        "key": "K-{{ n }}",
    },
    "input": "{{ n }}",
    "turns": ["{{ who.name }} on {{ day }}"],
    "state": {"{{ key }}": "{{ n }}"},
    "faults": [{"tool": "add", "error": "{{ n }}"}],
    "expect": [{"not": {"call": "add", "args": {"n": {"$gt": "{{ n }}"}}}}],
    "must_not": [{"reply": {"$contains": "{{ who.name }}"}}, {"rubric": "Is {{ rude }}"}],
    "notes": "{{ left alone }}",
}


@given(st.integers(0, 2**63))
def test_one_draw_fills_the_input_the_state_and_the_checks(seed):
    original = bound(COUNTER, **VARIED)
    case = instantiate(original, seed).case
    n, name, day = case.vars["n"], case.vars["who"]["name"], case.vars["day"]
    assert n in range(1, 6) and "2026-03-02" <= day <= "2026-03-05"
    assert (case.input, case.turns, case.faults[0].error) == (f"{n}", [f"{name} on {day}"], f"{n}")
    assert case.state == {f"K-{n}": n}
    assert case.expect[0].negated.args == {"n": {"$gt": n}}
    assert case.must_not[0].reply == {"$contains": name}
    assert case.must_not[1] == original.case.must_not[1]
    assert case == instantiate(original, seed).case


def test_seeds_reach_every_value_and_another_variable_moves_none():
    plain = bound(vary={"n": {"min": 1, "max": 5}})
    wider = bound(vary={"m": [1, 2], "n": {"min": 1, "max": 5}})
    draws = [[instantiate(case, s).case.vars["n"] for s in range(60)] for case in (plain, wider)]
    assert draws[0] == draws[1]
    assert set(draws[0]) == {1, 2, 3, 4, 5}


def test_a_variation_that_breaks_in_a_trial_is_unmeasured():
    with pytest.raises(Unmeasured, match="input"):
        instantiate(bound(vary={"n": [0]}, input="{{ 1 / n }}"), 0)


@pytest.mark.parametrize(
    ("case", "path", "text"),
    [
        ({"faults": [{"tool": "ad", "error": "x"}]}, ("faults", 0, "tool"), 'mean "add"'),
        ({"events": [{"after": "lok", "state": {"a": 1}}]}, ("events", 0, "after"), 'mean "look"'),
        ({"events": [{"turn": 2, "state": {"a": 1}}]}, ("events", 0, "turn"), "never comes"),
        ({"user": {"goal": "Buy."}}, ("user",), "no model"),
        ({"vary": {"name": ["a"]}, "turns": ["{{ nam }}"]}, ("turns", 0), 'mean "name"'),
        ({"vary": {"n": []}}, ("vary", "n"), "nothing to choose"),
        ({"vary": {"n": {"min": 5, "max": 1}}}, ("vary", "n"), "min no greater than max"),
        ({"vary": {"first name": ["a"]}}, ("vary", "first name"), "cannot name"),
    ],
)
def test_a_setup_that_cannot_be_run_is_an_input_error(case, path, text):
    faulty = bound(COUNTER, **case)
    [(where, problem)] = staging_problems(faulty.case, faulty.world, faulty.config)
    assert where == path
    assert text in str(problem)


@pytest.mark.parametrize(
    "case",
    [
        {"faults": [{"tool": "add"}]},
        {"faults": [{"tool": "add", "error": "x", "timeout": 1}]},
        {"faults": [{"tool": "add", "error": "x", "nth": 0}]},
        {"events": [{"state": {"a": 1}}]},
        {"now": "next week"},
    ],
)
def test_faults_and_events_must_be_unambiguous(case):
    with pytest.raises(ValidationError):
        bound(COUNTER, **case)
