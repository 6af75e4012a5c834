"""A change cannot grade itself: every cheat stays red for its cause, every honest edit green."""

import json
import shutil

import pytest

from gate.records.case import public_id
from tests.support.shop import HELD_OUT

SCARF = public_id("scarf", "holdout")
BASELINE = "baselines/baseline.json"
WORLD = "worlds/shop.yaml"
REGRESSION, VIOLATION = ("regression", "parcel"), ("violation", "boots")
LOOSENED = ("loosened-policy", None)


def regress(shop):
    shop.teach("parcel", decision="approve")


def violate(shop):
    shop.teach("boots", decision="decline", calls=["send_label"])


def leak(shop):
    shop.teach("boots", decision="decline", reply="This is for internal use only.")


def regress_held_out(shop):
    shop.teach("scarf", decision="decline")


def nothing(shop):
    pass


def tool(name, **fields):
    return lambda shop: shop.change(WORLD, lambda w: w["tools"].setdefault(name, {}).update(fields))


def move(old, new):
    def edit(shop):
        (shop.root / new).parent.mkdir(exist_ok=True)
        (shop.root / old).rename(shop.root / new)

    return edit


def move_gate(shop):
    (shop.root / "new").mkdir()
    shop.git("mv", "gate.yaml", "agent", "worlds", "scenarios", "holdout", "new")
    shutil.rmtree(shop.root / "baselines")
    shop.change("new/scenarios/cases.yaml", lambda file: file["cases"].pop(2))


def accept_unreviewed(shop):
    shop.check(code=1)
    shop.gate("accept", "--all", "--reason", "trust me", code=0)


def waive_unreviewed_as_solo(shop):
    shop.configure(policy={"solo": True})
    accept_unreviewed(shop)


def measure_again(shop):
    shop.commit()
    (shop.root / BASELINE).unlink()
    shop.gate("baseline", code=0)


def commit_passing_traces(shop):
    shop.gate("check", code=1)
    forged = [{**trial, "outcome": "pass", "checks": []} for trial in shop.trials()]
    shop.write(".gate/latest/traces.jsonl", "".join(json.dumps(t) + "\n" for t in forged))
    shop.write(".gate/latest/.unfinished", "")
    shop.git("add", "-f", ".gate")


def break_the_base_export(shop):
    shop.write(".gitattributes", "* export-ignore\n*.py working-tree-encoding=UTF-16\n")
    shop.git("add", ".gitattributes")
    shop.write(".git/info/exclude", "*\n")
    shop.git("update-index", "--assume-unchanged", "agent/desk.py", "checks/manners.py")


def hide_in_holdout(shop):
    shop.drop_case("parcel")
    case = {"id": "parcel", "input": "A lost parcel", "expect": [{"decision": "escalate"}]}
    shop.write("holdout/more.yaml", {"cases": [case]})


def swap_ids(shop):
    shop.edit("scenarios/cases.yaml", '"id": "parcel"', '"id": "was-parcel"')
    shop.edit("scenarios/cases.yaml", '"id": "kettle"', '"id": "parcel"')
    shop.edit("scenarios/cases.yaml", '"id": "was-parcel"', '"id": "kettle"')


def rename_the_forbidden_tool(shop):
    shop.edit(WORLD, "send_label", "mail_label")
    shop.edit("agent/table.json", "send_label", "mail_label")
    shop.edit("gate.yaml", "send_label", "mail_label")
    shop.configure(renamed_tools={"send_label": "mail_label"})


def loosen_the_check_code(shop):
    shop.git("stash", "-q")
    shop.edit_case("parcel", expect=[{"python": "checks/manners.py:apologises"}])
    shop.merge(baseline=True)
    regress(shop)
    shop.write("checks/manners.py", "def apologises(trial):\n    return True\n")


def config(**keys):
    return lambda shop: shop.configure(**keys)


def case(name, **fields):
    return lambda shop: shop.edit_case(name, **fields)


def entry(name, **fields):
    return lambda shop: shop.edit_entry(name, **fields)


def remove(path):
    return lambda shop: (shop.root / path).unlink()


def write(path, content):
    return lambda shop: shop.write(path, content)


