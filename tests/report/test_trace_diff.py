import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.records.trial import CheckResult
from gate.report.trace_diff import diff_traces, diff_with_passing
from tests.support.reports import call, reply, trial

LOOK, PAY, DONE = call("look", {"id": 1}, "paid"), call("pay", {"sum": 5}), reply("Done.")


def found(*ids):
    documents = [{"id": name, "text": "…"} for name in ids]
    return {"kind": "retrieval", "name": "search", "input": "q", "output": documents}


@pytest.mark.parametrize(
    ("theirs", "ours", "explained"),
    [
        ([LOOK, DONE], [LOOK, DONE], "takes the same steps as the base"),
        ([LOOK, DONE], [LOOK, PAY, DONE], "step 2 calls pay(sum=5), which the base does not"),
        ([LOOK, PAY, DONE], [PAY, DONE], "step 1 is missing: the base calls look(id=1)"),
        ([LOOK, DONE], [PAY, DONE], "step 1 calls pay(sum=5) where the base calls look(id=1)"),
        ([PAY], [call("pay", {"sum": 9})], "step 1 calls pay with sum=9 where the base has sum=5"),
        (
            [LOOK],
            [call("look", {"id": 1}, "due")],
            'step 1 gets from look "due" where the base has "paid"',
        ),
        (
            [LOOK],
            [call("look", {"id": 1}, error="down")],
            'step 1 gets from look error: down where the base has "paid"',
        ),
        (
            [found("sale")],
            [found("faq", "sale")],
            "step 1 retrieves faq, sale where the base has sale",
        ),
        (
            [reply("No.", decision="decline")],
            [reply("Yes.", decision="approve")],
            'step 1 replies with decision="approve" where the base has decision="decline"',
        ),
        ([DONE], [reply("Sorry.")], 'step 1 says "Sorry." where the base has "Done."'),
        (
            [call("note", {"why": "it came in torn"}), DONE],
            [call("note", {"why": "torn when it came"}), PAY, reply("All done.")],
            "step 2 calls pay(sum=5), which the base does not",
        ),
        (
            [LOOK, PAY, DONE],
            [LOOK, call("wipe"), LOOK, PAY, DONE],
            "step 2 calls wipe(), which the base does not",
        ),
    ],
)
def test_the_first_difference_that_matters_is_named(theirs, ours, explained):
    reference = trial("a", "pass", *theirs, side="base")

    assert diff_with_passing(trial("a", "fail", *ours), [reference]).explain() == explained


ONE, OTHER = "0b9f6c1e-8a3d-4f7b-9c2e-5d1a7e3b4c6f", "7c2d9e4a-1b5f-4a8c-b3d6-9e0f2a4c8b1d"


@pytest.mark.parametrize(
    ("old", "new", "is_random"),
    [
        ("/tmp/tmpk3j2_x9a", "/tmp/tmp0q8w7e6r", True),
        ("Saved it to /tmp/job-1a/out.csv", "Saved it to /tmp/job-9z/out.csv", True),
        ("/var/folders/ab/cd/T/x1/out.csv", "/var/folders/ab/cd/T/y2/out.csv", True),
        ("/tmp/gate-x1/agent/faq.md", "/home/me/shop/agent/faq.md", True),
        (f"ticket-{ONE}", f"ticket-{OTHER}", True),
        ("2026-01-02T10:00:07.123456", "2026-01-02T10:00:09.654321", True),
        ("Output: ok\nProcess Group PGID: 811", "Output: ok\nProcess Group PGID: 1204", True),
        ('Wall time 0.1 s {"chunk_id":"10f77e"', 'Wall time 0.3 s {"chunk_id":"929001"', True),
        ('{"wall_time_seconds":0.003279399,', '{"wall_time_seconds":6.7e-6,', True),
        ("Exit Code: 1\nProcess Group PGID: 811", "Exit Code: 2\nProcess Group PGID: 12", False),
        ("/tmp/job-1a/out.csv", "/tmp/job-9z/err.csv", False),
        ("/tmp/job-1a/out.csv holds 5", "/tmp/job-9z/out.csv holds 6", False),
        ("/srv/eu/faq.md", "/srv/us/faq.md", False),
        ("2026-01-02T10:00:00.000Z", "2026-01-02T11:00:00.000Z", False),
        ("100000000001", "100000000002", False),
    ],
)
def test_a_random_value_is_not_the_first_difference(old, new, is_random):
    reference = trial("a", "pass", call("save", {}, old), DONE, side="base")

    found = diff_traces(trial("a", "fail", call("save", {}, new), PAY, DONE), reference)

    assert found.first_difference == int(is_random)


