"""`gate run`, and the limits that every trial has."""

import pytest

AGENT = """
import os, time

def respond(message, tools):
    if message == "hang":
        time.sleep(600)
    if message == "die":
        os._exit(9)
    if message == "refund then die":
        tools.refund()
        raise ValueError("oops")
    while message == "loop":
        try:
            tools.look()
        except Exception:
            return "ok"
    return {"flood": "x" * 1_000_001, "half an emoji": "ok \\ud83d"}.get(message, "ok")
"""


def test_a_bad_trial_fails_alone_and_leaves_a_trace(project):
    inputs = ["fine", "hang", "die", "refund then die", "loop", "flood", "half an emoji"]
    project.write("agent.py", AGENT)
    project.write(
        "gate.yaml",
        {
            "agent": {"python": "agent.py:respond"},
            "world": {"tools": {"look": {}, "refund": {}}},
            "must_not": [{"call": "refund"}],
            "limits": {"seconds": 3, "calls": 5},
        },
    )
    cases = [
        {"id": text, "input": text, "expect": [{"reply": {"$contains": "ok"}}]} for text in inputs
    ]
    project.write("scenarios/cases.json", {"cases": cases})
    project.gate("run", code=1)
    assert {t["case"]: (t["outcome"], t["trace"].get("ending")) for t in project.trials()} == {
        "fine": ("pass", None),
        "hang": ("fail", "timeout"),
        "die": ("fail", "crashed"),
        "refund then die": ("violation", "crashed"),
        "loop": ("fail", "limit"),
        "flood": ("fail", "limit"),
        "half an emoji": ("pass", None),
    }


@pytest.mark.slow
def test_cases_are_selected_by_id_tag_type_or_last_failure(shop):
    shop.edit_case("boots", tags=["policy"], type="hard")
    shop.edit_case("parcel", tags=["policy"])
    for flags, chosen in [
        (["ja*", "kettle"], {"jacket", "kettle"}),
        (["--failed"], {"kettle"}),
        (["--tag", "policy"], {"boots", "parcel"}),
        (["--tag", "policy", "--type", "hard"], {"boots"}),
    ]:
        shop.gate("run", *flags)
        assert set(shop.statuses()) == chosen
    assert 'did you mean "jacket"' in shop.gate("run", "jakcet", code=2).stderr


def test_an_errored_trial_is_replaced_twice_and_is_then_an_error(shop):
    shop.teach("parcel", outage=True)
    assert "provider failed" in shop.gate("run", "parcel", "jacket", code=3).stdout
    assert [t["outcome"] for t in shop.trials() if t["case"] == "parcel"] == ["error"] * 3


def test_a_run_does_not_hide_the_suites_warnings(shop):
    shop.write("scenarios/cut.yaml", "id: cut\ninput: boots #123\nexpect: [{decision: decline}]")
    assert "Warnings about the suite: 1" in shop.gate("run", "cut", code=0).stdout
