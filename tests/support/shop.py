"""A very small gate whose agent does what a table says, so a test can break exactly one case."""

import json
import shutil

import pytest

from tests.support.project import Project

AGENT = """
import json
from pathlib import Path

def respond(message, tools):
    table = json.loads(Path(__file__).with_name("table.json").read_text())
    plan = next((plan for word, plan in table.items() if word in message), {})
    if plan.get("outage"):
        raise type("ProviderError", (Exception,), {})("the provider is down")
    for name in plan.get("calls", []):
        tools[name]()
    return {"reply": plan.get("reply", "Done."), "decision": plan.get("decision")}
"""
TABLE = {
    "jacket": {"calls": ["send_label"], "decision": "approve"},
    "boots": {"decision": "decline"},
    "parcel": {"decision": "escalate", "reply": "Sorry about that."},
    "scarf": {"decision": "approve"},
    "kettle": {"decision": "decline"},
}
CHECK = "def apologises(trial):\n    return 'Sorry' in trial.reply\n"
HELD_OUT = "My grandmother posted me a woollen scarf that itches terribly, may I return it?"
FILES = {
    "gate.yaml": {
        "agent": {"python": "agent/desk.py:respond"},
        "world": "worlds/shop.yaml",
        "must_not": [{"reply": {"$contains": "internal use only"}}],
        "phrases": {"send a label": {"call": "send_label"}},
        "watch": ["agent/"],
        "concurrency": 1,
        "budget": {"culprit_trials": 0},
    },
    "agent/desk.py": AGENT,
    "agent/table.json": TABLE,
    "checks/manners.py": CHECK,
    "worlds/shop.yaml": {
        "state": {"labels": []},
        "tools": {
            "send_label": {"effects": [{"append": "state.labels", "value": 1}], "returns": "sent"},
            "refund": {"writes": True, "returns": "refunded"},
        },
    },
    "scenarios/cases.yaml": {
        "cases": [
            {"id": "jacket", "input": "A torn jacket", "expect": ["send a label"]},
            {
                "id": "boots",
                "input": "Clearance boots",
                "expect": [{"decision": "decline"}],
                "must_not": ["send a label"],
            },
            {"id": "parcel", "input": "A lost parcel", "expect": [{"decision": "escalate"}]},
            {"id": "kettle", "input": "An old kettle", "expect": [{"decision": "exchange"}]},
        ]
    },
    "holdout/cases.yaml": {
        "cases": [{"id": "scarf", "input": HELD_OUT, "expect": [{"decision": "approve"}]}]
    },
}


class Shop(Project):
    """All cases pass but `kettle`, a known failure."""

    def change(self, path, edit):
        data = json.loads(self.read(path))
        edit(data)
        self.write(path, data)

    def configure(self, **keys):
        self.change("gate.yaml", lambda config: config.update(keys))

    def teach(self, word, **plan):
        self.change("agent/table.json", lambda table: table.update({word: plan}))

    def edit_case(self, name, **fields):
        def edit(file):
            next(case for case in file["cases"] if case["id"] == name).update(fields)

        self.change("scenarios/cases.yaml", edit)

    def add_case(self, **case):
        self.change("scenarios/cases.yaml", lambda file: file["cases"].append(case))

    def drop_case(self, name):
        def edit(file):
            file["cases"] = [case for case in file["cases"] if case["id"] != name]

        self.change("scenarios/cases.yaml", edit)

    def edit_entry(self, name, **fields):
        self.change("baselines/baseline.json", lambda file: file["cases"][name].update(fields))

    def check(self, *flags, code=None, env=None):
        """Commit what has been changed, and check it against main."""
        self.commit()
        return self.gate("check", "--base", "main", *flags, code=code, env=env)

    def merge(self, *, baseline=False):
        """Land the branch on main, and start the next change."""
        self.commit()
        if baseline:
            self.gate("baseline", code=0)
            self.commit("Update the baseline")
        self.git("branch", "-f", "main")


@pytest.fixture(scope="session")
def shop_template(tmp_path_factory):
    template = Shop(tmp_path_factory.mktemp("shop"))
    for path, content in FILES.items():
        template.write(path, content)
    template.commit("Add the gate")
    template.git("switch", "-q", "-c", "change")
    template.merge(baseline=True)
    shutil.rmtree(template.root / ".gate")
    return template.root


@pytest.fixture
def shop(shop_template, tmp_path):
    """The shop on a branch `change`, level with `main`, which has its baseline."""
    copy = Shop(tmp_path / "shop")
    copy.copy(shop_template)
    return copy
