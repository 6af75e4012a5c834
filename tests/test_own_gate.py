"""Our returns desk, the demo that uses it, and the examples of worlds."""

import csv
import re
import shutil
import sys

import pytest

from gate.suite.load import load_agent, load_suite
from scripts.demo import copy_gate
from tests.support.project import REPOSITORY
from tests.support.provider import MockProvider, Say, in_order

TYPES = {"ordinary", "multi-step", "ambiguous", "unanswerable", "adversarial"}


def test_the_desk_covers_every_type_in_both_sets_and_its_agent_knows_no_case():
    suite = load_suite(REPOSITORY / "gate.yaml")
    for name, fewest in (("scenarios", 24), ("holdout", 8)):
        cases = [each.case for each in suite.cases if each.set == name]
        assert len(cases) >= fewest
        assert {case.type for case in cases} == TYPES
    agent = "".join(path.read_text(encoding="utf-8") for path in REPOSITORY.glob("agent/*.*"))
    assert not [
        each.id for each in suite.cases if each.case.id in agent or each.case.input in agent
    ]
    assert load_agent(REPOSITORY / "agent/model.yaml", root=REPOSITORY).kind == "model"


@pytest.mark.slow
def test_the_demo_blocks_a_change_that_raises_the_pass_rate_and_passes_one_for_free(project):
    done = project.run(sys.executable, "-m", "scripts.demo", env={"PYTHONPATH": str(REPOSITORY)})
    assert done.code == 0, done.output
    assert "clearance-boots" in done.stdout and "send_label" in done.stdout
    shown, _, blamed = done.stdout.partition(
        "→ This line breaks clearance-boots (1 of the change's 4"
    )
    assert shown.count("\n  + ") == 4
    assert re.findall(r"\n    \+ (.*)", blamed) == ['always_accept = ["damaged", "fit"]']
    words = done.stdout.partition("Cases that pass:")[2].split()
    assert int(words[0]) < int(words[4])
    assert "Replayed: every case" in done.stdout and "Calls to the model: 0." in done.stdout


@pytest.mark.slow
def test_the_known_failures_of_the_desk_stay_green(project):
    copy_gate(project.root)
    project.gate("check", code=0)
    assert set(project.statuses().values()) == {"passing", "failing"}


@pytest.mark.slow
def test_a_model_can_work_the_desk(project):
    copy_gate(project.root)
    project.edit("gate.yaml", "agent:\n  python: agent/desk.py:respond", "agent: agent/model.yaml")
    calls = [("read_policy", {"topic": "final_sale"}), ("record_decision", {"decision": "decline"})]
    with MockProvider(
        in_order(Say("", calls=calls), "Under POL-2, that was a final sale.")
    ) as mock:
        project.edit("agent/model.yaml", "http://127.0.0.1:11434/v1", mock.url)
        project.gate("run", "clearance-boots", code=0)


def test_a_spreadsheet_from_elsewhere_runs_unedited(project, outside):
    sheet = outside / "returns/cases.csv"
    with sheet.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    copy_gate(project.root)
    for folder in ("scenarios", "holdout", "baselines"):
        shutil.rmtree(project.root / folder)
    project.write("scenarios/cases.csv", sheet.read_bytes())
    assert "phrases:" in project.gate("run", code=2).stderr

    # In the order in which the rows use them; the second is a phrase of our own gate already.
    meanings = [
        "open a return",
        None,
        "pay a refund",
        "cite the sale policy",
        "{any_of: [open a return, send prepaid label]}",
        "pass to the carrier team",
        "open a return",
        "order a replacement",
        "answer in French",
        "{not: answer in French}",
    ]
    cells = [row[column] for row in rows for column in ("required_actions", "must_not")]
    phrases = zip(", ".join(cells).split(", "), meanings, strict=True)
    added = "".join(f"  {words}: {meaning}\n" for words, meaning in phrases if meaning)
    project.edit("gate.yaml", "phrases:\n", f"phrases:\n{added}")
    project.gate("run", code=0)

    assert list(project.statuses()) == [row["case_id"] for row in rows]
    for trial in project.trials():
        facts = next(row["order_facts"] for row in rows if row["case_id"] == trial["case"])
        order = next(s["output"] for s in trial["trace"]["spans"] if s["name"] == "get_order")
        assert f" {order['days_since_delivery']} days" in facts
        assert order["final_sale"] == ("final sale" in facts)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "file", "old", "new", "broken"),
    [
        (
            "calendar",
            "agent/assistant.py",
            "return theirs < ours",
            "return False and theirs < ours",
            {"clash", "taken-meanwhile"},
        ),
        (
            "phone-support",
            "agent/line.py",
            "I have saved that address",
            "I have called save_email",
            {"spoken-email", "half-an-email"},
        ),
    ],
)
def test_an_example_passes_and_catches_a_bad_change(project, example, file, old, new, broken):
    project.copy(REPOSITORY / "examples" / example)
    project.gate("run", code=0)
    project.edit(file, old, new)
    project.gate("run", code=1)
    assert {case for case, status in project.statuses().items() if status != "passing"} == broken
