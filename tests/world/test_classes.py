"""Python worlds, in real worker processes."""

import contextlib
import re
import textwrap

import pytest

from gate.errors import InputError, Unmeasured
from gate.records.trace import Trace, final_state
from gate.suite.worlds import judges_itself
from gate.world.worlds import Worlds
from tests.world.opening import bound

SHOP = '''
import enum, os, random, sys, time
from dataclasses import dataclass
from datetime import date
from typing import Literal

SEEN = []

class ToolError(Exception): pass
class Size(enum.Enum):
    SMALL = "s"

@dataclass
class Till:
    cash: int = 0

class Shop:
    def __init__(self, vars, seed, now=None):
        self.stock, self.till, self.tags = {"tea": 2}, Till(), {"b", "a"}
        self._given = [vars, seed, now]

    def sell(self, item: str, count: int = 1) -> int:
        """Sell from the stock."""
        if self.stock[item] < count:
            raise ToolError("Too few.")
        print("noise")
        self.stock[item] -= count
        self.till.cash += count
        return self.stock[item]

    async def order(self, day: date, size: Size, notes: list[str] | None, how: Literal["post"]):
        return [day.year, size.name]

    def look(self):
        SEEN.append(1)
        return [self._given, len(SEEN), random.random(), os.environ.get("GATE_HOLDOUT_KEY")]

    def do(self, what: str):
        return {
            "text": lambda: "Error: closed",
            "mapping": lambda: {"error": "Closed."},
            "fine": lambda: "Errors: none",
            "soon": lambda: int(what),
            "key": lambda: self.stock["coffee"],
            "value": lambda: int("x"),
            "exit": lambda: sys.exit(0),
            "die": lambda: os._exit(0),
            "hang": lambda: time.sleep(600),
        }[what]()

    def check_success(self):
        return self.till.cash > 0
'''
LAMP = """
class Lamp:
    def initial_state(self):
        self.secret = 1
        return {"on": False}

    def execute(self, action):
        return {"on": action["name"] == "switch" and action["args"]["on"]}

    def update_state(self, state, result):
        self.lit = result["on"]
        return state | result

    def check_success(self):
        return getattr(self, "lit", False)
"""


@pytest.fixture(scope="module")
def worlds():
    with contextlib.closing(Worlds()) as shared:
        yield shared


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("shop")
    (root / "shop.py").write_text(SHOP, encoding="utf-8")
    world = {"python": "shop.py:Shop", "now": "2026-03-02", "tools": {"look": {"description": "L"}}}
    events = [{"turn": 2, "state": {"stock": {"jam": 9}}}]
    return bound(world, root=root, vars={"a": 1}, state={"stock": {"jam": 1}}, events=events)


def test_schemas_come_from_signatures(shop):
    tools = shop.world.tools
    assert set(tools) == {"sell", "order", "look", "do"}
    assert (tools["sell"].description, tools["look"].description) == ("Sell from the stock.", "L")
    assert tools["sell"].parameters["required"] == ["item"]
    assert tools["order"].parameters["properties"] == {
        "day": {"type": "string", "format": "date"},
        "size": {"enum": ["s"]},
        "notes": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "null"}]},
        "how": {"enum": ["post"]},
    }
    assert judges_itself(shop.world)


def test_attributes_are_the_state_and_a_call_that_changes_them_writes(worlds, shop):
    live = worlds.open(shop, 0)
    sold = live.call("sell", {"item": "jam"})
    ordered = live.call("order", {"day": "2026-03-02", "size": "s", "notes": None, "how": "post"})
    assert (sold.value, sold.writes) == (0, True)
    assert (ordered.value, ordered.writes) == ([2026, "SMALL"], False)
    live.begin_turn(2)
    trace = Trace(**live.finish())
    assert trace.success is True
    assert trace.start_state["stock"] == {"tea": 2, "jam": 1}
    ended = {"stock": {"tea": 2, "jam": 9}, "till": {"cash": 1}, "tags": ["a", "b"]}
    assert final_state({}, trace) == ended


def test_each_trial_is_fresh_seeded_and_without_secrets(shop, monkeypatch):
    monkeypatch.setenv("GATE_HOLDOUT_KEY", "secret")
    seen = []
    with contextlib.closing(Worlds()) as worlds:
        for seed in (7, 7, 8):
            live = worlds.open(shop, seed)
            seen.append(live.call("look", {}).value)
            assert live.finish()["success"] is False
    assert seen[0] == seen[1] == [[{"a": 1}, 7, "2026-03-02T00:00:00"], 1, seen[0][2], None]
    assert seen[2][2] != seen[0][2]


