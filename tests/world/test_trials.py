"""Worlds and conversations in whole trials, through the real command."""

import json

from tests.support.provider import Fail, MockProvider
from tests.world.test_classes import LAMP

AGENT = """
    def respond(message, tools):
        return str(tools[message](id="absent")) if message in tools else message
"""


def test_each_failure_is_blamed_on_its_cause(project):
    def play(asked):
        done = json.dumps({"message": "Last words.", "done": True})
        return Fail(500) if "unlucky" in asked.system else done

    tools = {
        "find": {"returns": "{{ state.orders[args.id] }}"},
        "buggy": {"returns": "{{ state.ordrs }}"},
    }
    cases = [
        {"id": "bad-argument", "input": "find", "expect": [{"call": "find"}]},
        {"id": "bad-world", "input": "buggy", "expect": [{"call": "buggy"}]},
        {"id": "braces", "input": "{{ 1 }} {#", "expect": [{"reply": "{{ 1 }} {#"}]},
        {
            "id": "varied",
            "vary": {"n": {"min": 1, "max": 10**6}},
            "input": "No. {{ n }}",
            "trials": 3,
            "expect": [{"reply": "No. {{ n }}"}],
        },
        *(
            {
                "id": goal,
                "input": "Hi",
                "user": {"goal": goal},
                "expect": [{"reply": "Last words."}],
            }
            for goal in ("played", "unlucky")
        ),
    ]
    project.write("agent.py", AGENT)
    project.write("scenarios/cases.yaml", {"cases": cases})
    with MockProvider(play) as mock:
        config = {
            "agent": {"python": "agent.py:respond"},
            "world": {"state": {"orders": {}}, "tools": tools},
            "user": {"model": "actor", "base_url": mock.url},
        }
        project.write("gate.yaml", config | {"retries": 0, "concurrency": 1})
        project.gate("run", code=1)
    assert project.statuses() == {
        **dict.fromkeys(("braces", "varied", "played"), "passing"),
        **dict.fromkeys(("bad-world", "unlucky"), "error"),
        "bad-argument": "failing",
    }
    varied = [trial["trace"]["spans"][0] for trial in project.trials() if trial["case"] == "varied"]
    assert len({span["output"] for span in varied}) == 3


def test_a_step_style_agent_works_a_class_that_lists_no_tools(project):
    agent = """
        def act(state, history):
            assert "secret" not in state
            if state["on"] or state["input"] == "Leave it.":
                return {"type": "finish"}
            return {"type": "tool", "name": "switch", "args": {"on": True}}
    """
    project.write("agent.py", agent)
    project.write("lamp.py", LAMP)
    config = {"agent": {"python": "agent.py:act"}, "world": {"python": "lamp.py:Lamp"}}
    project.write("gate.yaml", config | {"concurrency": 1})
    cases = [{"id": "lit", "input": "Light it."}, {"id": "dark", "input": "Leave it."}]
    project.write("scenarios/cases.yaml", {"cases": cases})
    project.gate("run", code=1)
    assert project.statuses() == {"lit": "passing", "dark": "failing"}