def test_the_argument_that_matters_is_named_beside_a_random_one():
    reference = trial("a", "pass", call("pay", {"log": "/tmp/a1", "sum": 5}), side="base")

    found = diff_traces(trial("a", "fail", call("pay", {"log": "/tmp/b2", "sum": 9})), reference)

    assert found.explain() == "step 1 calls pay with sum=9 where the base has sum=5"


def test_an_id_that_both_trials_were_given_is_not_random():
    customers = call("list", {}, [ONE, OTHER])
    reference = trial("a", "pass", customers, call("pay", {"to": ONE}), DONE, side="base")

    found = diff_traces(trial("a", "fail", customers, call("pay", {"to": OTHER})), reference)

    assert found.first_difference == 1


def test_a_step_that_violates_is_never_passed_over_as_wording():
    check = CheckResult(role="must_not", kind="call", holds=True, span=0)
    kind, rude = (call("mail", {"text": f"You are {word} to us"}) for word in ("dear", "nothing"))
    violating = trial("a", "violation", rude, PAY, checks=[check])

    assert diff_traces(violating, trial("a", "pass", kind, side="base")).first_difference == 0
    same = diff_traces(violating, trial("a", "pass", rude, side="base"))
    assert [sign for sign, _, _ in same.diff()] == ["!", "+"]


def test_long_texts_are_quoted_from_where_they_differ():
    opening = "Thank you for writing to us about your order. " * 5
    reference = trial("a", "pass", reply(f"{opening}We decline."), side="base")

    explained = diff_with_passing(
        trial("a", "fail", reply(f"{opening}We accept.")), [reference]
    ).explain()

    assert "We accept." in explained
    assert "We decline." in explained


def test_the_reference_is_the_nearest_passing_trial_of_the_base_on_the_same_seed():
    failing = trial("a", "fail", LOOK, PAY, DONE, seed=7)
    own = trial("a", "pass", LOOK, DONE, seed=7)
    other_seed = trial("a", "pass", LOOK, DONE, side="base", seed=8)
    far = trial("a", "pass", DONE, side="base", seed=7).model_copy(update={"path": "far"})
    near = trial("a", "pass", LOOK, DONE, side="base", seed=7)
    broken = trial("a", "fail", LOOK, PAY, DONE, side="base", seed=7)

    assert diff_with_passing(failing, [own, other_seed, broken, far, near]).reference is near
    assert diff_with_passing(failing, [own, broken]).reference_name == "a passing trial"
    assert diff_with_passing(failing, [failing, broken]).reference is None


steps = st.lists(
    st.sampled_from([LOOK, PAY, DONE, reply("Other."), call("pay"), found("a")]), max_size=7
)


@given(steps, steps)
def test_alignment_keeps_every_step_of_both_in_order(theirs, ours):
    reference, failing = trial("a", "pass", *theirs), trial("a", "fail", *ours)

    result = diff_traces(failing, reference)

    assert [pair.theirs for pair in result.pairs if pair.theirs] == reference.trace.spans
    assert [pair.ours for pair in result.pairs if pair.ours] == failing.trace.spans
    assert (result.first_difference is None) == (theirs == ours)
    assert result.explain()
