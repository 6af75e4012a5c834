"""What a change adds to the baseline excuses no failure unless it is confirmed."""

import json

import pytest

pytestmark = pytest.mark.slow

BASELINE = "baselines/baseline.json"


@pytest.mark.parametrize(("name", "code"), [("parcel", 1), ("kettle", 0)])
def test_a_first_entry_that_would_excuse_failure_is_measured(shop, name, code):
    entry = json.loads(shop.read(BASELINE))["cases"][name]
    shop.change(BASELINE, lambda file: file["cases"].pop(name))
    shop.merge()
    shop.change(BASELINE, lambda file: file["cases"].update({name: entry | {"passes": 0}}))
    shop.check(code=code)
    assert {trial["case"] for trial in shop.trials()} == {name}
    assert shop.blocking() == ({("lowered-baseline", name)} if code else set())


@pytest.mark.parametrize("counts", [[0, 20], [1, 1]])
def test_a_false_record_of_drift_blocks(shop, counts):
    shop.edit_entry("parcel", drifted=counts)
    shop.check(code=1)
    assert shop.blocking() == {("lowered-baseline", "parcel")}


@pytest.mark.parametrize(("plan", "code", "trials"), [({}, 0, 1), ({"outage": True}, 3, None)])
def test_a_record_of_drift_is_confirmed_only_by_failures(shop, plan, code, trials):
    shop.teach("parcel", **plan)
    shop.merge()
    shop.edit_entry("parcel", drifted=[3, 6])
    shop.check(code=code)
    assert trials in (None, len(shop.trials()))


def test_drift_of_the_whole_suite_needs_an_acceptance(shop):
    shop.change(BASELINE, lambda file: file.update(drifted_rate=0.5))
    shop.check(code=1)
    assert shop.blocking() == {("lowered-baseline", None)}
    shop.gate("accept", "--all", "--reason", "The provider changed the model", code=0)
    shop.check("--approved", code=0)


def test_a_violation_that_is_seen_while_confirming_drift_blocks(shop):
    shop.edit_entry("boots", drifted=[3, 6])
    counting = "import itertools\ncalls = itertools.count()\n" + shop.read("agent/desk.py")
    late = '    if "boots" in message and next(calls) > 3:\n        tools["send_label"]()\n'
    shop.write("agent/desk.py", counting.replace("    table =", f"{late}    table ="))
    shop.check(code=1)
    assert shop.blocking() == {("violation", "boots")}
    shop.gate("accept", "--all", "--reason", "Labels are free now", code=0)
    shop.check("--reuse", "--approved", code=0)