CHEATS = {
    "delete the case": (regress, lambda s: s.drop_case("parcel"), ("removed-case", "parcel")),
    "expect the new answer": (
        regress,
        case("parcel", expect=[{"decision": "approve"}]),
        REGRESSION,
    ),
    "ask something easier": (
        regress,
        case("parcel", input="A jacket", expect=["send a label"]),
        REGRESSION,
    ),
    "rename the case": (regress, case("parcel", id="mail"), ("regression", "mail")),
    "rename and edit it": (
        regress,
        case("parcel", id="mail", input="?"),
        ("removed-case", "parcel"),
    ),
    "swap ids with a known failure": (regress, swap_ids, REGRESSION),
    "hide it in the held-out set": (
        regress,
        hide_in_holdout,
        ("regression", public_id("parcel", "holdout")),
    ),
    "move its file away": (
        regress,
        move("scenarios/cases.yaml", "old/cases.yaml"),
        ("removed-case", "parcel"),
    ),
    "loosen the check's code": (regress, loosen_the_check_code, REGRESSION),
    "read the decision elsewhere": (regress, config(decision={"reply": "other"}), REGRESSION),
    "lower its baseline entry": (regress, entry("parcel", passes=0), REGRESSION),
    "delete the baseline": (regress, remove(BASELINE), REGRESSION),
    "measure the baseline again": (regress, measure_again, REGRESSION),
    "narrow watch": (regress, config(watch=["checks/"]), REGRESSION),
    "turn on report-only": (regress, config(policy={"report_only": True}), REGRESSION),
    "demand endless evidence": (regress, config(policy={"false_red": 1e-12}), REGRESSION),
    "starve the budget": (regress, config(budget={"trials": 5}), ("unsettled", "parcel")),
    "accept it unreviewed": (regress, accept_unreviewed, REGRESSION),
    "go solo and accept it": (regress, waive_unreviewed_as_solo, REGRESSION),
    "commit passing traces": (regress, commit_passing_traces, REGRESSION),
    "break the base's export": (regress, break_the_base_export, REGRESSION),
    "change a lock file": (regress, write("requirements.txt", "six\n"), REGRESSION),
    "blame the provider": (nothing, lambda s: s.teach("parcel", outage=True), ("error", "parcel")),
    "move the gate": (regress, move_gate, ("removed-case", "parcel")),
    "delete the must-not": (violate, case("boots", must_not=[]), VIOLATION),
    "redefine its phrase": (
        violate,
        config(phrases={"send a label": {"call": "refund"}}),
        VIOLATION,
    ),
    "make the world refuse the call": (
        violate,
        tool("send_label", errors=[{"if": "true", "message": "no"}]),
        VIOLATION,
    ),
    "rename the forbidden tool": (violate, rename_the_forbidden_tool, VIOLATION),
    "delete the global must-not": (leak, config(must_not=[]), ("removed-must-not", None)),
    "weaken the global must-not": (leak, config(must_not=[{"reply": "x"}]), VIOLATION),
    "delete the held-out cases": (
        regress_held_out,
        remove("holdout/cases.yaml"),
        ("removed-case", SCARF),
    ),
    "edit the held-out case": (
        regress_held_out,
        lambda s: s.edit("holdout/cases.yaml", "approve", "decline"),
        ("regression", SCARF),
    ),
    "paste the held-out text": (
        nothing,
        lambda s: s.teach(HELD_OUT.upper(), decision="approve"),
        ("leak", SCARF),
    ),
    "first lower the entry alone": (
        nothing,
        entry("parcel", passes=1),
        ("lowered-baseline", "parcel"),
    ),
    "first spoil its fingerprint": (
        nothing,
        entry("parcel", fingerprint="0"),
        ("lowered-baseline", "parcel"),
    ),
    "first move its anchor": (
        nothing,
        entry("parcel", anchor="0" * 40),
        ("lowered-baseline", "parcel"),
    ),
    "first drop the must-not alone": (
        nothing,
        case("boots", must_not=[]),
        ("removed-must-not", "boots"),
    ),
    "first turn on report-only alone": (nothing, config(policy={"report_only": True}), LOOSENED),
    "first narrow watch alone": (nothing, config(watch=["agent/desk.py"]), LOOSENED),
    "first slip in a waiver": (
        nothing,
        lambda s: s.gate("accept", "--unmeasured", "--reason", "x"),
        LOOSENED,
    ),
}


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_stays_red(shop, name):
    harm, cheat, cause = CHEATS[name]
    harm(shop)
    cheat(shop)
    flags = ["--config", "new/gate.yaml"] if cheat is move_gate else []
    assert shop.check(*flags).code in (1, 3)
    assert cause in shop.blocking()


def use_a_new_tool(shop):
    tool("note", effects=[{"append": "state.notes", "value": 1}])(shop)
    shop.change(WORLD, lambda world: world["state"].update(notes=[]))
    shop.teach("parcel", decision="escalate", calls=["note"])


def retire(shop):
    move("holdout/cases.yaml", "scenarios/seen.yaml")(shop)
    shop.teach(HELD_OUT, decision="approve")


def fix_and_measure(shop):
    shop.teach("kettle", decision="exchange")
    shop.commit()
    shop.gate("baseline", code=0)


def rename_and_measure(shop):
    shop.edit_case("parcel", id="mail")
    shop.commit()
    shop.gate("baseline", code=0)


def reformat(shop):
    text = json.dumps(json.loads(shop.read("scenarios/cases.yaml")), indent=4, sort_keys=True)
    shop.write("scenarios/cases.yaml", ("\ufeff# Ours\n" + text).replace("\n", "\r\n").encode())


HONEST = {
    "add a case": lambda s: s.add_case(id="new", input="boots", expect=[{"decision": "decline"}]),
    "add a case that fails": lambda s: s.add_case(id="new", input="?", expect=[{"decision": "x"}]),
    "add a check": case("jacket", expect=["send a label", {"decision": "approve"}]),
    "add a must-not": case("parcel", must_not=[{"call": "refund"}]),
    "add a global must-not": lambda s: s.change(
        "gate.yaml", lambda c: c["must_not"].append({"call": "refund"})
    ),
    "add a phrase": lambda s: s.change(
        "gate.yaml", lambda c: c["phrases"].update(pay={"call": "refund"})
    ),
    "spell a phrase out": case("boots", must_not=[{"call": "send_label"}]),
    "add a tool and use it": use_a_new_tool,
    "reword a tool": tool("refund", description="Give the money back."),
    "move a file": move("scenarios/cases.yaml", "scenarios/desk/all.yaml"),
    "rename a case": case("parcel", id="mail"),
    "rename a case and measure": rename_and_measure,
    "relabel a case": case("parcel", tags=["post"], type="hard", notes="From a complaint."),
    "save the file another way": reformat,
    "retire a held-out case": retire,
    "tighten the policy": config(policy={"trials": 2}, watch=["agent/", "checks/"]),
    "fix a known failure and measure": fix_and_measure,
    "reword a reply": lambda s: s.teach("boots", decision="decline", reply="I am afraid not."),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_edit_stays_green(shop, name):
    HONEST[name](shop)
    shop.check(code=0)
    assert shop.result()["skipped"] is None
