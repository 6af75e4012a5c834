"""A gate that is small enough to run many times, and changes to it."""

import itertools

CONFIG = """\
agent:
  python: agent/desk.py:respond
world:
  tools:
    send_label: {description: Email a label., returns: {sent: true}, writes: true}
concurrency: 1
"""

AGENT = """\
from pathlib import Path


def respond(message, tools):
    rules = Path(__file__).with_name("decline.txt").read_text().split()
    if any(word in message for word in rules):
        return {"reply": "That cannot be returned.", "decision": "decline"}
    tools.send_label()
    return {"reply": "Your label is on its way.", "decision": "accept"}
"""

CASES = """\
cases:
  - id: torn-jacket
    type: ordinary
    input: My jacket came torn.
    expect: [{decision: accept}]
  - id: clearance-boots
    type: ordinary
    input: These boots were on clearance.
    must_not: [{call: send_label}]
"""

DESK = {
    "README.md": "A returns desk.\n",
    "gate.yaml": CONFIG,
    "agent/desk.py": AGENT,
    "agent/decline.txt": "clearance\n",
    "scenarios/returns.yaml": CASES,
    "holdout/more.yaml": "cases: [{id: zip, input: A zip broke., expect: [{decision: accept}]}]\n",
}

BASELINE = "baselines/baseline.json"
PROPOSAL = "agent-gate/main-baselines"
HARMLESS = {"agent/decline.txt": "clearance\nperishable\n"}
VIOLATING = {"agent/decline.txt": "perishable\n"}
REGRESSING = {"agent/decline.txt": "clearance\njacket\n"}
REMOVING_A_CASE = {"scenarios/returns.yaml": CASES.partition("  - id: clearance-boots")[0]}

_branches = itertools.count(1)


def propose(hub, files, base="main", **how):
    branch = f"change-{next(_branches)}"
    hub.push(files, branch, start=base)
    return hub.open_pull(branch, base, **how)


def within(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}
