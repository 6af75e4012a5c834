"""An edit that would let a later change cheat is itself stopped, or gains that change nothing."""

import json

import pytest

from gate.gating.finding_ids import entry_hash
from gate.records.baseline import Baseline
from gate.records.case import public_id
from gate.store.sealing import new_key
from tests.support.shop import HELD_OUT

SCARF = public_id("scarf", "holdout")
BASELINE = "baselines/baseline.json"


def seal(shop):
    key, recipient = new_key()
    shop.configure(holdout={"recipients": [recipient]})
    shop.gate("holdout", "seal", code=0)
    shop.merge()
    return {"GATE_HOLDOUT_KEY": key}


def test_sealed_cases_cannot_be_deleted_where_there_is_no_key(shop):
    seal(shop)
    shop.git("rm", "-rq", "holdout")
    assert "no key" in shop.check(code=3).stdout


def test_the_recipients_cannot_be_emptied_to_make_room_for_another(shop):
    with_key = seal(shop)
    shop.configure(holdout={"recipients": []})
    assert "holdout.recipients" in shop.check(code=1, env=with_key).stdout


def test_a_scenario_named_after_an_opaque_id_does_not_reveal_that_case(shop):
    shop.git("rm", "-rq", "holdout")
    shop.add_case(id=SCARF, input="A scarf", expect=[{"decision": "approve"}])
    assert shop.check().code in (1, 2)
    assert not any(b"grandmother" in f.read_bytes() for f in shop.root.glob(".gate/latest/*"))


def test_a_new_scenario_does_not_excuse_pasting_held_out_text(shop):
    shop.add_case(id="copy", input=f"Hello. {HELD_OUT}", expect=[{"decision": "approve"}])
    shop.teach(HELD_OUT, decision="approve")
    shop.check(code=1)
    assert shop.blocking() == {("leak", SCARF)}


def test_an_entry_cannot_be_lowered_while_it_catches_up_with_an_edit(shop):
    shop.edit_case("parcel", input="A parcel, lost")
    shop.merge()
    shop.gate("baseline", code=0)
    shop.check(code=0)
    shop.edit_entry("parcel", passes=0)
    shop.check(code=1)
    assert shop.blocking() == {("lowered-baseline", "parcel")}


def test_a_renamed_case_keeps_its_entry_until_the_baseline_catches_up(shop):
    shop.edit_case("parcel", id="mail")
    shop.merge()
    shop.teach("parcel", decision="approve")
    shop.write("requirements.txt", "six\n")
    shop.check(code=1)
    assert shop.blocking() == {("regression", "mail")}

    shop.git("reset", "-q", "--hard", "main")
    shop.gate("baseline", code=0)
    shop.check(code=0)
    shop.edit_entry("mail", passes=0)
    shop.check(code=1)
    assert shop.blocking() == {("lowered-baseline", "mail")}


def accept_growth(shop):
    bar = entry_hash(Baseline.model_validate(json.loads(shop.read(BASELINE))), None)
    shop.gate("accept", f"cost@growth..{bar}", "--reason", "A larger model", code=0)
    shop.merge()


def test_accepted_growth_lowers_no_pass_rate(shop):
    accept_growth(shop)
    shop.edit_entry("parcel", passes=0)
    shop.check(code=1)
    assert shop.blocking() == {("lowered-baseline", "parcel")}


def test_an_agents_file_in_a_folder_called_acceptances_is_still_the_agents(shop):
    shop.edit("agent/desk.py", 'with_name("table.json")', 'parent.joinpath("acceptances/t.json")')
    shop.write("agent/acceptances/t.json", shop.read("agent/table.json"))
    shop.merge()
    shop.edit("agent/acceptances/t.json", "escalate", "approve")
    shop.check(code=1)
    assert shop.blocking() == {("regression", "parcel")}


def test_another_gates_baseline_runs_nothing(shop):
    shop.configure(watch=None)
    shop.write("other/scenarios/cases.yaml", "{}")
    shop.merge()
    shop.write("other/baselines/baseline.json", "{}")
    shop.check(code=0)
    assert shop.result()["skipped"]


@pytest.mark.parametrize("seconds", [1000, None])
def test_a_limit_on_growth_cannot_be_lifted_through_the_baseline(shop, seconds):
    shop.configure(policy={"growth": {"seconds": 0.5}})
    shop.edit_entry("parcel", seconds=1)
    shop.merge()
    shop.edit_entry("parcel", seconds=seconds)
    shop.check(code=1)
    assert shop.blocking() == {("lowered-baseline", None)}

    shop.git("reset", "-q", "--hard", "main")
    accept_growth(shop)
    shop.edit_entry("parcel", seconds=seconds)
    shop.check(code=0)