@pytest.mark.parametrize(
    ("tool", "args", "error"),
    [
        ("sell", {"item": "tea", "count": 3}, "Too few."),
        ("sell", {"item": "gin"}, 'unknown item "gin"'),
        ("sell", {"item": "tea", "colour": "red"}, "'colour' was unexpected"),
        ("sell", {}, "'item' is a required"),
        ("order", {"day": "soon", "size": "s", "notes": [], "how": "post"}, "not a valid date"),
        ("do", {"what": "text"}, "Error: closed"),
        ("do", {"what": "mapping"}, "Closed."),
        ("do", {"what": "soon"}, "'soon'"),
        ("check_success", {}, "unknown tool"),
    ],
)
def test_the_agents_mistake_reaches_the_agent(worlds, shop, tool, args, error):
    live = worlds.open(shop, 0)
    assert error in live.call(tool, args).error
    assert live.call("do", {"what": "fine"}).value == "Errors: none"
    assert live.finish()["changes"] == []


@pytest.mark.parametrize(
    ("what", "cause"),
    [
        ("key", r"raised KeyError at shop.py:\d+"),
        ("value", "raised ValueError"),
        ("exit", "raised SystemExit"),
        ("die", "exited with 0"),
    ],
)
def test_a_bug_in_the_class_is_unmeasured_and_harms_no_other_trial(worlds, shop, what, cause):
    broken, beside = worlds.open(shop, 0), worlds.open(shop, 0)
    with pytest.raises(Unmeasured, match=cause):
        broken.call("do", {"what": what})
    with pytest.raises(Unmeasured, match=cause):
        broken.finish()
    assert beside.call("sell", {"item": "tea"}).value == 1
    assert beside.finish()["success"]


def test_a_class_that_hangs_is_unmeasured(worlds, shop):
    hasty = bound({"python": "shop.py:Shop"}, root=shop.root, config={"limits": {"seconds": 0.2}})
    with pytest.raises(Unmeasured, match="did not answer"):
        worlds.open(hasty, 0).call("do", {"what": "hang"})


@pytest.mark.parametrize("tools", [{}, {"switch": {"description": "Turn it on or off."}}])
def test_a_class_that_executes_actions_and_updates_a_state(worlds, tmp_path, tools):
    (tmp_path / "lamp.py").write_text(LAMP, encoding="utf-8")
    live = worlds.open(bound({"python": "lamp.py:Lamp", "tools": tools}, root=tmp_path), 0)
    assert ([tool.name for tool in live.tools], live.view()) == (list(tools), {"on": False})
    assert live.call("switch", {"on": True}).value == live.view() == {"on": True}
    trace = Trace(**live.finish())
    assert (trace.success, final_state({}, trace)) == (True, {"secret": 1, "lit": True, "on": True})


@pytest.mark.parametrize(
    ("source", "world", "text"),
    [
        ("import absent", {}, "ModuleNotFoundError at w.py:1"),
        ("class W:\n def __init__(self, db): ...", {}, "'db'"),
        ("class W:\n def sell(self): ...", {"tools": {"sel": {}}}, 'did you mean "sell"'),
        ("", {"python": "w.py"}, "names no class"),
    ],
)
def test_a_class_that_cannot_be_used_is_an_input_error(tmp_path, source, world, text):
    (tmp_path / "w.py").write_text(source, encoding="utf-8")
    with pytest.raises(InputError, match=re.escape(text)):
        bound({"python": "w.py:W"} | world, root=tmp_path)


def test_a_published_scenario_class_runs_unedited(project, outside):
    article = outside.parent / "sources" / "custom-scenarios.txt"
    if not article.is_file():
        pytest.skip("the article is not beside the public test data")
    text = article.read_text(encoding="utf-8")
    project.write("scenario.py", re.search(r"from typing.*?return self.success\n", text, re.S)[0])
    agent = """
        def respond(message, tools):
            tools.read_events("2025-04-15")
            return str(tools.create_event("Review", "2025-04-15", message, 60))
    """
    project.write("agent.py", textwrap.dedent(agent))
    world = {"python": "scenario.py:CalendarScenario"}
    project.write("gate.yaml", {"agent": {"python": "agent.py:respond"}, "world": world})
    cases = [{"id": "free", "input": "15:00"}, {"id": "taken", "input": "10:00"}]
    project.write("scenarios/cases.yaml", {"cases": cases})
    project.gate("run", code=1)
    assert project.statuses() == {"free": "passing", "taken": "failing"}
    assert "Error: conflict" in project.read(".gate/latest/traces.jsonl")
